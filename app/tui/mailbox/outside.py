"""Handing a piece of evidence to the desktop."""

import re
import shutil
import subprocess
import sys
from pathlib import Path, PurePosixPath

from store.evidence.reading import media_type
from store.model.workflow import Evidence

# The desktop picks a program by the suffix, and some suffixes run the file. An agent names its
# files, so the suffix comes from this table instead.
_VIEWED_AS = {
    "application/pdf": ".pdf",
    "image/gif": ".gif",
    "image/jpeg": ".jpg",
    "image/png": ".png",
    "image/svg+xml": ".svg",
    "image/webp": ".webp",
    "text/html": ".html",
    "video/mp4": ".mp4",
    "video/quicktime": ".mov",
    "video/webm": ".webm",
    "video/x-matroska": ".mkv",
}


def viewing_suffix(record: Evidence, *, is_text: bool) -> str | None:
    """None for a file that is saved, but never opened."""
    return _VIEWED_AS.get(media_type(record), ".txt" if is_text else None)


def safe_name(record: Evidence, suffix: str | None) -> str:
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(record.file_name).name, flags=re.ASCII)[-80:]
    return name.removesuffix(suffix or "") + (suffix or "")


def open_outside(path: Path) -> bool:
    """False where there is no desktop to take it."""
    opener = shutil.which("open" if sys.platform == "darwin" else "xdg-open")
    if opener is None:
        return False
    silent = subprocess.DEVNULL
    viewer = subprocess.Popen(
        [opener, path], stdin=silent, stdout=silent, stderr=silent, start_new_session=True
    )
    try:
        return viewer.wait(timeout=2) == 0
    except subprocess.TimeoutExpired:
        return True  # Some openers last as long as the viewer.
