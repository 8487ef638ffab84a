"""The files in which coding agents list their MCP servers, and Muster's entry in them."""

import json
import os
import shutil
import sys
import tomllib
from collections.abc import MutableMapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from store.files import Draft
from store.model.refusals import BadInput
from store.model.shape import Json
lazy from syncclient.connection import Endpoint

NAME = "muster"
MOST_BYTES = 64 * 1024 * 1024

SETTINGS = ("MUSTER_URL", "MUSTER_CA_FILE", "MUSTER_ALLOW_CLEARTEXT", "MUSTER_HOME")
"""Written out, since an agent may start its servers without your shell's variables."""
SECRETS = ("MUSTER_TOKEN", "MUSTER_DATABASE_URL")
"""Only named, since the file may be committed."""

_IN_A_PROJECT = {"claude": ".mcp.json", "codex": ".codex/config.toml", "cursor": ".cursor/mcp.json"}
_REFERENCE = {"claude": "${{{}}}", "cursor": "${{env:{}}}"}


def place(agent: str, project: Path | None) -> Path:
    if project:
        return project / _IN_A_PROJECT[agent]
    if agent == "claude":
        return Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json"
    if agent == "codex" and (folder := os.environ.get("CODEX_HOME")):
        return Path(folder) / "config.toml"
    return Path.home() / _IN_A_PROJECT[agent]


def entry(agent: str, arguments: list[str], *, portable: bool) -> Json:
    """A `portable` entry names no path to the command, if it can be found without one."""
    found = shutil.which(NAME)
    command = NAME if found and portable else found or os.path.abspath(sys.argv[0])
    made: Json = {"command": command, "args": arguments}
    env = {name: os.environ[name] for name in SETTINGS if os.environ.get(name)}
    for name in env.keys() & {"MUSTER_HOME", "MUSTER_CA_FILE"}:
        env[name] = os.path.abspath(os.path.expanduser(env[name]))
    secrets = [name for name in SECRETS if os.environ.get(name)]
    if "MUSTER_URL" in env:
        Endpoint(env["MUSTER_URL"], "", allow_cleartext="MUSTER_ALLOW_CLEARTEXT" in env).check()
        secrets = ["MUSTER_TOKEN"]
    if agent != "codex":
        env |= {name: _REFERENCE[agent].format(name) for name in secrets}
    elif secrets:
        made["env_vars"] = secrets
    return made | ({"env": env} if env else {})


def alone(agent: str, wanted: Json) -> str:
    """A file that holds only the entry."""
    return _rewritten(agent, b"", wanted) or ""


def install(agent: str, path: Path, wanted: Json, *, dry_run: bool) -> bool:
    """Whether the file needed changing."""
    path = path.resolve()  # A link, as into a repository of dotfiles, stays a link.
    exists = path.exists()
    if exists and path.stat().st_size > MOST_BYTES:
        raise BadInput(f"{path} is over {MOST_BYTES >> 20} MiB, which no agent's settings are")
    try:
        text = _rewritten(agent, path.read_bytes() if exists else b"", wanted)
        data = None if text is None else text.encode(errors="backslashreplace")
    except (ValueError, TOMLKitError, RecursionError) as error:
        form = "TOML in UTF-8" if agent == "codex" else "JSON without comments"
        raise BadInput(
            f"cannot read {path} as {form} ({error}), so it was left alone; "
            f"mend it, or add this yourself:\n{alone(agent, wanted)}".rstrip()
        ) from None
    if data is not None and not dry_run:
        path.parent.mkdir(parents=True, exist_ok=True)
        with Draft(path.parent, 0o600 if exists or path.parent == Path.home() else 0o666) as draft:
            draft.file.write(data)
            if exists:
                shutil.copymode(path, draft.path)
            draft.publish(path)
    return data is not None


def _rewritten(agent: str, data: bytes, wanted: Json) -> str | None:
    """None if the entry is there already."""
    text = (
        _as_toml(data.decode("utf-8-sig"), wanted) if agent == "codex" else _as_json(data, wanted)
    )
    if text is None or b"\r\n" not in data:
        return text
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def _as_json(data: bytes, wanted: Json) -> str | None:
    settings = json.loads(data if data.strip() else b"{}")
    if not _merge(_table(settings, "mcpServers"), wanted):
        return None
    return json.dumps(settings, indent=_indent_of(data), ensure_ascii=False) + "\n"


def _as_toml(text: str, wanted: Json) -> str | None:
    meant = tomllib.loads(text)
    if not _merge(_table(meant, "mcp_servers"), wanted):
        return None
    # Adding to the end touches nothing, but cannot change an entry or add to an inline table.
    appended = f"{text.rstrip()}\n\n{tomlkit.dumps({'mcp_servers': {NAME: wanted}})}".lstrip()
    edited = tomlkit.parse(text)
    _merge(_table(edited, "mcp_servers"), wanted)
    for candidate in (appended, tomlkit.dumps(edited)):
        # Among dotted keys, tomlkit can put a new table where it swallows the keys after it.
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(candidate) == meant:
                return candidate
    raise ValueError("the entry cannot be changed without moving other settings")


def _merge(servers: MutableMapping[str, Any], wanted: Json) -> bool:
    """What the user added to Muster's own entry, such as a timeout, is kept too."""
    held = servers.get(NAME)
    if not isinstance(held, MutableMapping) or "url" in held:
        servers[NAME] = wanted
        return True
    merged = wanted | ({"env": {**_table(held, "env"), **wanted["env"]}} if "env" in wanted else {})
    if "env_vars" in wanted:
        merged["env_vars"] = list(dict.fromkeys([*held.get("env_vars", ()), *wanted["env_vars"]]))
    changes = {name: value for name, value in merged.items() if held.get(name) != value}
    held.update(changes)
    return bool(changes)


def _table(parent: object, name: str) -> MutableMapping[str, Any]:
    if not isinstance(parent, MutableMapping):
        raise ValueError("it does not hold an object")
    if parent.get(name) is None:
        parent[name] = {}
    if not isinstance(child := parent[name], MutableMapping):
        raise ValueError(f"`{name}` does not map names to values")
    return child


def _indent_of(data: bytes) -> str:
    """That of its first nested line, so that a diff of the file shows only the entry."""
    second = (data.lstrip().splitlines()[1:] or [b""])[0]
    return second[: len(second) - len(second.lstrip(b" \t"))].decode() or "  "
