"""Where each call lands. `work` has left Linear; `app` is still there, and records what arrives."""

import json
import subprocess
import sys

import pytest

from store.db.records import Records
from store.model.records import Issue, Project
from store.providers import registry
from tests.support.backends import World, git
from tests.support.calling import keys, refused
from tests.support.serving import serving

UPDATE = 'mutation { issueUpdate(id: "%s", input: {title: "x"}) { success } }'


@pytest.fixture
def app(world):
    return world.repository("app", "linear")


@pytest.fixture
def work(world, app, linear, lead):
    """As a cutover leaves it: Linear's keys and UUIDs here, and a frozen copy there."""
    project = linear.project("Work")
    frozen = linear.issue("Imported", project=project)
    linear.issue("Still Linear's")
    lead.save_project(name="Work", newId=project["id"])
    lead.save_issue(title="Imported", project="Work", newId=frozen["id"])
    with world.tracker.db.writing():
        records = Records(world.tracker.db)
        issue = records.get(Issue, frozen["id"])
        issue.identifier, issue.source = "ENG-1", {"url": frozen["url"]}
        records.put(issue)
    root = world.repository("work", "builtin")
    linear.seen.clear()
    return root


def titles(client, **arguments):
    return [issue["title"] for issue in client.list_issues(**arguments)["issues"]]


def test_a_worker_on_a_builtin_project_writes_there_as_itself(world, app, work, linear):
    made = world.at(app, project="work").save_issue(title="Mine")

    assert (made["project"], made["createdByActor"]["id"]) == ("Work", "lark")
    assert linear.seen == []


def test_a_builtin_repository_is_scoped_to_its_project(world, work, lead):
    lead.save_project(name="Other")
    outside = lead.new("Outside", project="Other")
    lark = world.at(work)

    assert titles(lark) == ["Imported"] and keys(lark.list_ready_issues()) == ["ENG-1"]
    assert keys(lark.search_issues(query="outside")) == []
    for write in ({"id": outside}, {"project": "Other"}, {"project": None}):
        with refused(match="held to the project Work"):
            lark.save_issue(title="x", **write)
    with refused("unroutable", match="cannot be `Other`"):
        lark.list_issues(repo="work", project="Other")
    assert lark.create_issue_label(name="shared")["name"] == "shared"
    assert world.at(work, "lead").save_issue(id=outside, priority=1)["priority"] == 1


def test_the_scope_is_the_uuid_and_never_the_name(world, work, lead):
    lead.save_project(id="Work", name="Renamed")
    lead.save_project(name="Work")

    assert world.at(work).save_issue(title="x")["project"] == "Renamed"


@pytest.mark.parametrize("is_bound", [False, True])
def test_a_worker_on_a_linear_project_reaches_linear(world, work, lead, linear, is_bound):
    project = lead.save_project(name="App")["id"] if is_bound else None
    with world.tracker.db.writing():
        registry.rebind(world.tracker.db, "app", project)

    assert world.at(work, project=project or "app").new() == "ENG-3"
    assert linear.mutations == ["issueCreate"]


def test_a_worker_whose_project_cannot_be_placed_is_refused(world, app, linear):
    convention = app / ".muster/tracking.json"
    with refused("unroutable", match="not registered here"):
        world.at(app, project="gone").new()
    convention.write_text("{")
    with refused("convention_unreadable"):
        world.at(None, project="app").new()
    convention.unlink()
    for caller in (world.at(None, project="app"), world.at(app)):
        with refused("unroutable", match="has no .muster/tracking.json"):
            caller.new()

    assert (linear.mutations, world.tracker.head().sync_id) == ([], 0)


def test_an_explicit_repo_wins(world, app, work, linear):
    notes = world.repository("notes", "markdown")
    lark = world.at(work, project="work")

    assert lark.new(repo="app") == "ENG-3"
    assert lark.new(repo="../notes") in keys(world.at(notes).list_issues())
    with refused(match="no issue `ENG-1`"):
        lark.get_issue(id="ENG-1", repo="notes")


def test_a_remote_caller_names_only_registered_repositories(world, home):
    notes, stray = world.repository("notes", "markdown"), world.folder / "stray"
    (stray / ".muster").mkdir(parents=True)
    (stray / ".muster/tracking.json").write_text('{"backend": "markdown"}')

    with serving(home) as service:
        token = service.token("worker", project="notes")
        made = service.post("save_issue", {"title": "Mine"}, token).json()["result"]
        assert keys(service.call("list_issues", repo=str(notes))) == [made["identifier"]]
        assert service.post("list_issues", {"repo": str(stray)}).status_code == 403
    assert world.at(world.folder).new(repo="stray").startswith("W-")


