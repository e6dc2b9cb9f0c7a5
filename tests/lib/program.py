# SPDX-License-Identifier: GPL-2.0
"""A background program whose output can be read while it runs."""

import os
import signal
import subprocess
from collections.abc import Callable
from typing import Self

from tests.lib import tap


class Program:
    """Runs until the end of a with block, or until finish() has waited for it.

    Afterwards `output` holds its standard output and error, and `returncode`
    its exit status.
    """

    def __init__(self, binary: str, *args: object) -> None:
        self.name = os.path.basename(binary)
        self.args = [str(arg) for arg in args]
        self.output = ""
        self.returncode: int | None = None
        self._log = open(os.memfd_create(self.name))
        self.process = subprocess.Popen(
            [binary, *self.args], stdin=subprocess.DEVNULL, stdout=self._log,
            stderr=self._log, env={**os.environ, "LC_ALL": "C"})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def printed(self) -> str:
        """The complete lines that it has printed so far."""
        text = self._read_log()
        return text[:text.rfind("\n") + 1]

    def _read_log(self) -> str:
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode()

    def wait_for(self, what: str, condition: Callable[[], object]) -> None:
        """Like tap.wait_for(), but fail at once if the program ends."""
        def holds() -> object:
            if self.process.poll() is not None:
                raise tap.Failure(f"{self.name} ended before {what}:\n"
                                  f"{self.finish().output}")
            return condition()

        tap.wait_for(f"{what} of {self.name}", holds)

    def wait_for_reading(self, marker: str) -> None:
        """Wait for a reading that a periodic monitor took after this call.

        Each of its reports holds `marker` once. The very next report may have
        been read already.
        """
        goal = self.printed().count(marker) + 2
        self.wait_for("a new reading",
                      lambda: self.printed().count(marker) >= goal)

    def stop(self) -> None:
        """Interrupt it, as a user does with Ctrl-C."""
        self.process.send_signal(signal.SIGINT)
        self.finish()

    def finish(self) -> Self:
        """Wait for it to exit."""
        if self.returncode is None:
            self.returncode = self.process.wait(tap.DEADLINE_SECONDS)
            self.output = self._read_log()
            self._log.close()
        return self
