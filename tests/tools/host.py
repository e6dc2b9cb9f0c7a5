# SPDX-License-Identifier: GPL-2.0
"""The test suites of perf and libpfm4 that need no guest."""

import os
import re
import shutil
import tempfile

from tests.lib import perf, system, tap
from tests.lib.program import Program
from tests.tools.common import says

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


def libpfm():
    """libpfm4's whole test suite passes"""
    says(system.run(f"{BUILD}/libpfm4/tests/validate"), "intel_cqm events: 0 errors",
         "All tests passed")


if __name__ == "__main__":
    tap.main([all_metrics_parse, neighbours, old_record, libpfm])
