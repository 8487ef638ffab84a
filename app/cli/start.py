"""The `muster` process. Most of a command's time is Python starting and ending, so both are cut."""

import gc
import sys


def start() -> None:
    gc.disable()  # Imports make many objects and no garbage.
    try:
        from app.cli.main import main

        gc.freeze()
        gc.enable()
        main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        gc.freeze()  # Or Python would search everything for garbage on its way out.
