# SPDX-License-Identifier: GPL-2.0
"""What the driver says and offers where counts are known to be wrong."""

import os
import subprocess

from tests.lib import system, tap
from tests.unpatched_perf.common import TOTAL


def logged(text):
    return sum("intel_cqm:" in line and text in line for line in system.run("dmesg").splitlines())


def clustered():
    """In a clustering mode that resctrl does not handle there is no PMU, and the log says why"""
    tap.check(not os.path.exists(system.PMU), "the PMU exists")
    tap.equal("lines", logged("Sub-NUMA clustering"), 1)


def clustered_late():
    """With such a node's CPU brought online later, nothing opens until it is offline again"""
    def opens():
        return not subprocess.run(["perf", "stat", "-e", TOTAL, "true"],
                                  capture_output=True).returncode

    tap.check(opens(), "no event with one node")
    system.write(f"{system.CPUS}/cpu3/online", 1)
    tap.check(not opens(), "an event with two nodes")
    tap.equal("lines", logged("Sub-NUMA clustering"), 1)
    system.write(f"{system.CPUS}/cpu3/online", 0)
    tap.check(opens(), "no event afterwards")


def skylake_off():
    """An early Skylake has no PMU unless rdt= turns its events on"""
    tap.check(not os.path.exists(system.PMU), "the PMU exists")


def skylake():
    """With rdt=, the log names Skylake's errata once"""
    tap.equal("lines", logged("SKZ4, SKZ17 and SKZ19"), 1)


def granite():
    """The log names Xeon 6's erratum once"""
    tap.equal("lines", logged("GNR12"), 1)


def no_erratum():
    """The log names no erratum on a later stepping"""
    tap.equal("lines", (logged("L3 caches"), logged("errat")), (1, 0))


tap.main([clustered, clustered_late, skylake_off, skylake, granite, no_erratum])
