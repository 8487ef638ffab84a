from tests.support.calling import refused


def test_changes_are_one_projects_with_moves_as_inserts_and_deletes(owner, lark):
    for name in ("Site", "Other"):
        owner.save_project(name=name)
    start = lark.list_changes(project="Site")
    key = lark.new("Elsewhere", project="Other")
    lark.save_issue(id=key, project="Site")
    lark.save_comment(issueId=key, body="Left out")
    lark.save_issue(id=key, priority=1)
    lark.save_issue(id=key, project=None)

    page = lark.list_changes(project="Site", since=start["syncId"], storeId=start["storeId"])

    changes = [each for commit in page["changes"] for each in commit["changes"]]
    of_issue = [each for each in changes if each["model"] == "issue"]
    assert [each["action"] for each in of_issue] == ["insert", "update", "delete"]
    assert of_issue[1]["fields"].keys() == {"priority", "updatedAt"}
    assert "body" in next(each for each in changes if each["model"] == "comment")["omitted"]
    assert (page["syncId"], page["hasMore"]) == (start["syncId"] + 5, False)


def test_a_page_says_when_there_is_more(lark):
    start = lark.list_changes()
    for _ in range(3):
        lark.new()

    page = lark.list_changes(since=0, storeId=start["storeId"], limit=2)

    assert (len(page["changes"]), page["syncId"], page["hasMore"]) == (2, 2, True)


def test_a_cursor_from_elsewhere_asks_for_a_fresh_start(lark):
    store_id = lark.list_changes()["storeId"]

    assert lark.list_changes(since=0, storeId="another")["reason"] == "store_changed"
    assert lark.list_changes(since=9, storeId=store_id)["reason"] == "cursor_gap"
    with refused(match="needs the `storeId`"):
        lark.list_changes(since=0)
