# SPDX-License-Identifier: GPL-2.0
"""The test suites of perf and libpfm4 that need no guest."""

import glob
import os
import re
import shutil
import tempfile

from tests.lib import perf, system, tap
from tests.lib.program import Program
from tests.patched_perf.common import Metrics, says

BUILD = os.environ["BUILD"]
PERF = f"{BUILD}/linux-6.12/bin/perf"


def perf_test(name, passes):
    output = Program(PERF, "test", name).finish().output
    results = re.findall(r": (Ok|Skip|FAILED)", output)
    tap.check(results == ["Ok"] * passes, f"not {passes} passes in:\n{output}")


def all_metrics_parse():
    """Every metric of every CPU still parses, tma_* included"""
    perf_test("Parsing of PMU event table metrics", 2)
    listed = system.run("env", "PERF_CPUID=GenuineIntel-6-6A-6", PERF, "list", "--raw-dump",
                        "metric")
    says(listed, "tma_backend_bound")


def neighbours():
    """perf's own tests of the code that we patch pass"""
    for name in "Simple expression parser", "Parse and process metrics", "Event expansion":
        perf_test(name, 1)


def reports(name, *options):
    """Yield the report of a recorded file by each version of perf that has been built."""
    # perf opens only a file that its user owns.
    with tempfile.TemporaryDirectory() as folder:
        data = shutil.copy(f"tests/patched_perf/{name}", folder)
        for binary in {PERF, *glob.glob(f"{BUILD}/linux-*/bin/perf")}:
            report = Program(binary, "stat", *options, "report", "-i", data).finish()
            tap.check(report.returncode == 0, f"{binary} failed:\n{report.output}")
            yield report.output


def old_record():
    """perf stat report reads a file from a perf and a kernel that had no range events"""
    # Three intervals of llc_occupancy and total_bytes on CPUs 4 and 5 of icelake.
    for output in reports("recorded-stat.data"):
        tap.equal("counts", [row.value for row in perf.parse(output, ["-I"])],
                  [4294656, 4276224, 4303872, 9216, 4303872, 0])


def foreign_record():
    """perf stat report gives names and metrics on a machine with other caches and no RDT"""
    # On icelake: -M RDT,rdt_llc_share -a --per-socket -G web,idle, while web filled an L3.
    # The run printed 288.7 MB/s for it.
    for output in reports("recorded-cgroups.data", "-j"):
        report = Metrics()
        report.parse(output)
        report.check_occupancy(12 * system.MIB, 12 * system.MIB, cgroup="web", socket="S1")
        rates = [report.value("rdt_memory_bandwidth", "MB/s", cgroup=name, socket="S1")
                 for name in ("web", "idle")]
        tap.near("web's MB/s", rates[0], 288.7)
        tap.equal("idle's", rates[1], 0)


def libpfm():
    """libpfm4's whole test suite passes"""
    says(system.run(f"{BUILD}/libpfm4/tests/validate"), "intel_cqm events: 0 errors",
         "All tests passed")


if __name__ == "__main__":
    tap.main([all_metrics_parse, neighbours, old_record, foreign_record, libpfm])
