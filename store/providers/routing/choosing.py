"""Setting a repository up, and the owner's choice of backends. Nothing is moved or deleted."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import UNSET
from msgspec.structs import replace

from store.db import settings
from store.db.database import Database
from store.journal.commit import Journal, Request
from store.journal.host import Host, HostTool
from store.model import times
from store.model.actors import Caller, Role
from store.model.ids import sha256
from store.model.refusals import Forbidden, Refusal
from store.model.shape import Json, as_json, canonical
from store.providers import conventions, registry, whereabouts
from store.providers.conventions import Convention, GitHubScope, LinearScope
from store.providers.registry import Registered
from store.providers.routing import places, targets
from store.providers.routing.places import Backend
from store.tools.projects import SaveProject
from store.tools.tool import WRITERS, Name, Opt, Ref, forbid, one_line
lazy from store.providers.markdown.backend import mark_scope

_OWNER: frozenset[Role] = frozenset(("owner",))


class GetBackends(HostTool, kw_only=True):
    """Say which backend holds the issues here and in each registered project, and why."""

    roles = WRITERS
    offered_to = frozenset(("lead",))

    def perform(self, host: Host) -> Json:
        db = host.tracker.db
        with db.reading():
            default = places.default_backend(db)
        here = as_json(whereabouts.of_folder(db, host.cwd)) if host.cwd else None
        projects = [as_json(project) for project in whereabouts.of_projects(db)]
        return {"default": default, "here": here, "projects": projects}


class _Choice(HostTool, kw_only=True):
    offered_to = frozenset()

    directory: Opt[Ref] = UNSET
    github_repo: Opt[Ref] = UNSET
    linear_team: Opt[Ref] = UNSET
    linear_project: Opt[Ref] = UNSET
    linear_label: Opt[Ref] = UNSET

    def convention(self, backend: Backend, root: Path, saved: Convention | None) -> Convention:
        """The other backends' targets stay in the file, so that switching back needs none."""
        self.forbid_targets(f"with the backend {backend}", but=backend)
        chosen = replace(saved, backend=backend) if saved else Convention(backend=backend)
        chosen.directory = self.directory or chosen.directory
        if backend == "github":
            known = chosen.github.repo if chosen.github else None
            chosen.github = GitHubScope(self.github_repo or known or targets.github_origin(root))
        if backend == "linear":
            scope = chosen.linear or LinearScope("")
            chosen.linear = LinearScope(
                self.linear_team or scope.team,
                self.linear_project or scope.project,
                self.linear_label or scope.label,
            )
        targets.check(places.said_by(root, chosen, None))
        return chosen

    def forbid_targets(self, why: str, but: str = "") -> None:
        forbid(self, why, *(name for name, backend in targets.OF.items() if backend != but))


class InitRepository(_Choice, kw_only=True):
    """Register the caller's repository, and save its convention if it has none."""

    roles = WRITERS

    name: Opt[Name] = UNSET
    backend: Opt[Backend] = UNSET

    def perform(self, host: Host) -> Json:
        if host.cwd is None or host.caller.confined:
            raise Forbidden("run `muster init` in the repository, on the store's own machine")
        found = conventions.find(host.cwd)
        root = found.root if found else conventions.repository(host.cwd)
        if found and found.convention.backend == "builtin" and not self.name:
            self.name = _project_of_clone(host.tracker.db, root)
        with host.tracker.writing() as journal:
            project = self._project(journal.db, root)
            chosen = self._chosen(journal.db, project, root, found.convention if found else None)
            _register(journal, host.caller, project, chosen)
            if not found:
                _save(host, root, chosen)
        here = whereabouts.of_folder(host.tracker.db, root)
        return as_json(here) | {"file": str(root / conventions.FILE), "isNew": not found}

    def _project(self, db: Database, root: Path) -> Registered:
        held = next((each for each in registry.every(db) if root in each.roots), None)
        if held and self.name and registry.get(db, self.name) != held:
            raise Refusal(f"{root} is already registered as {held.name}; leave the name out")
        name = one_line("name", self.name or root.name or "root")
        project = held or registry.get(db, name) or Registered(name=name)
        # A repository that has moved leaves a path behind.
        others = [each for each in project.roots if each != root and each.exists()]
        if others and not held and not self.name:
            raise Refusal(
                f"{others[0]} is already registered as {name}; give this one another `name`, "
                "or that same name to share its issues"
            )
        return replace(project, repositories=[str(each) for each in (*others, root)])

    def _chosen(
        self, db: Database, project: Registered, root: Path, saved: Convention | None
    ) -> Convention:
        sibling = next(filter(None, map(conventions.read, project.roots)), None)
        if not (standing := saved or sibling):
            return self.convention(self.backend or places.default_backend(db), root, None)
        place = places.said_by(root, standing, None)
        wanted = self.convention(self.backend or place.backend, root, standing)
        if wanted != replace(standing, backend=place.backend):
            raise Refusal(
                f"{project.name} already keeps its issues in {place}; "
                "the owner changes that with `muster backend set`"
            )
        return standing


