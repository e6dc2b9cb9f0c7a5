# SPDX-License-Identifier: GPL-2.0
"""Run perf around a piece of work, and parse what it prints.

    with perf.Session(perf.DEBIAN, "stat", "-e", event, "-p", pid) as stat:
        ...  # perf is counting
    stat.value(event=event)
"""

from collections import namedtuple
from collections.abc import Sequence
from typing import Any, Self

from tests.lib import system, tap
from tests.lib.program import Program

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


class Session(Program):
    """One run of perf, counting from the start of a with block to its end.

    With `-- COMMAND`, call finish() in place of a with block.
    """

    def __enter__(self) -> Self:
        self.wait_until_counting()
        return self

    def wait_until_counting(self) -> None:
        """Wait for perf's main loop, which it enters with its events on.

        With -I, perf reads the events whenever it leaves poll(), so the
        interval that it prints next holds all the work done so far.
        """
        path = f"/proc/{self.process.pid}/syscall"
        self.wait_for("the main loop",
                      lambda: system.read(path).split()[0] == _POLL_SYSCALL)

    def wait_for_interval(self) -> None:
        """With -I, wait until perf has read its events again."""
        self._wait_for_occupancy()
        self.wait_until_counting()
        before = self.printed()
        self.wait_for("an interval", lambda: self.printed() != before)
        self.wait_until_counting()

    def _wait_for_occupancy(self) -> None:
        """On the module it is up to 20 ms old. Bandwidth gets no such grace."""
        if any("occupancy" in arg for arg in self.args):
            system.catch_up()

    def stop(self) -> None:
        self._wait_for_occupancy()
        self.wait_until_counting()
        super().stop()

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
