"""The `muster` process. Most of a command's time is Python starting and ending, so both are cut."""

import gc
import sys


def start() -> None:
    gc.disable()  # Imports make many objects and no garbage.
    try:
        _load_msgspec()
        from app.cli.main import main

        gc.freeze()
        gc.enable()
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Or Python would search everything for garbage on its way out.


def _load_msgspec() -> None:
    """It uses `typing_extensions` if it can, which doubles its load time and adds nothing here."""
    is_hidden = sys.modules.setdefault("typing_extensions", None) is None  # type: ignore[arg-type]
    import msgspec  # noqa: F401

    if is_hidden:
        del sys.modules["typing_extensions"]
