"""What the import asks of Linear. The mirror's re-reads use the same selections.

A nested page costs its full size whatever it holds. So an issue brings small first pages, and
the few that overflow are followed up many to a request.
"""

from typing import NamedTuple

from store.model.shape import Json
from store.providers.linear.client import PAGE_INFO

_DATED = "id createdAt updatedAt archivedAt"
_BOT = "botActor { id type name userDisplayName }"
_OUTSIDER = "{ id name displayName email updatedAt }"
_RELATION = "id type issue { id identifier } relatedIssue { id identifier }"

FIELDS = {
    "Team": f"{_DATED} name key",
    "User": f"{_DATED} name displayName email",
    "WorkflowState": f"{_DATED} name type position team {{ id }}",
    "IssueLabel": f"{_DATED} name description color isGroup parent {{ id }} team {{ id }}",
    "Cycle": f"{_DATED} number name startsAt endsAt completedAt team {{ id }}",
    "Project": f"""{_DATED} url name description content slugId priority startDate targetDate icon
        color status {{ name type }} lead {{ id }} creator {{ id }}""",
    "ProjectMilestone": f"{_DATED} name description targetDate sortOrder project {{ id }}",
    "ProjectUpdate": f"{_DATED} url body health user {{ id }} project {{ id }}",
    "Document": f"""{_DATED} url title content slugId sortOrder icon color documentContentId
        creator {{ id }} project {{ id }} issue {{ id }}""",
    "Issue": f"""{_DATED} url identifier previousIdentifiers title description priority estimate
        dueDate startedAt completedAt canceledAt trashed labelIds {_BOT}
        team {{ id }} state {{ id }} project {{ id }} projectMilestone {{ id }} cycle {{ id }}
        parent {{ id identifier }} assignee {{ id }} delegate {{ id }} creator {{ id }}
        externalUserCreator {_OUTSIDER}""",
    "Comment": f"""{_DATED} url body quotedText editedAt parentId issueId projectId projectUpdateId
        documentContentId user {{ id }} {_BOT} externalUser {_OUTSIDER}""",
}

_HISTORY = f"""id createdAt actorId {_BOT} fromStateId toStateId fromAssigneeId toAssigneeId
    fromPriority toPriority fromTitle toTitle fromParentId toParentId fromProjectId toProjectId
    fromCycleId toCycleId addedLabelIds removedLabelIds updatedDescription
    relationChanges {{ identifier type }}"""


class Nested(NamedTuple):
    """A connection under a record."""

    name: str
    fields: str
    first: int
    """How many come with the record."""
    later: int
    """How many come in each later page."""

    def page(self, size: int, after: str = "") -> str:
        archived = "" if self.name == "stateHistory" else "includeArchived: true"
        return (
            f"{self.name}(first: {size} {after} {archived}) "
            f"{{ nodes {{ {self.fields} }} {PAGE_INFO} }}"
        )


LINKS = (
    Nested("relations", _RELATION, 3, 25),
    Nested("inverseRelations", _RELATION, 3, 25),
    Nested("attachments", f"{_DATED} url title", 4, 50),
)
PAST = (
    Nested("history", _HISTORY, 10, 30),
    Nested("stateHistory", "id stateId startedAt endedAt", 8, 100),
)
COMMENTS = Nested("comments", FIELDS["Comment"], 10, 30)
MILESTONES = Nested("projectMilestones", FIELDS["ProjectMilestone"], 25, 100)
TEAMS = Nested("teams", FIELDS["Team"], 10, 50)
OF_PROJECT = (
    MILESTONES,
    COMMENTS,
    Nested("projectUpdates", FIELDS["ProjectUpdate"], 25, 50),
    Nested("externalLinks", "url label", 25, 100),
)
CYCLES = Nested("cycles", FIELDS["Cycle"], 100, 250)

ISSUES_PER_PAGE = 70
FOLLOW_UPS_PER_REQUEST = 40

_IN_PROJECT = "project: {id: {eq: $project}}"
SCOPES = {
    "User": ("users", "includeDisabled: true"),
    "WorkflowState": ("workflowStates", ""),
    "IssueLabel": ("issueLabels", ""),
    "Issue": ("issues", f"filter: {{{_IN_PROJECT}}}"),
    "Document": ("documents", f"filter: {{or: [{{{_IN_PROJECT}}}, {{issue: {{{_IN_PROJECT}}}}}]}}"),
    "Comment": (
        "comments",
        f"filter: {{or: [{{issue: {{{_IN_PROJECT}}}}}, {{projectUpdate: {{{_IN_PROJECT}}}}}]}}",
    ),
}
"""Kind → the root connection that lists it, and the arguments that narrow it."""

PROJECTS = f"""query($first: Int, $after: String) {{
  projects(first: $first, after: $after) {{
    nodes {{ id name slugId status {{ name }} teams(first: 5) {{ nodes {{ key }} }} }} {PAGE_INFO}
  }}
}}"""


def root_of(kind: str) -> str:
    return kind[0].lower() + kind[1:]


def dated_since(bounds: dict[str, str]) -> list[Json]:
    """A listing's lower bounds, by column, as tests in Linear's filters."""
    return [{column.replace("_at", "At"): {"gte": bound}} for column, bound in bounds.items()]


def listing(kind: str, nested: tuple[Nested, ...]) -> str:
    """Ordered by creation, Linear's default: an edit during the scan moves nothing."""
    root, scope = SCOPES[kind]
    project = "$project: ID" if "$project" in scope else ""
    return f"""query({project} $first: Int $after: String) {{
      {root}({scope} first: $first after: $after includeArchived: true) {{
        nodes {{ {_selection(kind, nested)} }} {PAGE_INFO}
      }}
    }}"""


def one(kind: str, nested: tuple[Nested, ...]) -> str:
    return f"query($id: String!) {{ {root_of(kind)}(id: $id) {{ {_selection(kind, nested)} }} }}"


def follow_up(kind: str, nested: Nested, count: int) -> str:
    """The next page under each of `count` records, as `r0`, `r1` and so on."""
    variables = " ".join(f"$id{n}: String! $after{n}: String" for n in range(count))
    reads = (
        f"r{n}: {root_of(kind)}(id: $id{n}) {{ {nested.page(nested.later, f'after: $after{n}')} }}"
        for n in range(count)
    )
    return f"query({variables}) {{ {' '.join(reads)} }}"


def _selection(kind: str, nested: tuple[Nested, ...]) -> str:
    return " ".join([FIELDS[kind], *(each.page(each.first) for each in nested)])
