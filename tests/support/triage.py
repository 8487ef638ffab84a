"""Scenes on the demo's store, for the tests of the screens and for the screenshots."""

from syncclient.replica import Edit

MINE = "Anything over 2.4 m must go on the open deck, so ask before showing sailings."
THEIRS = "Anything over 2.1 m must go on the open deck, which is a third of the size."


def fill_outbox(tui, lark, keys):
    """Two conflicts, an edit held behind one of them, and one queued while offline again."""
    vans, docs = keys["van-height"], keys["api-docs"]
    tui.press("O")
    queue(
        tui,
        Edit("save_issue", {"id": vans, "description": MINE}),
        Edit("save_issue", {"id": docs, "priority": 2, "addLabels": ["web"]}),
        Edit("save_issue", {"id": docs, "priority": 1}),
    )
    lark.save_issue(id=vans, description=THEIRS)
    lark.save_issue(id=docs, priority=3)
    tui.press("O").until(lambda: tui.app.live.status.refused == 2)
    tui.press("O")
    note = {"issueId": keys["refunds"], "body": "Freight customers too, please."}
    queue(tui, Edit("save_comment", note))
    dismiss_toasts(tui)


def queue(tui, *edits):
    async def edit():
        tui.app.edit("Edited", *edits)

    tui.run(edit())
    return tui.settle()


def dismiss_toasts(tui):
    async def dismiss():
        tui.app.clear_notifications()

    tui.run(dismiss())
    return tui.settle()
