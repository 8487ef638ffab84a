"""Runs GraphQL on the workspace. Most fields resolve by rule; `RESOLVERS` holds the rest."""

import json
import math
import operator
import re
from collections import defaultdict
from functools import cache
from pathlib import Path

import graphql
from graphql import GraphQLError, get_named_type, is_leaf_type

HERE = Path(__file__).parent
REAL_SCHEMA = HERE.parents[3] / "shared" / "data" / "linear-schema.json"
DEFAULT_PAGE, LARGEST_PAGE = 50, 250

SHORTHANDS = {
    "DATED": "id: ID! createdAt: DateTime! updatedAt: DateTime! archivedAt: DateTime",
    "PAGED": "first: Int after: String includeArchived: Boolean orderBy: PaginationOrderBy",
}

RESOLVERS = {}
"""`Type.field` → a function of (workspace, parent, **arguments). For a connection it lists rows."""

BACK_REFERENCES = {
    "Issue.children": "parentId",
    "Issue.inverseRelations": "relatedIssueId",
}
"""Where the rows of a nested connection name their parent, if not by `<parent type>Id`."""


def resolves(*names):
    def register(function):
        RESOLVERS.update(dict.fromkeys(names, function))
        return function

    return register


def problem(message, code="INPUT_ERROR", said=None):
    kind = "invalid input" if code == "INPUT_ERROR" else code.lower().replace("_", " ")
    extensions = {"code": code, "type": kind, "userPresentableMessage": said or message}
    return GraphQLError(message, extensions=extensions)


def require(workspace, kind, reference):
    if found := workspace.get(kind, reference):
        return found
    raise problem(f"Entity not found: {kind}", said=f"Could not find referenced {kind}.")


@cache
def schema():
    text = "\n".join(path.read_text() for path in sorted(HERE.glob("*.graphql")))
    for word, fields in SHORTHANDS.items():
        text = text.replace(word, fields)
    for node in sorted(set(re.findall(r"(\w+)Connection\b", text))):
        text += f"\ntype {node}Connection {{ nodes: [{node}!]! pageInfo: PageInfo! }}"
    return graphql.build_schema(text)


@cache
def real_schema():
    """Linear's whole schema, where a copy lies beside the checkout."""
    if not REAL_SCHEMA.exists():
        return None
    introspection = json.loads(REAL_SCHEMA.read_text())
    return graphql.build_client_schema(introspection.get("data", introspection), assume_valid=True)


@cache
def checked(query):
    """The parsed document, and what is wrong with it under our schema or under Linear's."""
    try:
        document = graphql.parse(query)
    except GraphQLError as error:
        return None, [error]
    schemas = filter(None, (schema(), real_schema()))
    return document, [error for each in schemas for error in graphql.validate(each, document)]


def complexity(document, operation, variables):
    """A scalar costs 0.1 and an object 1. A connection multiplies by `first`, whatever it holds."""
    fragments = {
        each.name.value: each
        for each in document.definitions
        if isinstance(each, graphql.FragmentDefinitionNode)
    }

    def cost(kind, selections, rows=1):
        total = 0
        for node in selections.selections:
            if not isinstance(node, graphql.FieldNode):
                inline = isinstance(node, graphql.InlineFragmentNode)
                part = node if inline else fragments[node.name.value]
                named = part.type_condition and schema().type_map[part.type_condition.name.value]
                total += cost(named or kind, part.selection_set, rows)
            elif not node.selection_set:
                total += 0.1 * (kind.name != "PageInfo")
            elif field := kind.fields.get(node.name.value):
                inner = get_named_type(field.type)
                if inner.name.endswith("Connection"):
                    total += cost(inner, node.selection_set, _first(node, variables))
                elif inner.name != "PageInfo":
                    total += rows * (1 + cost(inner, node.selection_set))
        return total

    root = schema().get_root_type(operation.operation)
    return math.ceil(round(cost(root, operation.selection_set), 6))


def _first(node, variables):
    given = {each.name.value: each.value for each in node.arguments or ()}
    first = "first" in given and graphql.value_from_ast_untyped(given["first"], variables)
    return first if isinstance(first, int) and first else DEFAULT_PAGE


