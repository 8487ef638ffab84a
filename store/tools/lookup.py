"""Turns what a caller wrote (a UUID, a key, a name) into a record, or says what would work."""

from collections.abc import Callable, Iterable

from msgspec import UnsetType

from store.model.ids import is_uuid
from store.model.records import (
    Document,
    Issue,
    IssueStatus,
    Label,
    Milestone,
    Project,
    ProjectStatus,
    Record,
    Team,
    User,
)
from store.model.refusals import Refusal, unknown
from store.tools.context import Tx
from store.tools.defaults import LOCAL_TEAM


def by_id[R: Record](tx: Tx, kind: type[R], record_id: str) -> R:
    if record := tx.get(kind, record_id.lower()):
        return record
    raise unknown(kind.model.replace("_", " "), record_id, hint="give its UUID")


def issue(tx: Tx, reference: str) -> Issue:
    wanted = reference.strip().lower()
    found = tx.get(Issue, wanted) if is_uuid(wanted) else tx.first(Issue, "key = ?", wanted)
    if found:
        return found
    raise unknown("issue", reference, hint="give its key or UUID; search_issues finds one by words")


def project(tx: Tx, reference: str) -> Project:
    wanted = reference.strip().lower()
    if is_uuid(wanted) and (found := tx.get(Project, wanted)):
        return found
    named = tx.find(Project, "name = ? OR slug = ? OR key = ?", wanted, wanted, wanted)
    names = lambda: [each.name for each in tx.find(Project)]  # noqa: E731
    return _only("project", reference, named, names, "save_project creates one")


def project_or_own(tx: Tx, reference: str | UnsetType) -> Project | None:
    """The project named, or else the one that the calling worker was given."""
    chosen = reference or tx.caller.project
    return project(tx, chosen) if chosen else None


def team(tx: Tx, reference: str) -> Team:
    teams = tx.find(Team)
    named = _matching(reference, teams, lambda each: (each.id, each.key, each.name))
    return _only("team", reference, named, lambda: [each.key for each in teams])


def default_team(tx: Tx, within: Project | None = None) -> Team:
    """The project's one team, or else the store's own: an import never forces a choice."""
    if within and len(within.team_ids) == 1 and (only := tx.get(Team, within.team_ids[0])):
        return only
    return min(tx.find(Team), key=lambda each: (each.key != LOCAL_TEAM, each.key))


def user(tx: Tx, reference: str) -> User:
    wanted = reference.strip().lower()
    if wanted == "me":
        return tx.get(User, tx.as_user().id) or tx.as_user()
    if is_uuid(wanted) and (found := tx.get(User, wanted)):
        return found
    named = tx.find(User, "name = ?", wanted) or _matching(
        wanted, tx.find(User), lambda each: (each.display_name, each.email)
    )
    # Nobody outside can take a colleague's assignments by choosing the same name.
    trusted = [each for each in named if not each.is_untrusted]
    names = lambda: [each.name for each in tx.find(User)]  # noqa: E731
    hint = "use `me`, or a name from list_users; a worker is listed from its first write"
    return _only("user", reference, trusted or named, names, hint)


def assignable_user(tx: Tx, reference: str) -> User:
    return tx.me() if reference.strip().lower() == "me" else user(tx, reference)


def statuses[S: (IssueStatus, ProjectStatus)](tx: Tx, kind: type[S]) -> list[S]:
    return sorted(tx.find(kind), key=lambda each: (each.position, each.name))


def status[S: (IssueStatus, ProjectStatus)](tx: Tx, kind: type[S], reference: str) -> S:
    """By UUID or name, or else the first of that category."""
    if is_uuid(reference) and (found := tx.get(kind, reference.lower())):
        return found
    every = statuses(tx, kind)
    spaced = reference.replace("_", " ")
    for candidates in (
        _matching(reference, every, lambda each: (each.name,)),
        _matching(spaced, every, lambda each: (each.name,)),
        _matching(reference, every, lambda each: (each.type,)),
    ):
        if candidates:
            return candidates[0]
    names = [each.name for each in every]
    raise unknown("status", reference, names, f"use one of {', '.join(names)}")


def label(tx: Tx, reference: str) -> Label:
    if is_uuid(reference) and (found := tx.get(Label, reference.lower())):
        return found
    alike = tx.find(Label, "name = ?", reference.lower())
    if exact := [each for each in alike if each.name == reference]:
        return exact[0]
    names = (each.name for each in tx.find(Label))
    raise unknown("label", reference, names, "create_issue_label adds one")


def milestone(tx: Tx, owner: Project, reference: str) -> Milestone:
    every = tx.find(Milestone, "home = ?", owner.id)
    named = _matching(reference, every, lambda each: (each.id, each.name))
    hint = f"save_milestone adds one to {owner.name}"
    return _only("milestone", reference, named, lambda: [each.name for each in every], hint)


def document(tx: Tx, reference: str) -> Document:
    named = tx.find(Document, "id = ? OR slug = ?", reference.lower(), reference.lower())
    return _only("document", reference, named, list, "list_documents gives ids and slugs")


def _matching[R: Record](
    reference: str, among: list[R], names: Callable[[R], Iterable[str | None]]
) -> list[R]:
    wanted = reference.strip().lower()
    return [each for each in among if any(n and n.lower() == wanted for n in names(each))]


def _only[R: Record](
    kind: str, reference: str, found: list[R], choices: Callable[[], list[str]], hint: str = ""
) -> R:
    if not found:
        every = choices()
        raise unknown(kind, reference, every, hint or f"use one of {', '.join(every)}")
    if len(found) > 1:
        ids = ", ".join(sorted(each.id for each in found))
        raise Refusal(f"`{reference}` names more than one {kind}; use a UUID: {ids}")
    return found[0]
