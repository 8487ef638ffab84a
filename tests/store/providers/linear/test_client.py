import graphql
import keyring
import pytest
from keyring.backend import KeyringBackend

from store.providers.linear import account, errors
from store.providers.linear.client import PAGE_INFO, Linear
from tests.support.calling import refused
from tests.support.fake_linear import KEY, engine

ISSUES = f"""query($first: Int, $after: String) {{
  issues(first: $first, after: $after) {{ nodes {{ id title number }} {PAGE_INFO} }}
}}"""
MARK = "mutation($id: String!) { notificationUpdate(id: $id, input: {}) { success } }"
VIEWER = "{ viewer { name } }"


@pytest.fixture
def client(linear, tracker):
    with Linear(tracker.db) as client:
        yield client


def test_pages_hold_every_record_once(linear, client):
    made = [linear.issue(f"Issue {n}")["id"] for n in range(25)]
    assert [node["id"] for node in client.nodes(ISSUES, {}, "issues", first=10)] == made[::-1]
    assert client.requests == 3


def test_a_page_that_is_too_complex_is_asked_for_in_smaller_ones(linear, client):
    for n in range(20):
        linear.issue(f"Issue {n}")
    linear.query_complexity = 20
    assert len(list(client.nodes(ISSUES, {}, "issues"))) == 20


def test_the_fake_prices_a_query_as_linear_documents(linear, client):
    client.query('{ team(id: "ENG") { cycles { nodes { id name number } } } }')
    assert client.points == 66


def test_a_wrong_key_names_the_fix(linear, tracker):
    with Linear(tracker.db, "lin_api_wrong") as client, refused("linear_key_rejected", "connect"):
        client.query(VIEWER)


def test_no_key_is_refused_before_any_request(linear, tracker, monkeypatch):
    monkeypatch.delenv("LINEAR_API_KEY")
    with refused("linear_not_connected", "LINEAR_API_KEY"):
        Linear(tracker.db)


def test_a_missing_record_and_a_partial_answer_fail_whole(linear, client):
    with refused("linear_not_found", "Could not find referenced Issue"):
        client.query('{ issue(id: "ENG-9") { id } }')
    linear.fail("partial")
    with refused("linear_error", "could not be loaded"):
        client.query(VIEWER)


def test_a_read_is_retried(linear, client):
    linear.fail(502)
    linear.fail("drop")
    assert client.query(VIEWER) == {"viewer": {"name": "Muster"}}


@pytest.mark.parametrize("fault", ["drop", 502])
def test_a_mutation_is_sent_once(linear, client, fault):
    linear.fail(fault)
    with pytest.raises(errors.Uncertain):
        client.mutate(MARK, {"id": linear.add("IssueNotification")["id"]})
    assert linear.mutations == ["notificationUpdate"]


def test_a_rate_limit_pauses_every_client_of_the_store(linear, client, home):
    linear.spent["Requests"] = linear.limits["Requests"]
    with refused("linear_rate_limited", "try again after") as first:
        client.query(VIEWER)
    with home.open_tracker() as other, refused("linear_rate_limited") as second:
        Linear(other.db).query(VIEWER)
    assert second.value.retry_at == first.value.retry_at
    assert len(linear.seen) == 1


def test_background_work_leaves_a_reserve_until_it_refills(linear, tracker, clock):
    linear.spent["Requests"] = 2_400
    background = Linear(tracker.db, background=True, clock=clock)
    background.query(VIEWER)
    with refused("linear_rate_limited", "kept for agents"):
        background.query(VIEWER)
    assert Linear(tracker.db, clock=clock).query(VIEWER)
    clock.advance(minutes=5)
    assert background.query(VIEWER)


class Memory(KeyringBackend):
    priority = 0

    def __init__(self):
        self.secrets = {}

    def get_password(self, service, username):
        return self.secrets.get((service, username))

    def set_password(self, service, username, password):
        self.secrets[service, username] = password

    def delete_password(self, service, username):
        del self.secrets[service, username]


def test_a_connected_key_lives_in_the_keyring_alone(linear, client, tracker, monkeypatch):
    ring = Memory()
    monkeypatch.setattr(keyring.core, "_keyring_backend", ring)
    monkeypatch.delenv("LINEAR_API_KEY")
    found = client.identity()
    found.in_keyring = True
    account.remember(tracker.db, found, KEY)
    assert Linear(tracker.db).query(VIEWER)
    assert KEY not in str(list(tracker.db.execute("SELECT * FROM settings")))
    account.forget(tracker.db)
    assert not ring.secrets


def test_the_fakes_schema_is_part_of_linears():
    real = engine.real_schema() or pytest.skip("no copy of Linear's schema beside the checkout")
    kinds = {n: kind for n, kind in engine.schema().type_map.items() if not n.startswith("__")}
    for name, kind in kinds.items():
        for field, ours in getattr(kind, "fields", {}).items():
            theirs = real.type_map[name].fields[field]
            assert str(ours.type) == str(theirs.type), f"{name}.{field}"
            if isinstance(ours, graphql.GraphQLField):
                for argument, each in ours.args.items():
                    assert str(each.type) == str(theirs.args[argument].type)
