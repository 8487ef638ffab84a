import threading
from datetime import UTC, datetime, timedelta

import pytest

from store.providers.linear import jobs, waking, webhooks
from tests.support.backends import World
from tests.support.calling import refused


@pytest.fixture
def heard(leaving, clock):
    leaving.wake("set", following=True)

    def heard(chat="global-default"):
        clock.advance(seconds=2)
        return leaving.call("wait_for_wake", chat=chat, waitMs=0)["wakes"]

    return heard


@pytest.fixture
def comment(leaving, linear, atlas):
    def comment(body="Please look", by=None, issue=None, **envelope):
        made = linear.comment(body, issue=issue or atlas.epic, user=by or linear.ada)
        leaving.deliver(linear.hook("create", made, by=by, **envelope))
        return made

    return comment


def latest(leaving):
    return leaving.wake("deliveries")["deliveries"][0]


def test_the_owners_comment_wakes_the_default_chat_with_the_project_named(comment, heard, atlas):
    made = comment()
    (wake,) = heard()
    (news,) = wake["events"]
    assert (wake["project"], wake["identifier"], wake["untrusted"]) == ("Atlas", "ENG-1", True)
    assert (news["type"], news["actor"], news["body"]) == ("comment", "Ada", "Please look")
    assert (news["title"], news["url"]) == (atlas.epic["title"], made["url"])
    assert heard() == []


def test_a_nul_is_taken_out_wherever_the_event_has_one(leaving, linear, atlas, tracker):
    hook = linear.hook("update", atlas.epic)
    hook["data"] |= {"title": "a\0b", "labelIds": ["c\0d"], "labels": [{"name": "e\0f"}]}
    leaving.deliver(hook)
    with tracker.db.reading():
        data = webhooks.latest_about(tracker.db, atlas.epic["id"]).data
    assert (data["title"], data["labelIds"], data["labels"]) == ("ab", ["cd"], [{"name": "ef"}])


def test_a_burst_is_held_and_comes_as_one_wake(leaving, comment, heard, atlas):
    comment("One")
    assert leaving.call("wait_for_wake", waitMs=0)["wakes"] == []
    comment("x" * 5000, issue=atlas.child)
    (wake,) = heard()
    assert [news["identifier"] for news in wake["events"]] == ["ENG-1", "ENG-2"]
    assert "shortened" in wake["events"][1]["body"]
    assert "identifier" not in wake


def test_each_default_type_wakes_and_others_do_not(leaving, linear, atlas, heard):
    mine = linear.comment("Done", issue=atlas.epic, user=linear.viewer)
    leaving.deliver(
        linear.change(atlas.epic, assignee=linear.viewer),
        linear.change(atlas.epic, delegate=linear.viewer),
        linear.change(atlas.epic, description=f"Ask {linear.viewer['url']}."),
        linear.change(atlas.epic, description="Ask @muster twice"),
        linear.change(atlas.child, description="Ask @mustering or a@muster", assignee=linear.grace),
        linear.change(atlas.child, state=linear.states["Done"]),
        linear.hook("create", linear.add("Reaction", emoji="+1", comment=mine)),
        linear.hook("create", linear.add("Reaction", emoji="-1", comment=atlas.question)),
    )
    (wake,) = heard()
    kinds = [news["type"] for news in wake["events"]]
    assert kinds == ["assignment", "delegation", "mention", "reaction"]
    leaving.wake("set", types=["state"])
    assert heard() == []
    leaving.deliver(linear.change(atlas.child, state=linear.states["Todo"]))
    assert heard()[0]["events"][0]["to"] == "Todo"


def test_only_signed_identity_selects(leaving, linear, comment, heard):
    owners = {"id": "someone", "email": linear.ada["email"]}
    for decision, hook in [
        ("actor_not_selected", {"by": linear.user("Ada", email="other@acme.test")}),
        ("actor_not_selected", {"actor": owners | {"type": "externalUser"}}),
        ("unattributed", {"actor": None}),
        ("account_workspace_mismatch", {"organizationId": "another"}),
    ]:
        comment(**hook)
        assert latest(leaving)["decision"] == decision
    assert heard() == []


def test_human_means_no_app_and_own_writes_never_wake(leaving, linear, comment, heard):
    leaving.wake("set", actors=["human", linear.viewer["id"]])
    comment(by=linear.user("Another agent", app=True))
    comment(by=linear.viewer)
    assert latest(leaving)["decision"] == "own_write"
    comment(by=linear.grace)
    assert [news["actor"] for news in heard()[0]["events"]] == ["Grace"]


@pytest.fixture
def with_own_key(leaving, linear, home, tracker, tmp_path, clock):
    """An agent in a Linear repository, where the connected key is the owner's."""
    linear.viewer, linear.moment = linear.ada, datetime.fromtimestamp(clock(), UTC)
    world = World(home, tracker, tmp_path)
    return world.at(world.repository("atlas", "linear"))


