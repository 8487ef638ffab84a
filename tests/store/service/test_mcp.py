"""The catalog over `/mcp`, through the SDK's own client."""

import asyncio

import jsonschema
import pytest

from store.service import mcp_schema
from store.service.desk import tools_for
from store.service.mcp_guide import INSTRUCTIONS
from tests.support.agents import over_http
from tests.support.serving import bearer, eventually, serving

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def service(home):
    with serving(home) as service:
        yield service


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_call_is_made_as_the_token_and_a_refusal_is_a_tool_error(service, mode):
    async with over_http(service, service.token("worker", "lark"), mode) as lark:
        assert lark.client.instructions == INSTRUCTIONS
        await lark.create_issue_label(name="bug")
        issue = await lark.linear_save_issue(title="Before")
        assert issue["createdByActor"]["id"] == "lark"

        refusal = await lark.refused("save_issue", id="LOCAL-1", title="After", labels=["bgu"])
        assert "did you mean `bug`" in refusal["message"]
        refusal = await lark.refused("save_issue", id="LOCAL-1", state="Done")
        assert refusal["reason"] == "owner_verification_required"
        assert "`title`" in (await lark.refused("save_issue", titel="A"))["message"]
        assert (await lark.get_issue(id="LOCAL-1"))["title"] == "Before"


async def test_each_role_is_told_of_its_own_tools(service):
    listed = {}
    for role in ("owner", "lead", "worker", "viewer", "external"):
        async with over_http(service, service.token(role)) as agent:
            listed[role] = await agent.tools()
            if role != "owner":
                assert (await agent.refused("input_list"))["reason"] == "forbidden"
    assert listed["lead"].keys() > listed["worker"].keys()
    assert [role for role in listed if "input_answer" in listed[role]] == ["owner"]
    assert [role for role in listed if "post_run_control" in listed[role]] == ["owner", "lead"]
    assert "save_issue" in listed["external"] and "list_issues" not in listed["external"]
    assert "save_issue" not in listed["viewer"]
    reads = {name for name, tool in listed["lead"].items() if tool.annotations}
    assert {"get_issue", "list_changes", "wait_for_answer", "evidence_list"} <= reads
    assert not reads & {"save_issue", "claim_next_issue", "wait_for_wake", "evidence_fetch"}


async def test_what_a_worker_reads_is_small(service):
    async with over_http(service, service.token("worker")) as agent:
        listing = await agent.client.list_tools()
    assert len(listing.model_dump_json(by_alias=True, exclude_none=True).encode()) <= 30_000
    assert len(INSTRUCTIONS.encode()) < 1950  # A prefix adds a line.


@pytest.mark.parametrize("tool", tools_for("owner"), ids=lambda tool: tool.tool_name())
def test_a_schema_is_valid_and_names_every_argument(tool):
    schema = mcp_schema.input_schema(tool)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["properties"].keys() >= set(tool.__struct_encode_fields__)
    assert mcp_schema.description(tool)


def test_a_schema_admits_what_its_tool_does():
    (save_issue,) = (tool for tool in tools_for("worker") if tool.tool_name() == "save_issue")
    admits = jsonschema.Draft202012Validator(mcp_schema.input_schema(save_issue)).is_valid
    assert admits({"assignee": None, "cycle": 3, "patch": [{"op": "append", "text": "x"}]})
    assert not admits({"priority": 5})
    assert not admits({"patch": [{"op": "delete"}]})


def test_the_door_needs_a_live_token(service):
    token = service.token("worker", "lark")
    service.call("revoke_token", id="lark")
    with service.client() as http:
        for headers in ({}, bearer(token)):
            assert http.post("/mcp", json={}, headers=headers).status_code == 401


async def test_a_waiting_call_holds_up_no_other(service):
    async with over_http(service, service.token("worker")) as agent:
        await agent.save_issue(title="A")
        ask = await agent.post_issue_ask(issueId="LOCAL-1", purpose="decision", body="Well?")
        waiting = asyncio.ensure_future(agent.wait_for_answer(requestId=ask["requestId"]))
        await asyncio.to_thread(eventually, lambda: service.service.subscribers.taken)
        await agent.save_issue(title="B")
        assert not waiting.done()
        answer = {"kind": "text", "text": "Yes"}
        service.call("input_answer", requestId=ask["requestId"], answer=answer)
        assert (await waiting)["answer"] == answer


@pytest.mark.parametrize("names", ["abcdefgh", "aaaaaaaa"], ids=["eight names", "one name"])
async def test_one_of_eight_claims_wins(service, names):
    async def claim(token):
        async with over_http(service, token, "2026-07-28") as agent:
            calls = [agent.client.call_tool("claim_next_issue", {"issueId": key}) for key in keys]
            return [await call for call in calls]

    keys = [service.call("save_issue", title="A")["identifier"] for _ in range(5)]
    results = await asyncio.gather(*(claim(service.token("worker", name)) for name in names))
    for attempts in zip(*results, strict=True):
        losses = [attempt.content[0].text for attempt in attempts if attempt.is_error]
        assert len(losses) == 7
        assert all("lease_held" in loss and "is leased to" in loss for loss in losses)


async def test_pages_and_searches_are_whole(service, lark):
    for number in range(1, 121):
        lark.new(f"Issue {number}", priority=1 if number == 120 else 0)
    lark.save_comment(issueId=lark.new(state="Canceled"), body="Only in C++")
    async with over_http(service, service.token("viewer")) as agent:
        pages = [await agent.list_issues(state="open")]
        while pages[-1]["hasNextPage"]:
            pages.append(await agent.list_issues(state="open", cursor=pages[-1]["cursor"]))
        (found,) = (await agent.search_issues(query="C++"))["issues"]
    keys = [issue["identifier"] for page in pages for issue in page["issues"]]
    assert (keys[0], len(keys), len(set(keys))) == ("LOCAL-120", 120, 120)
    assert found["match"]["in"] == "comment"
