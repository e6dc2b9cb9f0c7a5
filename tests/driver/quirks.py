# SPDX-License-Identifier: GPL-2.0
"""What the driver says and offers where counts are known to be wrong."""

import os

from tests.lib import system, tap


def logged(text):
    return sum("intel_cqm:" in line and text in line for line in system.run("dmesg").splitlines())


def clustered():
    """In a clustering mode that resctrl does not handle there is no PMU, and the log says why"""
    tap.check(not os.path.exists(system.PMU), "the PMU exists")
    tap.equal("lines", logged("Sub-NUMA clustering"), 1)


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


tap.main([clustered, skylake_off, skylake, granite, no_erratum])