def test_a_confined_worker_writes_to_no_other_backend(world, app, work, linear):
    lark = world.at(None, project="work", confined=True)

    with refused(match="held to your own project"):
        lark.new(repo="app")
    with refused(match="held to your own project"):
        world.at(None, project="app", confined=True).save_issue(id="ENG-1", title="x")

    assert linear.mutations == []


@pytest.mark.parametrize(
    ("who", "grant", "more"),
    [("lark", {"project": "app"}, {}), ("lead", {}, {}), ("lead", {}, {"repo": "app"})],
)
def test_a_cut_over_item_is_written_here_whoever_calls(
    world, app, work, linear, lead, who, grant, more
):
    caller, born_here = world.at(app, who, **grant), lead.new(project="Work")

    for reference in ("eng-1", linear.get("Issue", "ENG-1")["id"], born_here):
        comment = caller.save_comment(issueId=reference, body="Seen", **more)
        caller.save_comment(parentId=comment["id"], body="Reply", **more)
        moved = caller.save_issue(id=reference, state="In Progress", **more)
        assert moved["updatedByActor"]["id"] == comment["createdByActor"]["id"] == who
    caller.save_issue(title="New", project="Work", **more)

    assert len(lead.list_comments(issueId="ENG-1")["comments"]) == 4
    assert linear.seen == []


def test_free_text_routes_nothing(world, app, work):
    assert world.at(app).new("ENG-1", description="Work") == "ENG-3"


def test_graphql_never_mutates_a_cut_over_record(world, app, work, linear):
    frozen = linear.get("Issue", "ENG-1")
    create = "mutation($i: IssueCreateInput!) { issueCreate(input: $i) { success } }"

    for call in (
        {"query": UPDATE % "ENG-1"},
        {"query": UPDATE % frozen["id"].upper()},
        {"query": create, "variables": {"i": {"teamId": "ENG", "projectId": frozen["projectId"]}}},
    ):
        with refused("cut_over", match="built-in tracker"):
            world.at(app).graphql(**call)
    with refused("unroutable", match="reaches Linear directly"):
        world.at(app, project="work").graphql(query="{ viewer { id } }")

    assert linear.seen == []


def test_what_linear_alone_knows_to_be_in_a_cut_over_project_is_not_written(
    world, app, work, linear
):
    late = linear.issue("Filed after the cutover", projectId=linear.all("Project")[0]["id"])

    with refused("cut_over"):
        world.at(app).save_issue(id=late["identifier"], title="x")
    with refused("cut_over"):
        world.at(app).save_comment(issueId=late["identifier"], body="x")

    assert linear.mutations == []


def test_history_reads_reach_linear_and_come_back_marked(world, app, work, linear):
    lark = world.at(work)
    lark.save_issue(id="ENG-1", title="Moved on")

    read = lark.get_issue(id="ENG-1", linearHistory=True)
    raw = world.at(app).graphql(query='{ issue(id: "ENG-1") { title } }')

    assert read["linearHistory"].startswith("Linear history: ")
    assert read["result"]["title"] == raw["result"]["data"]["issue"]["title"] == "Imported"
    for tool, arguments in (
        ("save_issue", {"id": "ENG-1", "title": "x"}),
        ("get_issue", {"id": "ENG-1", "repo": "app"}),
        ("graphql", {"query": "{ viewer { id } }"}),
    ):
        with refused(match="`linearHistory` is only for reads"):
            getattr(lark, tool)(**arguments, linearHistory=True)
    assert linear.mutations == []


def test_a_history_read_needs_a_connection(world):
    with refused("linear_not_connected"):
        world.at(None).list_issues(linearHistory=True)


def test_a_call_for_two_projects_is_refused(world, app, work, linear):
    second = world.at(world.repository("second", "builtin")).new()
    note = world.at(world.repository("notes", "markdown")).new()

    for other in (second, note):
        with refused("unroutable", match="a call goes to one project"):
            world.at(app, "lead").save_issue(id="ENG-1", blockedBy=[other])

    assert linear.seen == []


@pytest.mark.parametrize("namesake_id", ["0" * 8, "f" * 8])
def test_a_shared_name_is_refused_and_the_uuid_still_routes(
    world, app, work, linear, lead, namesake_id
):
    ours = lead.get_project(query="Work")["id"]
    lead.save_project(name="Work", newId=f"{namesake_id}-0000-4000-8000-000000000000")

    with refused("unroutable", match="more than one project"):
        world.at(app).new(project="Work")

    assert world.at(app).save_issue(title="x", project=ours)["projectId"] == ours
    assert linear.seen == []


