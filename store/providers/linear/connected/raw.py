"""A caller's own GraphQL, read closely enough to know what it would destroy and whom it names."""

import re
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import graphql
from graphql.language import ast

from store.journal.host import Host
from store.model.records import CLOSED
from store.model.refusals import BadInput, Forbidden, Refusal
from store.model.shape import Json
from store.providers.linear import errors, own_writes
from store.providers.linear.connected.connection import Connection, texts_in
from store.providers.routing.dispatch import as_history
from store.providers.standin.rules import OWNERS_MOVES

MOST_TOKENS = 20_000

_DESTRUCTIVE = re.compile("(Delete|Archive|Suspend|Revoke|Purge|Trash)$")
_STATE = "query($id: String!) { issue(id: $id) { state { id type } } }"

Call = tuple[str, Json]
"""A root field, and its arguments."""


def send(host: Host, query: str, variables: Json, name: str | None, confirm: list[str]) -> Any:
    try:
        document = graphql.parse(query, no_location=True, max_tokens=MOST_TOKENS)
        operation = _operation(document, name)
        values = _defaults(operation) | variables
        calls = [(f.name.value, _arguments(f, values)) for f in _root_fields(document, operation)]
        named = [*texts_in(values), *_literals(document)]
    except graphql.GraphQLError as error:
        raise BadInput(f"`query` is not GraphQL: {error.message}") from None
    except RecursionError:
        raise BadInput("`query` is nested too deeply") from None
    is_mutation = operation.operation is ast.OperationType.MUTATION
    _require_confirmed(calls if is_mutation else [], confirm)
    # Linear also finds a project or a document by the end of its address.
    named += [text.rpartition("-")[2] for text in named if re.search("-[0-9a-f]{12}$", text)]

    with closing(Connection(host)) as connection:

        def ask() -> Json:
            reply = connection.linear.send(
                query, variables, mutation=is_mutation, operation_name=name
            )
            if reply.status != 200:
                raise errors.explain(reply.status, reply.body.get("errors") or [])
            return reply.body

        if not is_mutation:
            return as_history(ask()) if connection.cut_over(named) else ask()
        if host.caller.confined:
            raise Forbidden("your writes are held to one project, which a graphql mutation is not")
        with connection.mutating(named, [own_writes.ANYTHING], renames=True):
            if not host.caller.actor.is_human:
                _leave_the_last_word_to_the_owner(connection, calls)
            return ask()


def _operation(document: ast.DocumentNode, name: str | None) -> ast.OperationDefinitionNode:
    named = [
        each
        for each in document.definitions
        if isinstance(each, ast.OperationDefinitionNode)
        if name is None or (each.name and each.name.value == name)
    ]
    if len(named) != 1:
        raise BadInput("`operationName` must pick exactly one of the operations in `query`")
    if named[0].operation is ast.OperationType.SUBSCRIPTION:
        raise BadInput("graphql takes queries and mutations, not subscriptions")
    return named[0]


def _defaults(operation: ast.OperationDefinitionNode) -> Json:
    return {
        each.variable.name.value: graphql.value_from_ast_untyped(each.default_value)
        for each in operation.variable_definitions or ()
        if each.default_value
    }


def _root_fields(
    document: ast.DocumentNode, operation: ast.OperationDefinitionNode
) -> Iterator[ast.FieldNode]:
    """Through fragments too: neither they nor an alias hide what a field does."""
    fragments = [
        each for each in document.definitions if isinstance(each, ast.FragmentDefinitionNode)
    ]
    pending = list(operation.selection_set.selections)
    while pending:
        match node := pending.pop():
            case ast.FieldNode():
                yield node
            case ast.InlineFragmentNode():
                pending += node.selection_set.selections
            case ast.FragmentSpreadNode():
                spread = [each for each in fragments if each.name.value == node.name.value]
                fragments = [each for each in fragments if each.name.value != node.name.value]
                pending += [inner for each in spread for inner in each.selection_set.selections]


def _arguments(field: ast.FieldNode, values: Json) -> Json:
    return {
        each.name.value: graphql.value_from_ast_untyped(each.value, values)
        for each in field.arguments or ()
    }


def _literals(document: ast.DocumentNode) -> list[str]:
    found: list[str] = []

    class Collector(graphql.Visitor):
        def enter_string_value(self, node: ast.StringValueNode, *_: object) -> None:
            found.append(node.value)

    graphql.visit(document, Collector())
    return found


def _require_confirmed(calls: list[Call], confirm: list[str]) -> None:
    targets: set[str] = set()
    for field, arguments in calls:
        if _DESTRUCTIVE.search(field) or _input(arguments).get("trashed") is True:
            if not (ids := _targets(arguments)):
                raise Refusal(
                    f"{field} names no target by `id` or `ids`, so it cannot be confirmed; "
                    "do it in Linear",
                    "confirmation_required",
                )
            targets |= ids
    if targets != set(confirm):
        advice = f"exactly {sorted(targets)}" if targets else "left out: nothing is destroyed"
        raise Refusal(f"`confirm` must be {advice}; nothing was sent", "confirmation_required")


def _leave_the_last_word_to_the_owner(connection: Connection, calls: list[Call]) -> None:
    if _completes(connection, calls) or _reopens(connection, calls):
        raise Refusal(OWNERS_MOVES["owner_verification_required"], "owner_verification_required")


def _completes(connection: Connection, calls: list[Call]) -> bool:
    inputs = [_input(arguments) for field, arguments in calls if field.startswith("issue")]
    inputs += [
        each for given in inputs for each in given.get("issues") or () if isinstance(each, dict)
    ]
    states = set(texts_in([each.get("stateId") for each in inputs]))
    known = connection.directory(afresh=True)[0]["workflowStates"] if states else []
    return any(state["id"] in states and state["type"] == "completed" for state in known)


def _reopens(connection: Connection, calls: list[Call]) -> bool:
    for field, arguments in calls:
        if field.startswith("issue") and (wanted := _input(arguments).get("stateId")):
            for issue_id in _targets(arguments):
                with suppress(errors.NotFound):  # The mutation's own reply will say so.
                    state = connection.linear.query(_STATE, {"id": issue_id})["issue"]["state"]
                    if state["type"] in CLOSED and state["id"] != wanted:
                        return True
    return False


def _targets(arguments: Json) -> set[str]:
    return set(texts_in([arguments.get("id"), arguments.get("ids")]))


def _input(arguments: Json) -> Json:
    given = arguments.get("input")
    return given if isinstance(given, dict) else {}
