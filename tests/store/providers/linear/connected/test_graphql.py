import pytest

from tests.support.calling import refused


@pytest.fixture(autouse=True)
def issue(linear):
    return linear.issue("Crash")


def test_a_query_comes_back_as_linear_gave_it(lark):
    query = "query A($id: String!) { issue(id: $id) { title } } query B { viewer { id } }"

    answer = lark.graphql(query=query, variables={"id": "ENG-1"}, operationName="A")

    assert answer == {"data": {"issue": {"title": "Crash"}}}


@pytest.mark.parametrize(
    "query",
    [
        'mutation { issueDelete(id: "ENG-1") { success } }',
        'mutation($i: String = "ENG-1") { harmless: issueDelete(id: $i) { success } }',
        'mutation { ...F } fragment F on Mutation { ... { issueDelete(id: "ENG-1") { success } } }',
        'mutation { issueUpdate(id: "ENG-1", input: {trashed: true}) { success } }',
    ],
)
def test_destruction_needs_exactly_its_targets_confirmed(lark, linear, query):
    for confirm in ([], ["ENG-2"], ["ENG-1", "ENG-2"]):
        with refused("confirmation_required", match=r"exactly \['ENG-1'\]"):
            lark.graphql(query=query, confirm=confirm)
    assert linear.mutations == []

    assert "errors" not in lark.graphql(query=query, confirm=["ENG-1"])
    assert len(linear.mutations) == 1


def test_destruction_without_a_target_cannot_be_confirmed(lark):
    with refused("confirmation_required", match="names no target"):
        lark.graphql(
            query='mutation { organizationDelete(input: {deletionCode: "x"}) { success } }'
        )


def test_a_mutation_is_sent_once(lark, linear):
    linear.fail("drop", on="issueUpdate")

    with refused("linear_uncertain"):
        lark.graphql(query='mutation { issueUpdate(id: "ENG-1", input: {title: "x"}) { success } }')

    assert linear.mutations == ["issueUpdate"]


def test_it_is_no_way_around_the_owner(world, root, lark, linear, issue):
    query = 'mutation($to: IssueUpdateInput!) { issueUpdate(id: "ENG-1", input: $to) { success } }'
    call = {"query": query, "variables": {"to": {"stateId": linear.states["Done"]["id"]}}}

    with refused("owner_verification_required"):
        lark.graphql(**call)
    with refused("forbidden"):
        world.at(None, project="shop", confined=True).graphql(**call)
    world.at(root, "owner").graphql(**call)

    assert linear.mutations == ["issueUpdate"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("{ viewer", "not GraphQL"),
        ("{ a " * 3000 + "}" * 3000, "too deeply"),
        ("query A { a } query B { b }", "operationName"),
        ("subscription { a }", "not subscriptions"),
    ],
    ids=["broken", "deep", "two", "subscription"],
)
def test_a_document_that_cannot_be_read_is_not_sent(lark, linear, query, cause):
    linear.seen.clear()

    with refused(match=cause):
        lark.graphql(query=query)

    assert linear.seen == []


@pytest.mark.parametrize("closed", ["Done", "Canceled"])
def test_only_the_owner_reopens_through_it(world, root, lark, linear, issue, closed):
    query = 'mutation($to: IssueUpdateInput!) { issueUpdate(id: "ENG-1", input: $to) { success } }'

    def move(caller, state):
        caller.graphql(query=query, variables={"to": {"stateId": linear.states[state]["id"]}})

    move(lark, "In Progress")
    move(world.at(root, "owner"), closed)
    with refused("owner_verification_required"):
        move(lark, "Todo")
    assert issue["stateId"] == linear.states[closed]["id"]
    move(world.at(root, "owner"), "Todo")
    assert issue["stateId"] == linear.states["Todo"]["id"]