def test_under_the_owners_own_key_only_musters_writes_are_quiet(
    leaving, linear, comment, heard, with_own_key
):
    linear.fail("drop", on="commentCreate")
    with_own_key.save_comment(issueId="ENG-1", body="From an agent")
    leaving.deliver(linear.hook("create", linear.all("Comment")[-1]))
    assert latest(leaving)["decision"] == "own_write"
    comment("From the owner")
    assert [news["body"] for news in heard()[0]["events"]] == ["From the owner"]


def test_a_raw_mutation_quiets_the_owners_key_for_a_while(
    leaving, linear, atlas, comment, heard, with_own_key
):
    said = f'{{issueId: "{atlas.epic["id"]}", body: "Raw"}}'
    with_own_key.graphql(query=f"mutation {{ commentCreate(input: {said}) {{ success }} }}")
    leaving.deliver(linear.hook("create", linear.all("Comment")[-1]))
    assert latest(leaving)["decision"] == "own_write"
    linear.moment += timedelta(minutes=3)
    comment("From the owner")
    assert [news["body"] for news in heard()[0]["events"]] == ["From the owner"]


def test_nothing_wakes_without_an_identity(leaving, linear, comment, heard):
    linear.key = "revoked"
    comment()
    assert (latest(leaving)["decision"], heard()) == ("identity_unavailable", [])


def test_a_service_without_the_key_leaves_others_events_alone(leaving, linear, atlas, monkeypatch):
    leaving.receive(linear.hook("create", atlas.question))
    assert jobs.due(leaving.tracker, leaving.home.folder, prompted=False)
    monkeypatch.delenv("LINEAR_API_KEY")
    assert not jobs.due(leaving.tracker, leaving.home.folder, prompted=False)


def test_following_is_opt_in_and_turning_it_off_drops_the_queue(leaving, comment, heard, tracker):
    comment()
    leaving.wake("set", following=False)
    assert latest(leaving)["decision"] == "dropped"
    comment()
    leaving.wake("set", following=True)
    assert (latest(leaving)["decision"], heard()) == ("not_following", [])
    with tracker.db.writing():
        tracker.db.execute("DELETE FROM settings WHERE name = 'linear_webhook'")
    with refused("webhook_not_configured", "muster linear webhook"):
        leaving.wake("set", following=True)


def test_a_slow_lookup_is_given_up_and_the_event_kept(leaving, linear, atlas, heard, monkeypatch):
    monkeypatch.setattr(waking, "LOOKUP_SECONDS", 0.05)
    release = threading.Event()
    linear.fail(release.wait, on="issue")
    hook = linear.hook("create", linear.comment("Hello", issue=atlas.epic))
    del hook["data"]["issue"]
    leaving.deliver(hook)
    release.set()
    (news,) = heard()[0]["events"]
    assert (news["title"], news["issueId"]) == ("Title unavailable", atlas.epic["id"])


def test_an_earlier_signed_event_saves_the_lookup(leaving, linear, atlas, comment, heard):
    leaving.deliver(linear.change(atlas.epic, title="Renamed", by=linear.grace))
    comment()
    assert heard()[0]["project"] == "Atlas"
    assert not any("issue" in each.fields for each in linear.seen)


def test_projects_go_to_their_chats_and_the_rest_by_default(leaving, linear, atlas, comment, heard):
    leaving.wake("route", project=atlas.project["id"], chat="atlas")
    leaving.wake("set", defaultChat="triage")
    comment("Routed")
    comment("Unrouted", issue=atlas.outsider)
    comment("Loose", issue=linear.issue("No project"))
    chats = ("global-default", "triage", "atlas")
    assert [[w["events"][0]["body"] for w in heard(c)] for c in chats] == [
        ["Unrouted"],
        ["Loose"],
        ["Routed"],
    ]


@pytest.mark.both_databases
def test_a_missing_receivers_backlog_moves_with_one_notice(leaving, atlas, comment, heard, clock):
    leaving.wake("route", project=atlas.project["id"], chat="atlas")
    comment("Taken")
    heard("atlas")
    comment("Left waiting")
    clock.advance(minutes=16)
    assert leaving.wake("deliveries")["pendingEventIds"] == [latest(leaving)["eventId"]]
    notice, moved = heard()
    assert (notice["events"][0]["chat"], moved["events"][0]["body"]) == ("atlas", "Left waiting")
    comment("Another")
    assert [wake["source"] for wake in heard()] == ["linear"]
    resolutions = [each["resolution"] for each in leaving.wake("deliveries")["deliveries"]]
    assert resolutions == ["rerouted", "rerouted", "already_handled"]
    assert leaving.wake("get")["routes"][0]["label"] == "atlas (inactive)"
    assert [wake["events"][0]["body"] for wake in heard("atlas")] == ["Taken"]
    assert leaving.wake("get")["routes"][0]["label"] == "atlas"


