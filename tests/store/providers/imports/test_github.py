import json

import pytest

from store.providers.imports.files import RECORDS_TO_TELL_BY
from tests.support.calling import keys, refused
from tests.support.importing import noted, related, totals

AT = "2025-03-04T08:30:00Z"


def listed(number, repository="acme/shop", **fields):
    """As `gh issue list --json` prints one."""
    return {
        "number": number,
        "title": f"Issue {number} of {repository}",
        "url": f"https://github.com/{repository}/issues/{number}",
        "state": "OPEN",
    } | fields


FROM_CLI = listed(
    7,
    body="One\r\nTwo",
    state="CLOSED",
    stateReason="NOT_PLANNED",
    author={"login": "ada"},
    assignees=[{"login": "bob"}, {"login": "cy"}],
    labels=[{"name": "bug", "color": "D73A4A"}],
    milestone={"title": "v1", "dueOn": "2025-04-01T07:00:00Z"},
    createdAt=AT,
    updatedAt=AT,
    closedAt=AT,
)
FROM_REST = {
    "number": 7,
    "title": FROM_CLI["title"],
    "url": "https://api.github.com/repos/acme/shop/issues/7",
    "html_url": FROM_CLI["url"],
    "body": "One\r\nTwo",
    "state": "closed",
    "state_reason": "not_planned",
    "user": {"login": "ada"},
    "assignee": {"login": "bob"},
    "assignees": [{"login": "bob"}, {"login": "cy"}],
    "labels": [{"name": "bug", "color": "d73a4a"}],
    "milestone": {"title": "v1", "due_on": "2025-04-01T07:00:00Z"},
    "comments": 2,
    "created_at": AT,
    "updated_at": AT,
    "closed_at": AT,
}


@pytest.mark.parametrize(("first", "second"), [(FROM_CLI, FROM_REST), (FROM_REST, FROM_CLI)])
def test_the_cli_and_the_api_tell_of_the_same_issue(bring, show, lead, first, second):
    assert bring([first])["format"] == "github"

    issue = show("GH-7")
    assert (issue["description"], issue["labels"]) == ("One\nTwo", ["bug"])
    assert (issue["state"], issue["canceledAt"]) == ("Canceled", "2025-03-04T08:30:00.000Z")
    assert (issue["createdBy"], issue["assignee"]) == ("ada", "bob")
    assert issue["source"]["assignees"] == ["bob", "cy"]
    assert (issue["project"], issue["projectMilestone"]["name"]) == ("shop", "v1")
    assert issue["links"] == [{"url": FROM_CLI["url"], "title": "acme/shop#7"}]
    assert lead.list_issue_labels()["labels"][0]["color"] == "#d73a4a"
    assert totals(bring([second])) == (0, 0, 1, 0)


@pytest.mark.parametrize("field", sorted(FROM_CLI.keys() - {"number"}))
def test_any_choice_of_fields_adds_up_and_erases_nothing(bring, show, field):
    some = {"number": 7, field: FROM_CLI[field]}
    assert totals(bring([some])) == (1, 0, 0, 0)
    assert totals(bring([FROM_CLI])) == (0, 1, 0, 0)
    whole = show("GH-7")
    assert (whole["title"], whole["createdAt"]) == (FROM_CLI["title"], "2025-03-04T08:30:00.000Z")
    bring([some])
    assert show("GH-7") == whole


def test_a_reason_shows_the_state_in_a_file_that_has_none(bring, show):
    states = {"COMPLETED": "Done", "NOT_PLANNED": "Canceled", "REOPENED": "Todo", "": "Todo"}
    result = bring([{"number": n, "stateReason": reason} for n, reason in enumerate(states, 1)])
    assert [show(f"GH-{n}")["state"] for n in (1, 2, 3, 4)] == list(states.values())
    assert noted(result, "no `state`") == ["GH-4"]


