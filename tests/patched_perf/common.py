# SPDX-License-Identifier: GPL-2.0
"""What the tests of the patched perf share."""

import os
import shlex
import tempfile
import time
from contextlib import contextmanager

from tests.lib import perf, system, tap
from tests.lib.program import Program

METRIC_GROUPS = {
    "RDT": {"rdt_llc_occupancy", "rdt_memory_bandwidth"},
    "RDT_range": {"rdt_llc_occupancy_min", "rdt_llc_occupancy_max", "rdt_memory_bandwidth_min",
                  "rdt_memory_bandwidth_max", "rdt_memory_bandwidth_estimate"},
    "rdt_llc_occupancy_group": {"rdt_llc_share", "rdt_llc_turnover"},
    "rdt_memory_bandwidth_group": {"rdt_local_bandwidth", "rdt_remote_bandwidth",
                                   "rdt_remote_share"},
}
ALL_METRICS = ",".join(METRIC_GROUPS)
METRIC_NAMES = set(METRIC_GROUPS).union(*METRIC_GROUPS.values())


def stat(arguments):
    return perf.Session(perf.PATCHED, "stat", *shlex.split(arguments))


def die_of(cpu):
    """The start of the labels of --per-core and --per-cache."""
    die = system.read(f"{system.CPUS}/cpu{cpu}/topology/die_id")
    return f"S{system.socket_of(cpu)}-D{die}"


def says(output, *phrases):
    for phrase in phrases:
        tap.check(phrase in output, f"no '{phrase}' in:\n{output}")


def refused(command, *phrases):
    """Run a command line that must fail, and say why."""
    program = Program(*shlex.split(command)).finish()
    tap.check(program.returncode != 0, f"{command} succeeded:\n{program.output}")
    says(program.output, *phrases)


def listed_metrics():
    """The RDT metrics and groups that perf offers."""
    names = system.run(perf.PATCHED, "list", "--raw-dump", "metric", "metricgroup").split()
    return {name for name in names if name.lower().startswith("rdt")}


def completions(*words):
    """What bash offers for the last of `words`, after `perf stat`."""
    version = ".".join(os.uname().release.split(".")[:2])
    script = f"{os.environ['BUILD']}/linux-{version}/tree/tools/perf/perf-completion.sh"
    return set(system.run(
        "bash", "-c", '. "$0"; COMP_WORDS=(perf stat "$@"); COMP_CWORD=$(($# + 1)); '
        '_perf; echo "${COMPREPLY[@]}"', script, *words).split())


class Metrics:
    """The metrics that a run of `perf stat -j` printed."""

    def __init__(self):
        self.output = ""
        self.rows = []
        # perf was counting for at least, and at most, this long.
        self.shortest = self.longest = 0

    def parse(self, output):
        self.output = output
        self.rows = perf.parse_json(output)

    def value(self, name, unit, **labels):
        values = [float(row["metric-value"]) for row in self.rows
                  if row.get("metric-unit", "").split() == [unit, name]
                  and labels.items() <= row.items()]
        tap.check(len(values) == 1, f"not one {name} in {unit} for {labels}:\n{self.output}")
        return values[0]

    def check_occupancy(self, filled, size, **labels):
        """Check the size and the share of `filled` bytes in `size` bytes of L3."""
        held = self.value("rdt_llc_occupancy", "MiB", **labels) * system.MIB
        share = self.value("rdt_llc_share", "%", **labels) / 100
        system.check_held("bytes", held, filled)
        system.check_held("bytes by share", share * size, filled)

    def check_rate(self, name, moved, **labels):
        """Check that a metric in MB/s is `moved` bytes over the time of the run."""
        rate = self.value(name, "MB/s", **labels) * 1e6
        low = moved * (1 - tap.TOLERANCE) / self.longest
        high = moved * (1 + tap.TOLERANCE) / self.shortest
        report = f"{name}: {rate:.0f} B/s, expected {low:.0f} to {high:.0f}"
        tap.check(low <= rate <= high, report)
        tap.note(report)


@contextmanager
def metrics(arguments):
    """Run `perf stat -j ARGUMENTS` around a with block."""
    result = Metrics()
    # With -v, cgroups have their rows of duration_time too. Its messages would split the rows.
    with tempfile.NamedTemporaryFile() as counts:
        with stat(f"-j -v -o {counts.name} {arguments}") as session:
            start = time.monotonic()
            yield result
            result.shortest = time.monotonic() - start
        result.parse(system.read(counts.name))
    result.output += session.output
    # The event runs from its open to its read. What metrics divide by lies within.
    result.longest = max((float(row["counter-value"]) / 1e9 for row in result.rows
                          if row.get("event") == "duration_time"), default=0)
