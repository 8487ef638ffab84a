"""`muster mcp` as a real process, under the SDK's own client."""

import asyncio
import subprocess

import pytest

from tests.support.agents import on_stdio, over_http
from tests.support.serving import serving

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


def git(*arguments):
    identity = ["-c", "user.name=Lark", "-c", "user.email=lark@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


async def test_an_issue_goes_from_ready_to_verified(muster, home, tmp_path):
    """One worker opens the store itself, one goes through the service, and the lead uses /mcp."""
    git("init")
    git("remote", "add", "origin", "https://example.com/team/atlas.git")
    with serving(home) as service:
        remote = {"MUSTER_URL": service.url, "MUSTER_TOKEN": service.token("worker", "wren")}
        async with (
            on_stdio("--as", "lark", cwd=tmp_path) as lark,
            on_stdio("--prefix", "linear_", mode="legacy", **remote) as wren,
            over_http(service, service.token("lead")) as lead,
        ):
            assert lark.client.instructions == muster("prime").out.rstrip()
            assert {f"linear_{name}" for name in await lark.tools()} == set(await wren.tools())

            key = (await lead.save_issue(title="Retry on timeout", priority=2))["identifier"]
            on = {"issueId": key}
            assert (await lark.claim_next_issue())["identifier"] == key
            assert (await wren.refused("linear_claim_next_issue", **on))["reason"] == "lease_held"
            await lark.post_issue_event(**on, type="ack")
            run = (await lark.save_run(**on, branch="retry"))["id"]

            gate = {"purpose": "gate", "gate": "merge", "runId": run, "body": "Merge?"}
            asked = await lark.post_issue_ask(**on, **gate)
            waiting = asyncio.ensure_future(lark.wait_for_answer(requestId=asked["requestId"]))
            finish = {"id": run, "status": "succeeded", "costUsd": 0.42}
            assert (await lark.refused("save_run", **finish))["reason"] == "run_blocked"
            assert not waiting.done()
            muster("answer", key, "approve", at_terminal=True)
            assert (await waiting)["answer"]["optionId"] == "approve"
            (wake,) = (await lead.wait_for_wake())["wakes"]
            await lead.confirm_wake(wakeId=wake["wakeId"])

            git("commit", "--allow-empty", "-m", f"Retry on timeout ({key})")
            (tmp_path / "tests.log").write_text("12 passed")
            proof = await lark.evidence_push(**on, path="tests.log")
            bundle = await lark.save_evidence_bundle(**on, references=[proof], gaps=[])
            await lark.save_run(**finish)
            await lark.post_issue_event(**on, type="result", stage="landed")

            git("tag", "v1.0.0")
            (skipped,) = muster.json("--as", "lead", "releases", "sync")["skipped"]
            assert skipped["reason"] == "bundle_check_required"
            own = await lark.refused("post_bundle_check", bundleId=bundle["id"])
            assert own["reason"] == "bundle_self_check"
            assert (await wren.linear_evidence_fetch(sha256=proof["sha256"]))["text"] == "12 passed"
            await wren.linear_post_bundle_check(bundleId=bundle["id"])
            synced = muster.json("--as", "lead", "releases", "sync")
            assert synced["delivered"] == [{"identifier": key, "version": "v1.0.0"}]

            for agent in (lark, wren, lead):
                refusal = await agent.refused("save_issue", id=key, state="Done")
                assert refusal["reason"] == "owner_verification_required"
            assert "checked by wren" in muster("mailbox", at_terminal=True).out
            muster("answer", key, "yes", at_terminal=True)
            done = await lark.get_issue(id=key)
    assert (done["state"], done["stage"], done["work"]["costUsd"]) == (
        "Done",
        "owner-verified",
        0.42,
    )


def test_an_agent_is_never_the_owner(muster):
    assert muster.refused("mcp", "--as", "owner")["reason"] == "forbidden"
    assert muster.refused("setup", "claude", "--as", "owner")["reason"] == "forbidden"
