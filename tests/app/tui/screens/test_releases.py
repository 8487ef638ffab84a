from store.journal.commit import Request
from store.tools.releases import Shipped, record_releases


def test_pictures(terminal, size, picture):
    tui = terminal(size).press("6")
    assert "3 to check" in tui.text
    assert tui.svg() == picture(name="versions")
    assert "Commits" in tui.press("j", "C").text
    assert tui.svg() == picture(name="commits")


def test_an_item_leads_to_its_ask_and_the_answer_shows(terminal, keys):
    tui = terminal().press("6", "enter", "j", "v")
    assert (tui.selected.purpose, tui.selected.identifier) == ("verify", keys["clock-change"])
    assert "2 to check" in tui.press("y", "6").text


def test_items_follow_the_version(terminal, keys):
    tui = terminal().press("6", "j", "l", "j")
    assert tui.selected.identifier == keys["offline-manifest"]
    assert tui.press("h", "j", "l", "i").selected.identifier == keys["search-speed"]


def test_a_dismissed_ask_still_counts_as_waiting(terminal, owner, keys):
    (ask,) = owner.input_list(issueId=keys["scan-twice"])["questions"]
    owner.input_cancel(requestId=ask["id"])
    tui = terminal().press("6", "j")
    assert "1 to check" in tui.text
    assert "dismissed" in tui.press("v").toasts[-1]


def test_a_version_leads_past_a_dismissed_ask(terminal, owner):
    tui = terminal().press("6", "v")
    first = tui.selected
    owner.input_cancel(requestId=first.id)
    tui = terminal().press("6", "v")
    assert tui.selected.purpose == "verify" and tui.selected.id != first.id


def test_versions_of_one_day_are_in_order_and_foreign_keys_are_shown(blank, terminal, lead):
    day = {"commit": "a" * 40, "date": "2026-03-01T00:00:00.000Z", "date_kind": "tag"}
    versions = [Shipped(version=v, tag=v, keys=["ENG-7"], **day) for v in ("v1.10.0", "v1.9.0")]
    lead.tracker.write(
        lead.caller, Request("record_releases"), lambda tx: record_releases(tx, "a", "b", versions)
    )
    tui = terminal().press("6")
    assert tui.selected.version == "v1.10.0"
    assert "ENG-7" in tui.text and "not an issue held here" in tui.press("l").text