@pytest.mark.parametrize(
    "pages",
    [
        lambda a, b: json.dumps([a]) + json.dumps([b]),
        lambda a, b: json.dumps([[a], [b]]),
        lambda a, b: "HTTP/2.0 200 OK\r\nServer: github.com\r\n\r\n" + json.dumps([a, b]),
        lambda a, b: json.dumps({"total_count": 2, "items": [a, b]}, indent=2),
    ],
)
def test_pages_are_read_less_their_pull_requests(bring, pages):
    result = bring(pages(FROM_REST, {"number": 8, "title": "A fix", "pull_request": {"url": "u"}}))
    assert totals(result) == (1, 0, 0, 1)
    assert noted(result, "a pull request") == ["#8"]
    assert noted(result, "counts its comments") == ["GH-7"]


def test_an_error_in_place_of_a_later_page_is_named(bring):
    error = {"message": "API rate limit exceeded", "documentation_url": "https://docs.github.com"}
    result = bring(json.dumps([listed(1)]) + json.dumps(error))
    assert totals(result) == (1, 0, 0, 0)
    assert noted(result, "rate limit exceeded') is in place of some issues") == ["record 2"]


@pytest.mark.parametrize("indent", [None, 2])
def test_a_list_longer_than_one_read_is_whole(bring, indent):
    issues = [listed(n, body="x" * 3000, labels=[{"name": "bug"}]) for n in range(200)]
    assert bring(json.dumps(issues, indent=indent))["created"] == 200


def test_a_list_cut_short_imports_nothing(bring, lead):
    with refused(match="cut short"):
        bring(json.dumps([listed(1), listed(2)])[:-20])
    assert keys(lead.list_issues()) == []


def test_comments_by_the_public_are_untrusted(bring, lead):
    said = [
        {"author": {"login": login}, "authorAssociation": role, "body": login, "createdAt": AT}
        for login, role in (("ada", "MEMBER"), ("passer", "NONE"))
    ]
    bring([listed(1, comments=said)])
    comments = lead.list_comments(issueId="GH-1")["comments"]
    assert {c["body"]: c.get("untrusted") for c in comments} == {"ada": None, "passer": True}


def test_parents_and_blockers_in_other_repositories_stay_references(bring, show):
    blockers = {"nodes": [listed(1), listed(1, "acme/blog")]}
    bring([listed(2, parent=listed(1), blockedBy=blockers), listed(1)])
    assert show("GH-2")["parent"]["identifier"] == "GH-1"
    assert related(show("GH-2"), "blockedBy") == ["GH-1", "blog-1"]


def test_repositories_are_kept_apart(bring, show):
    bring([listed(1)])
    bring([listed(2, "acme/blog")])
    assert totals(bring([listed(1, "acme/blog"), listed(2, "acme/blog")])) == (1, 0, 1, 0)
    assert show("GH-1")["title"] == "Issue 1 of acme/shop"
    assert show("blog-1")["title"] == "Issue 1 of acme/blog"


def test_one_file_may_hold_several_repositories(bring, lead):
    bring([listed(1), listed(1, "acme/blog")])
    assert sorted(keys(lead.list_issues())) == ["blog-1", "shop-1"]


def test_a_second_repository_may_first_appear_late_in_the_file(bring, show):
    late = [*map(listed, range(1, RECORDS_TO_TELL_BY + 2)), listed(1, "acme/blog")]
    assert totals(bring(late)) == (len(late), 0, 0, 0)
    assert [show(key)["title"] for key in ("shop-1", "blog-1")] == [
        "Issue 1 of acme/shop",
        "Issue 1 of acme/blog",
    ]


def test_a_milestone_goes_into_the_chosen_project_and_stays(bring, show, lead):
    bring([FROM_CLI], project="Store")
    assert totals(bring([FROM_CLI])) == (0, 0, 1, 0)
    assert [project["name"] for project in lead.list_projects()["projects"]] == ["Store"]
    assert show("GH-7")["projectMilestone"]["name"] == "v1"
