"""`muster` as a process of its own, on a pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time

from app.cli.session import AGENT_VARIABLES

COLUMNS, LINES = 160, 45
MUSTER = "from app.cli.main import main; main()"
ESCAPES = re.compile(rb"\x1b\[[0-9;?<>=$]*[A-Za-z]")


class OnTerminal:
    def __init__(self, home, *arguments, program=MUSTER, **variables):
        self.screen, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        inherited = {k: v for k, v in os.environ.items() if k not in AGENT_VARIABLES}
        settings = {"MUSTER_HOME": str(home.folder), "TERM": "xterm-256color"}
        self.child = subprocess.Popen(
            [sys.executable, "-c", program, *arguments],
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
            env=inherited | settings | {"COLUMNS": str(COLUMNS), "LINES": str(LINES)} | variables,
            start_new_session=True,
        )
        os.close(theirs)

    def close(self):
        self.child.kill()
        self.child.wait()
        os.close(self.screen)

    def wait_for(self, pattern):
        written, deadline = b"", time.monotonic() + 60
        while not re.search(pattern.encode(), ESCAPES.sub(b"", written[-200_000:])):
            remaining = max(deadline - time.monotonic(), 0)
            assert select.select([self.screen], [], [], remaining)[0], f"{pattern} never showed"
            written += os.read(self.screen, 1 << 16)
        return written.decode(errors="replace")

    def rest(self, seconds):
        deadline = time.monotonic() + seconds
        while select.select([self.screen], [], [], max(deadline - time.monotonic(), 0))[0]:
            os.read(self.screen, 1 << 16)

    def send(self, keys):
        os.write(self.screen, keys.encode())
