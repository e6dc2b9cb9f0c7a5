# SPDX-License-Identifier: GPL-2.0
"""Debian's pqos on more threads, or more cores, than there are RMIDs."""

from tests.clients.pqos import THROUGH_RESCTRL, Monitor
from tests.lib import system, tap
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FLOOD, LOCAL, OCCUPANCY, TOTAL, main

THREADS = 300
# Together half of the L3 or less
TURN = 20 * 1024
# The most that a thread fetches for its stack and for waking up
OWN_LINES = 6 * 1024
# The last CPU of the machine. The test runs in another L3.
CPU = max(max(cpus) for cpus in system.l3_cpus().values())


def crowd():
    return Workload(*[CPU] * THREADS, flush=False)


def check(pqos, occupancy, moved):
    results = pqos.results()
    for event, value in {OCCUPANCY: occupancy, TOTAL: moved, LOCAL: moved}.items():
        if event in pqos.events:
            tap.near(event, results[event], value)


def cached_threads():
    """pqos -I measures 300 threads whose lines stay in the cache"""
    with system.resctrl(), crowd() as load, Monitor("-p", load.pid) as pqos:
        touched = load.stream(TURN)
    # Each thread has a counter to itself, which the hardware rounds down.
    unit = int(system.read(f"{system.PMU}/caps/resolution"))
    least = THREADS * (TURN - TURN % unit) * (1 - tap.TOLERANCE)
    for event, value in pqos.results().items():
        report = f"{event}: {value:.0f}, expected {touched} and the threads' own lines"
        tap.check(least <= value <= touched + THREADS * OWN_LINES, report)
        tap.note(report)


def streaming_threads():
    """pqos -I measures the bandwidth of 300 streaming threads"""
    with system.resctrl(), crowd() as load, \
            Monitor("-p", load.pid, events=(LOCAL, TOTAL)) as pqos:
        touched = load.stream(MIB)
    check(pqos, None, touched)


def threads_through_resctrl():
    """with the PMU hidden from it, pqos -I has their occupancy too"""
    with system.resctrl(), crowd() as load, \
            Monitor("-p", load.pid, launcher=THROUGH_RESCTRL) as pqos:
        touched = load.stream(MIB)
    check(pqos, system.l3_size(), touched)


def cores():
    """pqos -I on more cores than RMIDs stops with an error, and works with the PMU hidden"""
    cpus = system.l3_cpus()[system.l3_of(CPU)]
    members = f"{cpus[0]}-{cpus[-1]}"
    with system.resctrl(), Workload(*cpus, flush=False) as load:
        load.run()
        direct = Monitor("-m", members).finish()
        load.stop()
        tap.check(system.status()["monitors"]["exhausted"], "there were RMIDs for all the cores")
        with Monitor("-m", members, launcher=THROUGH_RESCTRL) as pqos:
            touched = load.stream(FLOOD)
    tap.check("Failed to poll monitoring data" in direct.output, direct.output)
    check(pqos, system.l3_size(), touched)


if __name__ == "__main__":
    main([cached_threads, streaming_threads, threads_through_resctrl, cores])
