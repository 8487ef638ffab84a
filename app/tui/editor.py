"""Hands text to the user's own editor."""

import os
import shlex
import subprocess
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from textual.app import App

from store.model.refusals import Refusal


def edited_outside(app: App[Any], text: str) -> str:
    command = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with TemporaryDirectory(prefix="muster-") as folder:
        path = Path(folder, "draft.md")
        path.write_text(text, "utf-8")
        # Through the shell, as git does: the variable may hold arguments, as in `code --wait`.
        with nullcontext() if app.is_headless else app.suspend():
            status = subprocess.call(f"{command} {shlex.quote(str(path))}", shell=True)
        if status or not path.exists():
            fault = "was not found; set $EDITOR" if status == 127 else "did not save"
            raise Refusal(f"`{command}` {fault}. Your draft is as it was")
        return path.read_text("utf-8-sig", errors="replace")