def test_an_unreadable_convention_counts_as_cut_over(world, app, work, linear):
    (work / ".muster/tracking.json").write_text("{}")

    assert world.at(app).save_issue(id="ENG-1", priority=1)["url"].startswith("muster://")
    assert linear.seen == []


def test_a_store_without_the_project_holds_linears_writes_until_it_is_back(
    world, app, work, linear
):
    db = world.tracker.db
    with db.writing():
        (project,) = (records := Records(db)).find(Project)
        records.delete(project)

    with refused("unroutable", match="which this store lacks"):
        world.at(app).save_issue(id="ENG-2", title="x")
    assert linear.seen == []

    with db.writing():
        Records(db).add(project)
    assert world.at(app).save_issue(id="ENG-2", title="x")["title"] == "x"


@pytest.mark.parametrize("content", [None, b"", b"{}" * 512], ids=["missing", "empty", "damaged"])
def test_a_lost_store_lets_nothing_through_to_linear(world, home, app, work, linear, content):
    def write():
        with home.open_tracker() as tracker:
            return World(home, tracker, world.folder).at(app).save_issue(id="ENG-1", priority=1)

    world.tracker.close()
    saved = home.store.read_bytes()
    home.store.unlink() if content is None else home.store.write_bytes(content)

    with refused("store_damaged" if content else "linear_not_connected"):
        write()
    home.store.write_bytes(saved)

    assert write()["url"].startswith("muster://") and linear.seen == []


def test_without_a_cut_over_project_a_copy_here_changes_no_route(world, app, work, linear):
    world.switch(project="work", backend="linear", linearTeam="ENG")

    world.at(app).save_issue(id="ENG-1", title="Linear's again")

    assert linear.mutations == ["issueUpdate"]


def test_a_local_record_stays_local_and_other_items_are_found_from_anywhere(
    world, app, github, lead
):
    local, lark = lead.new("Local"), world.at(app)
    note = world.at(world.repository("notes", "markdown")).new("Note")
    world.at(world.repository("shop", "github")).new("Hosted")

    found = [lark.get_issue(id=key)["title"] for key in (local, note, "acme/shop#1")]

    assert found == ["Local", "Note", "Hosted"]


def test_a_registered_name_routes_only_where_it_can_mean_nothing_else(world, app, linear, lead):
    world.at(world.repository("notes", "markdown")).new("Note")
    linear.project("Notes")

    assert titles(world.at(None), project="notes") == ["Note"]
    assert world.at(app).new(project="Notes") == "ENG-1"
    lead.save_project(name="Notes")
    with refused("unroutable", match="use a UUID, or `repo`"):
        world.at(None).new(project="Notes")


def test_the_same_issues_from_the_root_a_subfolder_and_a_worktree(world):
    root = world.folder / "notes"
    (root / "src").mkdir(parents=True)
    git(root, "init")
    git(root, "commit", "--allow-empty", "-m", "First")
    git(root, "worktree", "add", "../linked")
    (root / ".muster").mkdir()
    (root / ".muster/tracking.json").write_text(json.dumps({"backend": "default"}))

    key = world.at(world.folder / "linked").new()

    assert keys(world.at(root).list_issues()) == keys(world.at(root / "src").list_issues()) == [key]


def test_an_unbound_builtin_repository_never_falls_back(world, app, linear):
    world.switch(backend="linear")
    (app / ".muster/tracking.json").write_text('{"backend": "builtin"}')

    with refused("unroutable", match="bound to no project"):
        world.at(app).new()

    assert linear.mutations == []


def test_the_mailbox_is_the_stores_wherever_the_owner_stands(world, app):
    assert world.at(app, "owner").input_list()["questions"] == []


@pytest.mark.parametrize("backend", [None, "builtin"])
def test_the_built_in_commands_load_no_other_backend(world, backend):
    root = world.repository("shop", backend) if backend else world.folder
    script = (
        "import atexit, sys; from app.cli.main import main;"
        "atexit.register(lambda: print(*sys.modules)); main(['new', 'x'])"
    )

    ran = subprocess.run([sys.executable, "-c", script], cwd=root, capture_output=True, check=True)

    loaded = {
        n.split(".")[2] for n in ran.stdout.decode().split() if n.startswith("store.providers.")
    }
    assert loaded == ({"routing", "references", "registry", "conventions"} if backend else set())
