# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on a machine with fewer RMIDs than a process has threads."""

from tests.lib import system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (ESTIMATE, OCCUPANCY, STREAM, TOTAL, TOTAL_MAX, TOTAL_MIN,
                                         check_bounds, check_plain, main,
                                         resctrl_takes_every_rmid, stat)

BANDWIDTH = ",".join([TOTAL, ESTIMATE, TOTAL_MIN, TOTAL_MAX])


def crowd():
    return Workload(*[1] * int(system.read(f"{system.PMU}/caps/rmids")))


def merged():
    """merge=1 counts more threads than there are RMIDs"""
    with (crowd() as load,
          stat(f"-e intel_cqm/total_bytes,merge=1/ -p {load.pid}") as run):
        touched = load.stream(STREAM)
    tap.near("total", run.value(), touched)


def unmerged():
    """without merge, the threads share RMIDs and the sum of their bandwidth is right"""
    with crowd() as load, stat(f"-e {BANDWIDTH} -p {load.pid}") as run:
        touched = load.stream(STREAM)
    for event in TOTAL, ESTIMATE:
        tap.near(event, run.value(event=event), touched)
    check_bounds("the process", run.value(event=TOTAL_MIN), run.value(event=TOTAL_MAX), touched)


def unmerged_occupancy():
    """their occupancy adds up to the L3 that they have filled, or perf prints no number"""
    with crowd() as load, stat(f"-e {OCCUPANCY} -p {load.pid}") as run:
        load.stream(STREAM)
    [row] = run.rows()
    tap.note(f"occupancy: {row.value}")
    if row.value is not None:
        tap.near("occupancy", row.value, system.l3_size())


def no_rmid():
    """when resctrl has every RMID, the bounds hold and the plain count is right or missing"""
    with resctrl_takes_every_rmid(), crowd() as load, Workload(1) as other, \
            stat(f"-e {BANDWIDTH} -p {load.pid}") as run:
        touched = load.stream(STREAM)
        other.stream(STREAM)
    tap.note(run.output)
    check_plain("the process", run.rows(event=TOTAL)[0].value, touched)
    low, estimate, high = (run.value(event=event) for event in (TOTAL_MIN, ESTIMATE, TOTAL_MAX))
    check_bounds("the process", low, high, touched)
    tap.check(low <= estimate <= high, run.output)


if __name__ == "__main__":
    main([no_rmid, merged, unmerged, unmerged_occupancy])