class Execution:
    """One request. It indexes rows as it goes, so that nested pages stay cheap."""

    def __init__(self, workspace):
        self.workspace = workspace
        self._indexes = {}

    def run(self, document, variables, operation_name):
        return graphql.execute_sync(
            schema(),
            document,
            variable_values=variables,
            operation_name=operation_name,
            field_resolver=self.resolve,
        )

    def resolve(self, parent, info, **arguments):
        name, kind = info.field_name, get_named_type(info.return_type)
        owner = info.parent_type.name
        custom = RESOLVERS.get(f"{owner}.{name}")
        if kind.name.endswith("Connection"):
            if custom:
                return self._page(custom(self.workspace, parent, **arguments), **arguments)
            return self._page(self._rows(owner, name, kind.name[:-10], parent), **arguments)
        if custom:
            return custom(self.workspace, parent, **arguments)
        if parent is None:
            return require(self.workspace, kind.name, arguments["id"])
        if name in parent or is_leaf_type(kind):
            return parent.get(name)
        return self.workspace.tables[kind.name].get(parent.get(f"{name}Id"))

    def _rows(self, owner, name, kind, parent):
        table = self.workspace.tables[kind]
        if parent is None:
            return list(table.values())
        if (listed := parent.get(f"{name[:-1]}Ids")) is not None:
            return [table[each] for each in listed if each in table]
        column = BACK_REFERENCES.get(f"{owner}.{name}", f"{owner[0].lower()}{owner[1:]}Id")
        if (kind, column) not in self._indexes:
            index = self._indexes[kind, column] = defaultdict(list)
            for row in table.values():
                index[row.get(column)].append(row)
        return self._indexes[kind, column][parent["id"]]

    def _page(self, rows, first=None, after=None, includeArchived=False, orderBy=None, **more):
        first = DEFAULT_PAGE if first is None else first
        if not 0 < first <= LARGEST_PAGE:
            raise problem(f"Argument Validation Error: first must be 1 to {LARGEST_PAGE}")

        def place(row):
            return f"{row[orderBy or 'createdAt']}/{row['id']}"

        wanted = (
            row
            for row in rows
            if includeArchived or not row.get("archivedAt")
            if more.get("includeDisabled") or row.get("active", True)
            if not after or place(row) < after
            if self.matches(row, more.get("filter") or {})
        )
        found = sorted(wanted, key=place, reverse=True)
        nodes = found[:first]
        end = place(nodes[-1]) if nodes else None
        return {"nodes": nodes, "pageInfo": {"hasNextPage": len(found) > first, "endCursor": end}}

    def matches(self, value, wanted):
        return all(self._passes(value, name, test) for name, test in wanted.items())

    def _passes(self, value, name, test):
        if name in ("and", "or"):
            return (all if name == "and" else any)(self.matches(value, each) for each in test)
        if name == "null":
            return (value is None) == test
        if value is None:
            return False
        if name in COMPARISONS:
            return COMPARISONS[name](value, test)
        if name in ("some", "every"):
            return (any if name == "some" else all)(self.matches(each, test) for each in value)
        return self.matches(self._follow(value, name), test)

    def _follow(self, record, name):
        if name in record:
            return record[name]
        field = schema().type_map[record["__typename"]].fields[name]
        kind = get_named_type(field.type).name
        if kind.endswith("Connection"):
            return self._rows(record["__typename"], name, kind[:-10], record)
        return self.workspace.tables[kind].get(record.get(f"{name}Id"))


COMPARISONS = {
    "eq": operator.eq,
    "neq": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "in": lambda value, among: value in among,
    "nin": lambda value, among: value not in among,
    "eqIgnoreCase": lambda value, text: value.lower() == text.lower(),
    "containsIgnoreCase": lambda value, text: text.lower() in value.lower(),
}


@resolves("Query.viewer")
def _viewer(workspace, _):
    return workspace.viewer


@resolves("Query.organization")
def _organization(workspace, _):
    return workspace.organization


@resolves("Document.comments")
def _document_comments(workspace, document, **_):
    content = document.get("documentContentId")
    return [
        c for c in workspace.all("Comment") if content and c.get("documentContentId") == content
    ]


@resolves("Mutation.notificationUpdate")
def _notification_update(workspace, _, id, input):
    workspace.edit(require(workspace, "Notification", id), **input)
    return {"success": True}
