# SPDX-License-Identifier: GPL-2.0
"""What the driver says and offers where counts are known to be wrong."""

import os

from tests.lib import perf, system, tap
from tests.lib.workload import Workload


def logged(text):
    return sum("intel_cqm:" in line and text in line for line in system.run("dmesg").splitlines())


def clustered():
    """In a clustering mode that resctrl does not handle there is no PMU, and the log says why"""
    tap.check(not os.path.exists(system.PMU), "the PMU exists")
    tap.equal("lines", logged("Sub-NUMA clustering is on"), 1)


def nodes_unseen():
    """A kernel that ignores the nodes of a processor that can cluster has no PMU, and says why"""
    tap.check(not os.path.exists(system.PMU), "the PMU exists")
    tap.equal("lines", logged("intel_cqm.unclustered=1"), 1)


def counts_right():
    """Every CPU's traffic is counted right, whichever node it is in"""
    for cpu in system.online_cpus():
        with Workload(cpu) as load, perf.Session(
                perf.PATCHED, "stat", "-x", ";", "-e", "intel_cqm/total_bytes/",
                "-p", load.pid) as stat:
            touched = load.stream(2 * system.l3_size())
        tap.near(f"CPU {cpu}", stat.value(), touched)


def three_nodes():
    """resctrl finds three nodes in the L3, though their sizes differ or some CPUs are missing"""
    tap.check("with 3 nodes per L3 cache" in system.run("dmesg"), "the log does not say so")
    tap.equal("RMIDs", int(system.read(f"{system.PMU}/caps/rmids")), 288 // 3)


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


tap.main([clustered, nodes_unseen, counts_right, three_nodes, skylake_off, skylake, granite,
          no_erratum])
