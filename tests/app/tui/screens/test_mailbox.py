import shutil

import pytest

from app.tui.mailbox.pane import TAKE_BACK_SECONDS
from store.evidence.blobs import FolderBlobs
from store.evidence.records import About, reference_to, store_evidence
from store.model.shape import as_json
from tests.support.terminal import SMALL

DECISION, GATE, CHECK = ["2"], ["2", "j"], ["2", "j", "j", "j"]


@pytest.fixture
def send(clock):
    """Let the seconds for taking back go by."""

    def send(tui):
        clock.advance(seconds=TAKE_BACK_SECONDS + 1)
        tui.workspace.link.nudge()
        tui.settle()

    return send


@pytest.fixture
def prove(tracker, home, lark):
    def prove(key, name, content, run=None, **about):
        about = About(file_name=name, issue_key=key, **about)
        record = store_evidence(tracker, lark.caller, FolderBlobs(home.evidence), [content], about)
        on = {"issueId": key} | ({"runId": run["id"]} if run else {})
        lark.save_evidence_bundle(**on, references=[as_json(reference_to(record))], gaps=[])

    return prove


@pytest.fixture
def landed(blank, lark):
    key = lark.new("Faster start")
    lark.post_issue_event(issueId=key, type="result", stage="landed", body="It starts at once.")
    return key


def last_ask(owner, key):
    return owner.input_list(issueId=key, status="all")["questions"][0]


def test_pictures(terminal, size, picture):
    tui = terminal(size).press("2")
    assert "Hold it for 30 minutes" in tui.text
    assert tui.svg() == picture(name="decision")
    assert "DROP TABLE card_tokens" in tui.press("j").text
    assert tui.svg() == picture(name="gate")
    tui.press("j", "j")
    assert "Checked by kestrel" in tui.text and "Gap: Not tried against" in tui.text
    assert tui.svg() == picture(name="verify")
    assert "Evidence for" in tui.press("v").text
    assert tui.svg() == picture(name="files")
    assert "if not held.rowcount" in tui.press("down", "enter").text
    assert tui.svg() == picture(name="diff")
    assert "What is wrong?" in tui.press("escape", "n").text
    assert tui.svg() == picture(name="send back")


def test_it_works_verifies_after_a_pause_and_moves_on(terminal, send, owner, keys):
    tui = terminal().press(*CHECK, "y")
    assert tui.selected.identifier == keys["clock-change"]
    assert "1 answer not sent yet" in tui.text
    assert owner.get_issue(id=keys["double-booking"])["stage"] == "delivered"
    send(tui)
    assert owner.get_issue(id=keys["double-booking"])["stage"] == "owner-verified"
    assert "not sent yet" not in tui.text
    assert "it has been sent" in tui.press("u").toasts[-1]


def test_an_answer_taken_back_leaves_no_trace_and_keeps_its_words(terminal, send, tracker, keys):
    tui, before = terminal(), tracker.head().sync_id
    tui.press(*CHECK, "n").type("Still oversells").press("ctrl+s", "u")
    send(tui)
    assert tracker.head().sync_id == before
    assert tui.selected.identifier == keys["double-booking"]
    assert "Still oversells" in tui.press("n").text


def test_quitting_sends_what_was_waiting(terminal, owner, keys):
    terminal().press(*GATE, "y").close()
    terminal()  # Quitting waits only a moment for a busy service. The clock has not moved.
    assert last_ask(owner, keys["card-tokens"])["answer"]["optionId"] == "approve"


def test_every_kind_of_answer(terminal, send, owner, keys):
    tui = terminal().press("2", "y", "n", "d", "n").type("Still oversells").press("ctrl+s")
    send(tui)
    assert last_ask(owner, keys["waiting-list"])["answer"]["optionId"] == "proceed"
    assert last_ask(owner, keys["card-tokens"])["answer"]["optionId"] == "decline"
    assert last_ask(owner, keys["scan-twice"])["status"] == "cancelled"
    assert last_ask(owner, keys["double-booking"])["answer"]["text"] == "Still oversells"
    assert owner.get_issue(id=keys["double-booking"])["stage"] == "accepted"


def test_words_answer_a_decision_and_never_open_a_gate(terminal, send, owner, keys):
    tui = terminal().press("2", "n").type("Tell everyone").press("ctrl+s")
    send(tui.press("r").type("approve").press("ctrl+s"))
    assert last_ask(owner, keys["waiting-list"])["answer"]["text"] == "Tell everyone"
    assert last_ask(owner, keys["card-tokens"])["status"] == "submitted"
    assert owner.list_runs(issueId=keys["card-tokens"])["runs"][0]["blocked"]


