import stat

import pytest

from store.model.actors import Caller
from store.service import pairing
from store.service.desk import Desk
from tests.support.calling import refused


def whoami(served, token):
    with served.client(token) as http:
        return http.get("/v1/whoami").json()


def redeem(served, code, name="laptop"):
    with served.client() as http:
        return http.post("/v1/pair", json={"code": code, "name": name})


def test_each_role_has_its_actor(served):
    def actor(role):
        found = whoami(served, served.token(role, "Kit"))["actor"]
        return found["type"], found["id"]

    assert {role: actor(role) for role in ("owner", "device", "lead", "worker", "external")} == {
        "owner": ("human", "owner"),
        "device": ("app", "device:kit"),
        "lead": ("agent-worker", "lead"),
        "worker": ("agent-worker", "kit"),
        "external": ("external", "kit"),
    }


def test_no_file_log_or_listing_holds_a_secret(served, home, caplog):
    caplog.set_level("DEBUG", "uvicorn")
    code = served.call("create_pairing_code")["code"]
    secrets = [served.owner_token, served.token("worker"), code.replace("-", ""), code]
    whoami(served, secrets[1])
    seen = repr(served.call("list_tokens")) + caplog.text
    for file in (each for each in home.folder.rglob("*") if each.is_file()):
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with home.open_tracker() as tracker:
        for table in ("tokens", "pairing_codes", "settings", "receipts", "audit", "commits"):
            seen += repr(list(tracker.db.execute(f"SELECT * FROM {table}")))
    assert "a-worker" in seen
    assert [secret for secret in secrets if secret in seen] == []


@pytest.mark.both_databases
def test_a_token_is_revoked_by_id_name_or_secret(served):
    first, second, third = (served.call("create_token", name="Lark", role="worker") for _ in "123")
    other = served.token("viewer")
    served.call("revoke_token", id=first["id"])
    assert whoami(served, first["token"])["reason"] == "token_revoked"
    assert whoami(served, second["token"])["role"] == "worker"
    revoked = served.call("revoke_token", id="lark")["revoked"]
    assert {each["id"] for each in revoked} == {second["id"], third["id"]}
    assert [each["name"] for each in served.call("list_tokens")["tokens"]] == ["a-viewer"]
    served.call("revoke_token", id=other)
    assert other not in served.post("revoke_token", {"id": other}).json()["message"]
    assert len(served.call("list_tokens", includeRevoked=True)["tokens"]) == 4


@pytest.mark.parametrize(
    ("grant", "complaint"),
    [
        ({"name": "Owner", "role": "external"}, "cannot name a token"),
        ({"name": "lead", "role": "worker"}, "cannot name a token"),
        ({"name": "\x1b[2J", "role": "viewer"}, "cannot name a token"),
        ({"name": "a", "role": "worker", "confined": True}, "needs `project`"),
        ({"name": "a", "role": "worker", "project": "Nowhere"}, "no project"),
        ({"name": "a", "role": "viewer", "project": "Site"}, "cannot be used with the role"),
        ({"name": "a", "role": "owner", "model": "opus"}, "cannot be used with the role"),
    ],
)
def test_a_grant_that_would_mislead_is_refused(home, tracker, grant, complaint):
    with refused(match=complaint):
        Desk(home, tracker).call(Caller.named("owner"), "create_token", grant)


def test_a_confined_worker_reads_everywhere_and_writes_in_its_project(served):
    served.call("save_project", name="Site")
    outside = served.call("save_issue", title="Outside")["identifier"]
    token = served.token("worker", project="Site", confined=True)
    served.call("save_project", id="Site", name="Renamed")
    inside = served.post("save_issue", {"title": "Inside"}, token).json()["result"]
    assert inside["project"] == "Renamed"
    assert served.post("get_issue", {"id": outside}, token).status_code == 200
    for tool, arguments in (
        ("save_comment", {"issueId": outside, "body": "Hello"}),
        ("save_issue", {"id": outside, "project": "Renamed"}),
        ("save_issue", {"id": inside["id"], "project": None}),
        ("save_issue", {"id": inside["id"], "blocks": [outside]}),
    ):
        assert "held to the project Renamed" in served.post(tool, arguments, token).text


def test_the_switch_shuts_out_workers_with_or_without_a_token(served, home, tracker):
    worker, lead, desk = served.token("worker"), served.token("lead"), Desk(home, tracker)
    served.call("set_worker_access", admitted=False)
    assert served.post("list_issues", token=worker).json()["reason"] == "workers_shut_out"
    with refused("workers_shut_out"):
        desk.call(Caller.named("wren"), "save_issue", {"title": "Local"})
    assert served.post("list_issues", token=lead).status_code == 200
    served.call("set_worker_access", admitted=True)
    assert served.post("list_issues", token=worker).status_code == 200


@pytest.mark.both_databases
def test_a_pairing_code_works_once_however_it_is_typed(served):
    code = served.call("create_pairing_code")["code"]
    assert redeem(served, code, "a:b").status_code == 400  # A bad name does not use it up.
    typed = f" {code.lower().replace('-', ' ').replace('0', 'o').replace('1', 'l')}\n"
    assert whoami(served, redeem(served, typed).json()["token"])["role"] == "owner"
    assert redeem(served, code).status_code == 401
    assert [each["name"] for each in served.call("list_tokens")["tokens"]] == ["laptop"]


def test_the_owners_choice_of_name_and_role_stands(served):
    code = served.call("create_pairing_code", role="worker", name="lark")["code"]
    me = whoami(served, redeem(served, code, "wren").json()["token"])
    assert (me["role"], me["actor"]["id"]) == ("worker", "lark")


def test_a_code_expires_and_does_not_outlive_an_owners_token(served, clock):
    code = served.call("create_pairing_code")["code"]
    clock.advance(minutes=pairing.MINUTES_VALID)
    assert redeem(served, code).status_code == 401
    stolen = served.token("owner", "stolen")
    code = served.post("create_pairing_code", token=stolen).json()["result"]["code"]
    served.call("revoke_token", id="stolen")
    assert redeem(served, code).status_code == 401


def test_guessing_is_limited_even_for_a_right_guess(served, clock):
    code = served.call("create_pairing_code")["code"]
    statuses = {redeem(served, "wrong").status_code for _ in range(pairing.MISSES_A_MINUTE)}
    assert statuses == {401}
    assert redeem(served, code).status_code == 429
    clock.advance(minutes=1)
    assert redeem(served, code).status_code == 200
