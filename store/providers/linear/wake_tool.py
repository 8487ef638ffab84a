"""`linear_wake`: the settings of following Linear, its deliveries, and confirming its wakes."""

from functools import partial
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta

from store.db import settings
from store.journal.commit import Request
from store.journal.host import Host, HostTool
from store.model.ids import is_uuid
from store.model.records import Project
from store.model.refusals import BadInput, Refusal
from store.model.shape import Json, as_json
from store.model.workflow import DEFAULT_CHAT
from store.providers.linear import account, activity, deliveries, webhooks
from store.providers.linear.activity import Kind, Rules
from store.tools import chats
from store.tools.context import Tx
from store.tools.tool import DIRECTORS, Key, Limit, Name, Opt, Ref, Refs, assign, require
lazy from store.providers.linear import projects

ARGUMENTS = {
    "get": (),
    "set": ("following", "actors", "types", "ownerIds", "ownerEmails", "defaultChat"),
    "route": ("project", "chat"),
    "received": ("wakeId", "chat"),
    "deliveries": ("limit", "cursor"),
}
PROJECT_NAMES = "linear_project_names"
"""Of the projects that were routed by name, for display: the store may not hold them."""


class LinearWake(HostTool, kw_only=True):
    """Follow Linear. `get` or `set` the rules (actors: owner, human or user ids), `route` a Linear
    project (name or UUID) to a chat, confirm a wake as `received`, or list `deliveries`."""

    roles = DIRECTORS

    action: Literal["get", "set", "route", "received", "deliveries"] = "get"
    following: Opt[bool] = UNSET
    actors: Opt[Refs] = UNSET
    types: Opt[list[Kind]] = UNSET
    owner_ids: Opt[Refs] = UNSET
    owner_emails: Opt[Refs] = UNSET
    default_chat: Opt[Name] = UNSET
    project: Opt[Ref] = UNSET
    chat: Opt[Name | None] = UNSET
    wake_id: Opt[Ref] = UNSET
    limit: Opt[Limit] = UNSET
    cursor: Opt[Annotated[str, Meta(pattern="^[0-9]{1,9}$")]] = UNSET
    idempotency_key: Opt[Key] = UNSET

    def perform(self, host: Host) -> Any:
        given = self.given()
        del given["action"]
        if stray := given.keys() - {*ARGUMENTS[self.action], "idempotencyKey"}:
            takers = " or ".join(name for name, takes in ARGUMENTS.items() if min(stray) in takes)
            raise BadInput(f"`{min(stray)}` goes with the action {takers}, not {self.action}")
        if self.action == "received":
            require(self, "confirming", "wakeId")
            return host.tracker.call(host.caller, "confirm_wake", given)
        if self.action in ("set", "route"):
            key = given.pop("idempotencyKey", None)
            rule = self._set if self.action == "set" else partial(self._route, *self._project(host))
            return host.tracker.write(host.caller, Request("linear_wake", given, key), rule).result
        with host.tracker.reading(host.caller) as tx:
            if self.action == "get":
                return overview(tx)
            return deliveries.history(tx, self.limit or 50, int(self.cursor or 0))

    def _set(self, tx: Tx) -> Json:
        rules = activity.saved_rules(tx.db)
        assign(rules, self, "following", "actors", "types", "owner_ids", "owner_emails")
        rules = _checked(rules)
        hook = webhooks.endpoint(tx.db)
        if self.following and not (hook.url and hook.secret):
            raise Refusal(
                "following needs the webhook's address and secret; the owner sets them with "
                "`muster linear webhook URL`",
                "webhook_not_configured",
            )
        settings.write(tx.db, activity.SETTING, rules)
        if self.default_chat:
            settings.write(tx.db, chats.LINEAR_CHAT, self.default_chat)
            chats.Chats(tx).attend(self.default_chat)
        if not rules.following:
            deliveries.drop_backlog(tx)
        return overview(tx)

    def _project(self, host: Host) -> tuple[str, str | None]:
        """Its UUID, and its name if that is what was given."""
        require(self, "a route", "project", "chat")
        typed = str(self.project).strip()
        if is_uuid(typed):
            return typed.lower(), None
        found = projects.named(host.tracker, typed)
        return found["id"], found["name"]

    def _route(self, project_id: str, name: str | None, tx: Tx) -> Json:
        if name:
            settings.write(tx.db, PROJECT_NAMES, _project_names(tx) | {project_id: name})
        chats.route(tx, project_id, self.chat if self.chat not in (UNSET, DEFAULT_CHAT) else None)
        return overview(tx)


def overview(tx: Tx) -> Json:
    rules = activity.saved_rules(tx.db)
    known, hook, me = chats.Chats(tx), webhooks.endpoint(tx.db), account.connected(tx.db)
    return as_json(rules) | {
        "defaultChat": known.linear_chat,
        "routes": [
            {"projectId": project_id, "project": _name_of(tx, project_id), **known.view(chat)}
            for project_id, chat in known.routes.items()
        ],
        "chats": [known.view(chat) for chat in known.in_use],
        "webhook": {"url": hook.url, "hasSecret": bool(hook.secret)},
        "account": me and {"id": me.user_id, "name": me.name, "workspace": me.workspace},
        "pending": sum(len(wake.events) for wake in deliveries.backlog(tx)),
        "warnings": _warnings(rules),
    }


def _name_of(tx: Tx, project_id: str) -> str | None:
    project = tx.get(Project, project_id)
    return project.name if project else _project_names(tx).get(project_id)


def _project_names(tx: Tx) -> dict[str, str]:
    return settings.read(tx.db, PROJECT_NAMES, dict[str, str], {})


def _checked(rules: Rules) -> Rules:
    def tidy(values: list[str]) -> list[str]:
        return list(dict.fromkeys(value.strip().lower() for value in values))

    actors, ids, emails = map(tidy, (rules.actors, rules.owner_ids, rules.owner_emails))
    if odd := [each for each in actors if each not in ("owner", "human") and not is_uuid(each)]:
        raise Refusal(f"no actor `{odd[0]}`; use `owner`, `human` or a Linear user's UUID")
    if odd := [each for each in ids if not is_uuid(each)]:
        raise Refusal(f"`{odd[0]}` is not a Linear user's UUID; an address goes in `ownerEmails`")
    if odd := [each for each in emails if "@" not in each]:
        raise Refusal(f"`{odd[0]}` is not an email address; a name cannot identify the owner")
    types = list(dict.fromkeys(rules.types))
    return msgspec.structs.replace(
        rules, actors=actors, types=types, owner_ids=ids, owner_emails=emails
    )


def _warnings(rules: Rules) -> list[str]:
    if "owner" in rules.actors and not (rules.owner_ids or rules.owner_emails):
        return ["no owner is named yet, so the actor `owner` matches nobody; give their address"]
    return []
