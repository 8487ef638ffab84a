from tests.support.calling import refused


def test_a_reply_inherits_its_target_and_names_its_own_author(owner, lark):
    key = lark.new()
    question = owner.save_comment(issueId=key, body="Why?")

    reply = lark.create_comment(parentId=question["id"], body="Because.")

    assert reply["issueId"] == question["issueId"]
    assert (reply["author"]["name"], reply["author"]["isLocal"]) == ("lark", False)
    assert question["author"]["isLocal"]
    assert [each["body"] for each in lark.list_comments(issueId=key)["comments"]] == [
        "Because.",
        "Why?",
    ]


def test_a_comment_has_exactly_one_target(lark):
    lark.save_project(name="Site")
    first, second = lark.new(), lark.new()
    comment = lark.save_comment(issueId=first, body="x")

    for arguments in ({}, {"issueId": first, "projectId": "Site"}):
        with refused(match="exactly one"):
            lark.save_comment(body="x", **arguments)
    with refused(match="on something else"):
        lark.save_comment(parentId=comment["id"], issueId=second, body="x")


def test_an_agent_cannot_change_what_another_said(owner, lark):
    comment = owner.save_comment(issueId=lark.new(), body="Do not deploy")

    with refused(match="only its author"):
        lark.save_comment(id=comment["id"], body="Deploy")
    with refused(match="only its author"):
        lark.delete_comment(id=comment["id"])


def test_deleting_a_comment_keeps_its_replies_and_its_text_in_the_history(lark, wren):
    key = lark.new()
    comment = lark.save_comment(issueId=key, body="First")
    lark.save_comment(id=comment["id"], body="Second")
    wren.save_comment(parentId=comment["id"], body="Reply")

    lark.delete_comment(id=comment["id"])

    (left,) = lark.list_comments(issueId=key)["comments"]
    assert (left["body"], left["parentId"]) == ("Reply", None)
    edits = [
        e["body"] for e in lark.list_issue_events(issueId=key)["events"] if e["type"] == "edit"
    ]
    assert edits == ["First", "Second"]


def test_a_status_update_has_one_thread(lark):
    lark.save_project(name="Site")
    update = lark.save_status_update(type="project", project="Site", body="Fine")

    first, second = (lark.save_comment(statusUpdateId=update["id"], body=b) for b in "ab")

    assert (first["parentId"], second["parentId"]) == (None, first["id"])
