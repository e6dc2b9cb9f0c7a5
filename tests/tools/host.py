# SPDX-License-Identifier: GPL-2.0
"""The test suites of perf and libpfm4 that need no guest."""

import os
import re

from tests.lib import system, tap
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


def libpfm():
    """libpfm4's whole test suite passes"""
    says(system.run(f"{BUILD}/libpfm4/tests/validate"), "intel_cqm events: 0 errors",
         "All tests passed")


if __name__ == "__main__":
    tap.main([all_metrics_parse, neighbours, libpfm])
