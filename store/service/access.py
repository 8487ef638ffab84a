"""The owner's tools for letting others in. None is journalled, so no receipt holds a secret."""

from msgspec import UNSET

from store.model.actors import Role
from store.model.records import Project
from store.model.refusals import unknown
from store.model.shape import Json, as_json
from store.providers import registry
from store.service import pairing, tokens
from store.service.tokens import Grant, Token
from store.tools import lookup
from store.tools.context import Tx
from store.tools.tool import Name, Opt, Ref, Tool, forbid, require


class _Access(Tool, kw_only=True):
    roles = frozenset({"owner"})
    offered_to = frozenset()

    @property
    def needs_lock(self) -> bool:
        return True


class _Granting(_Access, kw_only=True):
    project: Opt[Ref] = UNSET
    confined: Opt[bool] = UNSET
    model: Opt[Name] = UNSET

    def grant(self, tx: Tx, name: str, role: Role) -> Grant:
        if role not in ("worker", "lead"):
            forbid(self, f"with the role {role}", "model")
        if role not in ("worker", "external"):
            forbid(self, f"with the role {role}", "project", "confined")
        if self.confined:
            require(self, "holding a token to one project", "project")
        return Grant(
            name=name and tokens.checked_name(name, role),
            role=role,
            project=_project(tx, self.project) if self.project else None,
            confined=bool(self.confined),
            model=self.model or None,
        )


def _project(tx: Tx, reference: str) -> str:
    """A registered project whose issues are elsewhere has a name, and no record here."""
    if registered := registry.get(tx.db, reference):
        return registered.tracker_project_id or registered.name
    return lookup.project(tx, reference).id


class CreateToken(_Granting, kw_only=True):
    """Make a token. Its secret is in this result and nowhere else."""

    name: Name
    role: Role

    def run(self, tx: Tx) -> Json:
        token, secret = tokens.issue(tx.db, self.grant(tx, self.name, self.role), tx.now)
        return {"token": secret, **_view(tx, token)}


class CreatePairingCode(_Granting, kw_only=True):
    """Make a short-lived code that another machine trades, once, for a token."""

    name: Opt[Name] = UNSET
    role: Role = "owner"

    def run(self, tx: Tx) -> Json:
        code, expires_at = pairing.offer(tx.db, self.grant(tx, self.name or "", self.role), tx.now)
        return {"code": code, "role": self.role, "expiresAt": expires_at}


class ListTokens(_Access, kw_only=True):
    """List tokens, oldest first, without their secrets."""

    include_revoked: bool = False

    @property
    def needs_lock(self) -> bool:
        return False

    def run(self, tx: Tx) -> Json:
        found = sorted(tokens.by_hash(tx.db).values(), key=lambda t: (t.created_at, t.name))
        return {
            "tokens": [_view(tx, t) for t in found if self.include_revoked or not t.revoked_at],
            "workersAdmitted": tokens.policy(tx.db).workers_admitted,
        }


class RevokeToken(_Access, kw_only=True):
    """Revoke the token with this id, or every token with this name. Their open tails end."""

    id: Name

    def run(self, tx: Tx) -> Json:
        live = {hashed: t for hashed, t in tokens.by_hash(tx.db).items() if not t.revoked_at}
        wanted = self.id.strip().lower()
        chosen = {
            hashed: token
            for hashed, token in live.items()
            # Someone who finds a leaked secret need not work out whose it is.
            if wanted in (token.id, token.name.lower()) or hashed == tokens.digest(wanted)
        }
        if not chosen:
            shown = f"{tokens.PREFIX}…" if wanted.startswith(tokens.PREFIX) else self.id
            names = (token.name for token in live.values())
            raise unknown("live token", shown, names, "`muster token list` names them")
        for hashed, token in chosen.items():
            tokens.revoke(tx.db, hashed, token, tx.now)
            if token.role == "owner":
                pairing.withdraw_all(tx.db)  # It may have left itself a way back in.
        return {"revoked": [_view(tx, token) for token in chosen.values()]}


class SetWorkerAccess(_Access, kw_only=True):
    """Shut out every worker at once, with or without a token, or let them back in."""

    admitted: bool

    def run(self, tx: Tx) -> Json:
        policy = tokens.policy(tx.db)
        policy.workers_admitted = self.admitted
        tokens.revise(tx.db, policy)
        return {"workersAdmitted": self.admitted}


def _view(tx: Tx, token: Token) -> Json:
    project = tx.get(Project, token.project) if token.project else None
    named = {"project": project.name, "projectId": project.id} if project else {}
    if token.project and not project:
        named = {"project": token.project}
    return as_json(token) | named
