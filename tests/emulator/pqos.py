# SPDX-License-Identifier: GPL-2.0
"""Debian's pqos reads a known workload right on the model and the stock kernel.

Through its MSR interface it checks the model with no kernel driver between.
"""

from tests.clients.pqos import Monitor
from tests.lib import system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, FLOOD, LOCAL, OCCUPANCY, TOTAL, main, variant


def measure(interface):
    """pqos reads occupancy, and tells local from remote traffic"""
    with Workload(7) as local, Workload(7, node=0) as remote:
        system.run("rdt-channel", "flush")
        with Monitor("-m", 7, f"--iface={interface}") as monitor:
            touched = local.stream(FILL)
            monitor.wait_for_reading("\n")
            monitor.output = monitor.printed()
            tap.near("occupancy", monitor.results()[OCCUPANCY], touched)

            touched += local.stream(FLOOD)
            total = touched + remote.stream(FLOOD)
    tap.near("local", monitor.results()[LOCAL], touched)
    tap.near("total", monitor.results()[TOTAL], total)


def other_domain(interface):
    """pqos sees none of a load in another L3"""
    with Workload(2) as load:
        system.run("rdt-channel", "flush")
        with Monitor("-m", 7, f"--iface={interface}") as monitor:
            touched = load.stream(FLOOD)
    tap.negligible("total", monitor.results()[TOTAL], touched)
    tap.negligible("occupancy", monitor.results()[OCCUPANCY], system.l3_size())


# The OS interface comes last, since it leaves resctrl mounted.
TESTS = [variant(test, interface, interface)
         for interface in ("msr", "os") for test in (measure, other_domain)]

if __name__ == "__main__":
    main(TESTS)
