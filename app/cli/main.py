"""Runs one command line, and turns whatever ends it into a message and an exit code."""

import os
import sys
from typing import NoReturn

from app.cli import commands, everyday
from app.cli.session import Session
from store.model.refusals import Refusal, Unavailable
lazy from app.cli import group


def main(arguments: list[str] | None = None) -> NoReturn:
    """Exit 0 done, 1 refused, 2 usage, 3 unreachable or damaged, 130 interrupted."""
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    session = Session()
    try:
        code = _run(session, arguments)
    except OSError:
        code = Unavailable.exit_code  # Not even the error could be printed.
    finally:
        session.close()
        _drop_what_cannot_be_written()
    sys.exit(code)


def _run(session: Session, arguments: list[str]) -> int:
    try:
        return _dispatch(session, arguments)
    except Refusal as refusal:
        session.report(refusal)
        return refusal.exit_code
    except KeyboardInterrupt, EOFError:
        advice = session.if_interrupted and f"; {session.if_interrupted}"
        session.report(Refusal(f"interrupted{advice}", "interrupted"))
        return 130
    except BrokenPipeError:
        return 0  # The reader has what it wanted.
    except OSError as error:
        session.report(Unavailable(_in_words(error)))
        return Unavailable.exit_code


def _dispatch(session: Session, arguments: list[str]) -> int:
    command, words = _everyday_command(arguments)
    if not (command and (values := command.match(words))):
        return group.run(session, arguments)
    try:
        session.run(command.run, values)
    except everyday.Misuse as misuse:
        return group.report_misuse(session, command, misuse)
    return 0


def _everyday_command(arguments: list[str]) -> tuple[everyday.Command | None, list[str]]:
    """With its words. `--as` and `--json` mean the same before its name as after."""
    at = 0
    while arguments[at : at + 1] in (["--as"], ["--json"]):
        at += 2 if arguments[at] == "--as" else 1
    name = arguments[at] if at < len(arguments) else ""
    command = commands.find(name, everyday.Command) if name in commands.MODULE_OF else None
    return command, arguments[:at] + arguments[at + 1 :]


def _in_words(error: OSError) -> str:
    if error.filename:
        return f"cannot use {error.filename}: {error.strerror}"
    try:
        os.getcwd()
    except FileNotFoundError:
        return "the folder that you are in has been deleted; change to another"
    return f"cannot read or write: {error.strerror or error}"


def _drop_what_cannot_be_written() -> None:
    """Or Python would fail again, aloud, when it flushed at exit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