def test_a_project_is_routed_by_its_name(leaving, linear, atlas, comment, heard):
    [route] = leaving.wake("route", project=" atlas", chat="maps")["routes"]
    assert (route["projectId"], route["project"]) == (atlas.project["id"], "Atlas")
    comment()
    assert len(heard("maps")) == 1

    with refused(match="did you mean `Atlas`"):
        leaving.wake("route", project="Atlsa", chat="maps")
    twin = linear.project("ATLAS")
    with refused(match=f"several projects.*{twin['id']}"):
        leaving.wake("route", project="Atlas", chat="maps")


def test_a_removed_route_hands_its_backlog_on(leaving, atlas, comment, heard):
    leaving.wake("route", project=atlas.project["id"], chat="atlas")
    comment()
    leaving.wake("route", project=atlas.project["id"], chat=None)
    assert (heard("atlas"), len(heard())) == ([], 1)


def test_built_in_wakes_stay_with_a_quiet_chat(leaving, owner, heard, clock):
    owner.save_project(name="Web", addTeams=["LOCAL"])
    owner.save_lead_chat(project="Web", chat="web")
    owner.save_comment(issueId=owner.new(project="Web"), body="Hello")
    clock.advance(hours=1)
    assert (heard(), len(heard("web"))) == ([], 1)


def notify(linear, issue, kind="issueNewComment", **fields):
    return linear.add("IssueNotification", type=kind, issue=issue, actor=linear.ada, **fields)


@pytest.mark.both_databases
def test_only_the_target_chats_confirmation_marks_read(leaving, linear, atlas, comment, heard):
    ours = notify(linear, atlas.epic, comment=comment())
    other = notify(linear, atlas.epic, comment=atlas.question)
    (wake,) = heard()
    with refused(match="only that chat"):
        leaving.wake("received", wakeId=wake["wakeId"], chat="another")
    with refused(match="alone confirms"):
        leaving.call("linear_wake", "owner", action="received", wakeId=wake["wakeId"])
    leaving.work()
    assert linear.mutations == []
    leaving.wake("received", wakeId=wake["wakeId"])
    leaving.work()
    assert (bool(ours["readAt"]), other.get("readAt")) == (True, None)
    assert latest(leaving)["notifications"] == {ours["id"]: "read"}


@pytest.mark.parametrize(("fault", "state"), [("drop", "read"), (502, "uncertain")])
def test_a_lost_mark_is_settled_by_reading(
    leaving, linear, atlas, comment, heard, clock, fault, state
):
    notification = notify(linear, atlas.epic, comment=comment())
    linear.fail(fault, on="notificationUpdate")
    leaving.wake("received", wakeId=heard()[0]["wakeId"])
    for _ in range(3):
        leaving.work()
        clock.advance(minutes=1)
    assert linear.mutations == ["notificationUpdate"]
    assert latest(leaving)["notifications"] == {notification["id"]: state}


@pytest.mark.parametrize(("minutes", "marks"), [(5, 1), (11, 0)])
def test_a_late_notification_is_awaited_for_ten_minutes(
    leaving, linear, atlas, comment, heard, clock, minutes, marks
):
    made = comment()
    leaving.wake("received", wakeId=heard()[0]["wakeId"])
    clock.advance(minutes=minutes)
    leaving.work()
    notify(linear, atlas.epic, comment=made)
    clock.advance(minutes=1)
    leaving.work()
    assert len(linear.mutations) == marks


@pytest.mark.parametrize(("alike", "marks"), [(1, 1), (2, 0)])
def test_an_assignment_is_marked_only_if_unambiguous(leaving, linear, atlas, heard, alike, marks):
    notify(linear, atlas.epic, "issueAssignedToYou", createdAt="2026-01-05T09:00:00.000Z")
    leaving.deliver(linear.change(atlas.epic, assignee=linear.viewer))
    for _ in range(alike):
        notify(linear, atlas.epic, "issueAssignedToYou")
    leaving.wake("received", wakeId=heard()[0]["wakeId"])
    leaving.work()
    assert len(linear.mutations) == marks


@pytest.mark.both_databases
def test_old_events_are_forgotten_unless_unconfirmed(leaving, linear, comment, heard, clock):
    comment("Unheard")
    comment("Noise", by=linear.grace)
    clock.advance(days=31)
    comment("New", by=linear.grace)
    decisions = [each["decision"] for each in leaving.wake("deliveries")["deliveries"]]
    assert decisions == ["actor_not_selected", "wake"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ({"action": "set", "actors": ["Ada"]}, "use `owner`"),
        ({"action": "set", "ownerEmails": ["Ada"]}, "not an email"),
        ({"action": "route", "project": "Zinc", "chat": "a"}, "muster linear projects"),
        ({"action": "get", "following": True}, "goes with the action set"),
    ],
)
def test_bad_settings_name_the_fix(leaving, arguments, advice):
    with refused(match=advice):
        leaving.wake(**arguments)
