"""Real processes that reach for one issue at the same moment."""

import json
import subprocess
import sys
from contextlib import ExitStack

import pytest

CLAIMER = """
import json, sys
from store.home import Home
from store.model.actors import Caller
from store.model.refusals import Refusal

with Home.from_environment().open_tracker() as tracker:
    for key in map(str.strip, sys.stdin):
        try:
            won = tracker.call(Caller.named(sys.argv[1]), "claim_next_issue", {"issueId": key})
            print(json.dumps(won["lease"]), flush=True)
        except Refusal as refusal:
            print(json.dumps(refusal.as_json()), flush=True)
"""


@pytest.mark.parametrize("names", ["abcdefgh", "aaaaaaaa"])
def test_eight_claims_have_one_winner_and_the_losers_learn_who(owner, names):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        commands = ([sys.executable, "-c", CLAIMER, name] for name in names)
        claimers = [stack.enter_context(subprocess.Popen(each, **pipes)) for each in commands]
        for key in (owner.new() for _ in range(50)):
            for claimer in claimers:
                print(key, file=claimer.stdin, flush=True)
            replies = [json.loads(claimer.stdout.readline()) for claimer in claimers]

            (lease,) = (reply for reply in replies if "holder" in reply)
            for loser in (reply for reply in replies if reply is not lease):
                assert loser["reason"] == "lease_held" and lease["holder"] in loser["message"]
