# SPDX-License-Identifier: GPL-2.0
"""Run perf around a piece of work, and parse what it prints.

    with perf.Session(perf.DEBIAN, "stat", "-e", event, "-p", pid) as stat:
        ...  # perf is counting
    stat.value(event=event)
"""

import os
import signal
import subprocess
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

from tests.lib import system, tap

DEBIAN = "/usr/bin/perf"
PATCHED = "perf"

_POLL_SYSCALL = "7"
_UNITS = ("Bytes", "msec", "ns")
_CPU_COUNT_OPTIONS = {"--per-socket", "--per-die", "--per-cache",
                      "--per-core", "--per-node"}
_PLACE_OPTIONS = _CPU_COUNT_OPTIONS | {"-A", "--per-thread"}
_GROUP_OPTIONS = {"-G", "--for-each-cgroup", "--task-group"}

# time: the end of the interval. place: "CPU2", "S1", "comm-TID" and so on.
# value: None for <not counted> and <not supported>. A column that the options
# do not call for is None.
Row = namedtuple("Row", "time place value unit event group")


def parse(text: str, args: Sequence[str]) -> list[Row]:
    """Parse the counts of `perf stat ARGS`, plain or with `-x SEPARATOR`."""
    text = text.replace("<not counted>", "?").replace("<not supported>", "?")
    separator = args[args.index("-x") + 1] if "-x" in args else None
    rows = []
    for line in text.splitlines():
        fields = [field.strip() for field in line.split(separator)]
        try:
            row = _parse_row(fields, set(args))
        except (IndexError, ValueError):
            continue  # a heading or a message
        if row.event != "seconds":
            rows.append(row)
    return rows


def _parse_row(fields: list[str], options: set[str]) -> Row:
    time = float(fields.pop(0)) if "-I" in options else None
    place = fields.pop(0) if options & _PLACE_OPTIONS else None
    if options & _CPU_COUNT_OPTIONS:
        fields.pop(0)
    count = fields.pop(0)
    value = None if count == "?" else float(count)
    unit = fields.pop(0) if "-x" in options or fields[0] in _UNITS else ""
    group = fields[1] if options & _GROUP_OPTIONS else None
    return Row(time, place, value, unit, fields[0], group)


def parse_json(text: str) -> list[dict[str, Any]]:
    """Parse the output of `perf stat -j`."""
    import json  # slow to load in the guest, and seldom needed
    return [json.loads(line) for line in text.splitlines()
            if line.startswith("{")]


class Session:
    """One run of perf, counting from the start of a with block to its end.

    With `-- COMMAND`, call finish() in place of a with block. Afterwards
    `output` holds all that perf printed and `returncode` its exit status.
    """

    def __init__(self, binary: str, *args: object) -> None:
        self.args = [str(arg) for arg in args]
        self.output = ""
        self.returncode: int | None = None
        self._log = open(os.memfd_create("perf"))
        self.process = subprocess.Popen(
            [binary, *self.args], stdin=subprocess.DEVNULL, stdout=self._log,
            stderr=self._log, env={**os.environ, "LC_ALL": "C"})

    def __enter__(self) -> "Session":
        self.wait_until_counting()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def wait_until_counting(self) -> None:
        """Wait for perf's main loop, which it enters with its events on.

        With -I, perf reads the events whenever it leaves poll(), so the
        interval that it prints next holds all the work done so far.
        """
        tap.wait_for("perf to count", self._is_polling)

    def _is_polling(self) -> bool:
        if self.process.poll() is not None:
            raise tap.Failure(f"perf ended early:\n{self.finish().output}")
        syscall = system.read(f"/proc/{self.process.pid}/syscall")
        return syscall.split()[0] == _POLL_SYSCALL

    def wait_for_interval(self) -> None:
        """With -I, wait until perf has read its events again."""
        self.wait_until_counting()
        printed = len(self._printed())
        tap.wait_for("an interval", lambda: len(self._printed()) > printed)
        self.wait_until_counting()

    def _printed(self) -> str:
        fd = self._log.fileno()
        return os.pread(fd, os.fstat(fd).st_size, 0).decode()

    def stop(self) -> None:
        """Interrupt perf, as a user does with Ctrl-C."""
        self.wait_until_counting()
        self.process.send_signal(signal.SIGINT)
        self.finish()

    def finish(self) -> "Session":
        """Wait for perf to exit."""
        if self.returncode is None:
            self.returncode = self.process.wait(tap.DEADLINE_SECONDS)
            self.output = self._printed()
            self._log.close()
        return self

    def rows(self, **columns: object) -> list[Row]:
        """The rows whose columns have the given values."""
        return [row for row in parse(self.output, self.args)
                if all(getattr(row, name) == value
                       for name, value in columns.items())]

    def values(self, **columns: object) -> list[float]:
        """The counts of rows(); there must be some, and all counted."""
        values = [row.value for row in self.rows(**columns)]
        tap.check(values and None not in values,
                  f"no count for {columns} in:\n{self.output}")
        return values

    def value(self, **columns: object) -> float:
        """The count of the only row that matches."""
        values = self.values(**columns)
        tap.check(len(values) == 1,
                  f"several counts for {columns} in:\n{self.output}")
        return values[0]