def _project_of_clone(db: Database, root: Path) -> Opt[str]:
    """Agents in two clones of one repository must draw from one queue."""
    with db.reading():
        every = registry.every(db)
    if any(root in project.roots for project in every):
        return UNSET
    others = ((project, other) for project in every for other in project.roots if other.exists())
    return next((p.name for p, other in others if targets.are_clones(root, other)), UNSET)


class SetBackend(_Choice, kw_only=True):
    """Preview a change of one project's backend, or with no `project` of the default.

    Nothing changes until the call is repeated with the preview's `confirm`.
    """

    roles = _OWNER

    backend: Backend
    project: Opt[Ref] = UNSET
    confirm: Opt[Ref] = UNSET

    def perform(self, host: Host) -> Json:
        with host.tracker.writing() as journal:
            if self.project:
                return self._of_project(host, journal, registry.named(journal.db, self.project))
            return self._of_default(journal.db)

    def _of_default(self, db: Database) -> Json:
        self.forbid_targets("without `project`")
        effects = ["`muster init` picks it for new projects. No existing project changes."]
        if "linear" in (self.backend, before := places.default_backend(db)):
            where = "Linear" if self.backend == "linear" else "the built-in tracker"
            effects.append(f"Calls from outside any project go to {where}.")
        preview = self._preview(db, {"from": before, "to": self.backend, "effects": effects}, None)
        if preview["applied"]:
            settings.write(db, places.DEFAULT_SETTING, self.backend)
        return preview

    def _of_project(self, host: Host, journal: Journal, project: Registered) -> Json:
        saved = {root: conventions.read(root) for root in project.roots}
        chosen = {root: self.convention(self.backend, root, old) for root, old in saved.items()}
        before = _in_words(project, saved)
        effects = [
            f"The issues in {before} stay there: none is copied or deleted, and switching back "
            "shows them again.",
            *(f"{root / conventions.FILE} is rewritten." for root in chosen),
        ]
        change = {"project": project.name, "from": before, "to": _in_words(project, chosen)}
        files = [conventions.read_bytes(root) for root in saved]
        preview = self._preview(journal.db, change | {"effects": effects}, (project, files))
        if preview["applied"]:
            for convention in chosen.values():
                project = _register(journal, host.caller, project, convention)
            for root, convention in chosen.items():
                _save(host, root, convention)
        return preview

    def _preview(self, db: Database, change: Json, state: object) -> Json:
        """The token covers what was shown, and all that it was worked out from."""
        if self.backend == "linear" and (problem := whereabouts.lacking(db, "linear")):
            raise Refusal(problem, "linear_not_connected")
        token = sha256(canonical((change, state)))[:16]
        if self.confirm and self.confirm != token:
            raise Refusal(
                "that confirmation is for another change, or things have changed since its "
                "preview; preview it again",
                "precondition_failed",
            )
        return change | {"confirm": token, "applied": bool(self.confirm)}


class ForgetProject(HostTool, kw_only=True):
    """Take a project off the register. Its issues and its convention stay where they are."""

    roles = _OWNER
    offered_to = frozenset()

    project: Ref

    def perform(self, host: Host) -> Json:
        with host.tracker.db.writing():
            project = registry.named(host.tracker.db, self.project)
            registry.remove(host.tracker.db, project.name)
        return as_json(project)


def _register(
    journal: Journal, caller: Caller, project: Registered, convention: Convention
) -> Registered:
    """A built-in project is bound to the tracker project of its name, made here if need be."""
    if convention.backend == "builtin" and not project.tracker_project_id:
        rows = journal.db.execute("SELECT id FROM projects WHERE name = ?", (project.name.lower(),))
        ids = [project_id for (project_id,) in rows]
        if len(ids) > 1:
            raise Refusal(f"several tracker projects are called {project.name}; rename one")
        if not ids:
            save = SaveProject(name=project.name)
            ids = [journal.apply(caller, Request("save_project", save.given()), save.run)["id"]]
        project = replace(project, tracker_project_id=ids[0])
    registry.save(journal.db, project)
    return project


def _save(host: Host, root: Path, convention: Convention) -> None:
    convention.decided_by = "owner" if host.caller.role == "owner" else "discovery"
    convention.decided_at = times.now(host.tracker.clock)
    conventions.write(root, convention)
    if convention.backend == "markdown":
        mark_scope(root)


def _in_words(project: Registered, by_root: Mapping[Path, Convention | None]) -> str:
    said = (str(places.said_by(root, each, project)) for root, each in by_root.items() if each)
    return " and ".join(dict.fromkeys(said)) or "no tracker"
