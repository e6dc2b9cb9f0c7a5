# SPDX-License-Identifier: GPL-2.0
"""The test suites of perf and libpfm4 that need no guest."""

import os
import re
import shutil
import tempfile

from tests.lib import perf, system, tap
from tests.lib.program import Program
from tests.tools.common import Metrics, says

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


def old_record():
    """perf stat report reads a file from a perf and a kernel that had no range events"""
    # Three intervals of llc_occupancy and total_bytes on CPUs 4 and 5 of icelake.
    # perf opens only a file that its user owns.
    with tempfile.TemporaryDirectory() as folder:
        data = shutil.copy("tests/tools/recorded-stat.data", folder)
        report = Program(PERF, "stat", "report", "-i", data).finish()
    tap.equal("exit status", report.returncode, 0)
    tap.equal("counts", [row.value for row in perf.parse(report.output, ["-I"])],
              [4294656, 4276224, 4303872, 9216, 4303872, 0])


def foreign_record():
    """perf stat report gives names and metrics on a machine with other caches and no RDT"""
    # On icelake: -M RDT,rdt_llc_share -a --per-socket -G web,idle, while web filled an L3.
    with tempfile.TemporaryDirectory() as folder:
        data = shutil.copy("tests/tools/recorded-cgroups.data", folder)
        report = Metrics()
        report.parse(Program(PERF, "stat", "-j", "report", "-i", data).finish().output)
    report.check_occupancy(12 * system.MIB, 12 * system.MIB, cgroup="web", socket="S1")
    tap.equal("idle", report.value("rdt_memory_bandwidth", "MB/s", cgroup="idle", socket="S1"), 0)


def libpfm():
    """libpfm4's whole test suite passes"""
    says(system.run(f"{BUILD}/libpfm4/tests/validate"), "intel_cqm events: 0 errors",
         "All tests passed")


if __name__ == "__main__":
    tap.main([all_metrics_parse, neighbours, old_record, foreign_record, libpfm])