def test_the_whole_mailbox_clears_offline(terminal, send, owner):
    tui = terminal(SMALL).press("O", "2", *"y" * 7)
    assert "Nothing waits for you" in tui.text and "7 pending" in tui.text
    send(tui.press("O"))
    assert owner.input_list()["questions"] == []


def test_evidence_that_changes_under_the_reader_is_not_verified_unseen(
    terminal, landed, prove, send, owner
):
    prove(landed, "first.log", b"1 passed")
    tui = terminal().press("2")
    prove(landed, "second.log", b"1 failed")
    assert "evidence changed" in tui.settle().press("y").toasts[-1]
    assert "1 failed" in tui.text and tui.app.live.status.pending == 0
    send(tui.press("y"))
    assert owner.get_issue(id=landed)["stage"] == "owner-verified"


def test_a_runs_evidence_is_shown_when_the_issue_has_none(terminal, landed, prove, send, lark):
    prove(landed, "run.log", b"7 passed", run=lark.save_run(issueId=landed))
    tui = terminal().press("2")
    assert "Only a run has evidence" in tui.text and "7 passed" in tui.text
    send(tui.press("y"))
    assert lark.get_issue(id=landed)["bundle"]["gaps"] == ["no evidence attached"]


def test_a_verdict_overtaken_by_new_evidence_is_refused(terminal, landed, prove, send, owner):
    prove(landed, "first.log", b"1 passed")
    tui = terminal().press("2", "y")
    prove(landed, "second.log", b"1 failed")
    send(tui)
    assert owner.get_issue(id=landed)["stage"] == "landed"
    assert "Its evidence changed" in tui.press("7").text


def test_new_asks_leave_the_cursor_and_a_draft_alone(terminal, lark, keys):
    tui = terminal().press(*CHECK, "n").type("Half a thou")
    lark.post_issue_ask(issueId=keys["api-docs"], purpose="decision", body="Tables or prose?")
    tui.settle().press("escape")
    assert tui.selected.identifier == keys["double-booking"]
    assert "Half a thou" in tui.press("n").text


def test_previews_from_a_service_are_kept_for_offline(terminal, home, tmp_path):
    tui = terminal()
    home.evidence = tmp_path / "none here"
    assert "you are offline" in tui.press("O", *CHECK).text
    assert "oversold 0" in tui.press("O").until(lambda: "offline" not in tui.text).text
    tui.close()
    shutil.rmtree(home.folder / "evidence")
    assert "oversold 0" in terminal().press("O", *CHECK).text


def test_a_long_log_shows_its_end_and_only_as_text(terminal, landed, prove):
    noise = "é line\n" * 30_000
    prove(landed, "[red]x.log", f"{noise}\x1b[31m[/]last\x1b[0m \x1b]0;title\x07".encode())
    text = terminal().press("2").text
    assert "[red]x.log" in text and "[/]last \ufffd]0;title\ufffd" in text
    assert "shows it all" in text


@pytest.mark.parametrize(
    ("name", "content_type", "opened_as"),
    [
        ("shot.png", None, "shot.png"),
        ("../run.desktop", "image/png", "run.desktop.png"),
        ("run.command", "application/x-sh", None),
    ],
)
def test_other_evidence_opens_outside_but_is_never_run(
    terminal, landed, prove, monkeypatch, tmp_path, name, content_type, opened_as
):
    opened = tmp_path / "opened"
    for opener in (tmp_path / "xdg-open", tmp_path / "open"):
        opener.write_text(f'#!/bin/sh\nprintf %s "$1" > "{opened}"\n')
        opener.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    prove(landed, name, b"\x89PNG\0", content_type=content_type)
    tui = terminal().press("2", "v")
    if opened_as:
        assert opened.read_text().endswith(f"-{opened_as}")
        assert (tmp_path / opened.read_text()).read_bytes() == b"\x89PNG\0"
    else:
        assert not opened.exists() and "Saved as" in tui.toasts[-1]


def test_reading_on_and_going_to_the_issue(terminal, keys):
    tui = terminal(SMALL).press(*CHECK)
    assert "oversold 0" not in tui.text
    assert "oversold 0" in tui.press("space").text
    assert tui.press("i").selected.identifier == keys["double-booking"]


def test_a_log_asked_for_before_its_preview_arrives_opens_in_the_reader(terminal, keys):
    tui = terminal().press("2", "G", "v")
    assert tui.app.screen.is_modal and "test_volume_keys_scan PASSED" in tui.text
    assert tui.toasts == []
