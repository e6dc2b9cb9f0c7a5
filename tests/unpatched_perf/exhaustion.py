# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on a machine with fewer RMIDs than a process has threads."""

from tests.lib import system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (OCCUPANCY, STREAM, TOTAL, main, resctrl_takes_every_rmid,
                                         stat)


def crowd():
    return Workload(*[1] * int(system.read(f"{system.PMU}/caps/rmids")))


def merged():
    """merge=1 counts more threads than there are RMIDs"""
    with (crowd() as load,
          stat(f"-e intel_cqm/total_bytes,merge=1/ -p {load.pid}") as run):
        touched = load.stream(STREAM)
    tap.near("total", run.value(), touched)


def unmerged():
    """without merge, the threads take turns at the RMIDs and their bandwidth is whole"""
    with crowd() as load, stat(f"-e {TOTAL} -p {load.pid}") as run:
        touched = load.stream(STREAM)
    tap.near("total", run.value(), touched)
    tap.check(system.status()["L3_01"]["handovers"] > 0, "no RMID was handed over")


def unmerged_occupancy():
    """their occupancy adds up to the L3 that they have filled, or perf prints no number"""
    with crowd() as load, stat(f"-e {OCCUPANCY} -p {load.pid}") as run:
        load.stream(STREAM)
    [row] = run.rows()
    tap.note(f"occupancy: {row.value}")
    if row.value is not None:
        tap.near("occupancy", row.value, system.l3_size())


def no_rmid():
    """perf prints no number when resctrl has every RMID"""
    with resctrl_takes_every_rmid(), crowd() as load, stat(f"-e {TOTAL} -p {load.pid}") as run:
        load.stream(STREAM)
    tap.equal("counts", [row.value for row in run.rows()], [None])
    tap.check(system.status()["monitors"]["exhausted"] > 0,
              "the status file does not say why")


if __name__ == "__main__":
    main([no_rmid, merged, unmerged, unmerged_occupancy])
