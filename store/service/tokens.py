"""Tokens: who each one stands for. The store keeps only their hashes."""

import os

import msgspec

from store.db import settings
from store.db.database import Database
from store.model import actors
from store.model.actors import Caller, Role
from store.model.ids import sha256
from store.model.refusals import BadInput, Forbidden, Unauthenticated
from store.model.shape import Shape, encode

PREFIX = "muster_"
POLICY = "access"


class Grant(Shape, kw_only=True):
    """What the holder of a token is, and may do."""

    name: str
    role: Role
    project: str | None = None
    confined: bool = False
    model: str | None = None

    def caller(self) -> Caller:
        match self.role:
            case "owner":
                actor = actors.OWNER
            case "lead":
                actor = msgspec.structs.replace(actors.LEAD, model=self.model)
            case "worker":
                actor = actors.worker(self.name, self.model)
            case "device":
                # By name, so that a device with a new token still finds its receipts.
                actor = actors.device(self.name.lower(), self.name)
            case "viewer" | "external":
                actor = actors.external(self.name)
        return Caller(actor, self.role, self.project, self.confined)


class Token(Grant, kw_only=True):
    id: str
    created_at: str
    revoked_at: str | None = None


class Policy(Shape):
    workers_admitted: bool = True
    revision: int = 0
    """Grows whenever someone may have lost access, which tells open tails to check theirs."""


def checked_name(name: str, role: Role) -> str:
    """Where the name shows in an issue's history, it may not pass for someone else's."""
    name = name.strip()
    if role in ("owner", "lead", "viewer") and name.lower() in ("owner", "lead", "me"):
        return name
    try:
        return actors.worker(name).label
    except BadInput as refusal:
        raise BadInput(refusal.detail.replace("a worker", "a token")) from None


def new_secret() -> str:
    return PREFIX + os.urandom(32).hex()


def digest(secret: str) -> str:
    """A secret is random, not chosen, so a slow hash would add nothing."""
    return sha256(secret.encode())


def issue(db: Database, grant: Grant, now: str) -> tuple[Token, str]:
    """A new token, and the secret that nobody can read again."""
    secret = new_secret()
    token = Token(**msgspec.structs.asdict(grant), id=os.urandom(4).hex(), created_at=now)
    db.execute("INSERT INTO tokens (hash, data) VALUES (?, ?)", (digest(secret), encode(token)))
    return token, secret


def by_hash(db: Database) -> dict[str, Token]:
    found = db.execute("SELECT hash, data FROM tokens")
    return {hashed: msgspec.json.decode(data, type=Token) for hashed, data in found}


def revoke(db: Database, hashed: str, token: Token, now: str) -> None:
    token.revoked_at = now
    db.execute("UPDATE tokens SET data = ? WHERE hash = ?", (encode(token), hashed))
    revise(db, policy(db))


def policy(db: Database) -> Policy:
    return settings.read(db, POLICY, Policy, Policy())


def revise(db: Database, changed: Policy) -> None:
    settings.write(db, POLICY, msgspec.structs.replace(changed, revision=changed.revision + 1))


def authenticate(db: Database, secret: str) -> Caller:
    data = db.value("SELECT data FROM tokens WHERE hash = ?", (digest(secret),))
    if data is None:
        raise Unauthenticated(
            "this service does not know that token; the owner makes one with `muster token create`"
        )
    token = msgspec.json.decode(data, type=Token)
    if token.revoked_at:
        raise Unauthenticated(
            f"the token `{token.name}` was revoked at {token.revoked_at}; "
            "ask the owner for another",
            "token_revoked",
        )
    caller = token.caller()
    admit(db, caller)
    return caller


def admit(db: Database, caller: Caller) -> None:
    """The workers' switch. It holds for those who open the store without a token, too."""
    if caller.role == "worker" and not policy(db).workers_admitted:
        raise Forbidden(
            "the owner has shut out every worker; `muster token workers on` lets them back in",
            "workers_shut_out",
        )
