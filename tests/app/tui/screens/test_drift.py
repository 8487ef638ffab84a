def counts(owner):
    drift = owner.list_drift()
    return [len(drift[kind]) for kind in ("staleLeases", "activeRunsOnClosedIssues", "idleIssues")]


def test_picture(terminal, size, picture):
    tui = terminal(size).press("5")
    assert "Leases that ran out" in tui.text and "Idle for 30 days" in tui.text
    assert tui.svg() == picture


def test_each_kind_has_its_fix_on_one_key(terminal, owner, keys):
    tui = terminal().press("5")
    tui.press("f", "f", "f", "w")
    assert counts(owner) == [0, 0, 1]
    assert owner.get_issue(id=keys["gift-cards"])["statusType"] == "canceled"
    assert owner.get_issue(id=keys["legacy-soap"])["statusType"] == "backlog"
    assert tui.press("i").selected.identifier == keys["watch-app"]


def test_everything_marked_is_fixed_and_cancelling_can_be_undone(terminal, owner):
    tui = terminal().press("5").press("ctrl+a", "f")
    assert counts(owner) == [0, 0, 0] and "Nothing has drifted" in tui.text
    tui.press("u")
    assert len(owner.list_issues(state="Backlog")["issues"]) == 3


def test_offline_only_the_idle_can_be_fixed(terminal, owner):
    tui = terminal().press("O", "5").press("f")
    assert "offline" in tui.toasts[-1]
    tui.press("G", "f").press("O")
    assert counts(owner) == [1, 1, 2]


def test_a_marked_lease_that_was_taken_over_is_left_alone(terminal, wren, keys):
    tui = terminal().press("5").press("space", "space")
    wren.save_lease(issueId=keys["pdf-fonts"])
    tui.settle().press("f")
    assert counts(wren) == [0, 0, 3]
    assert wren.get_issue(id=keys["pdf-fonts"])["lease"]["holder"] == "agent-worker:wren"


def test_a_run_that_outlasts_its_released_lease_is_pointed_out(terminal, wren, keys, clock):
    key = wren.new("Left half done")
    wren.save_lease(issueId=key, ttlMinutes=1)
    wren.save_run(issueId=key)
    clock.advance(minutes=2)
    tui = terminal().press("5").click("Left half done")
    assert "stop it on the Ready screen" in tui.text
    assert f"{key}: released, but still has a run" in tui.press("f").text
