# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on a machine with fewer RMIDs than a process has threads."""

from tests.lib import system, tap
from tests.lib.workload import Workload
from tests.perf.common import STREAM, TOTAL, main, stat


def crowd():
    return Workload(*[1] * int(system.read(f"{system.PMU}/caps/rmids")))


def merged():
    """merge=1 counts more threads than there are RMIDs"""
    with (crowd() as load,
          stat(f"-e intel_cqm/total_bytes,merge=1/ -p {load.pid}") as run):
        touched = load.stream(STREAM)
    tap.near("total", run.value(), touched)


def unmerged():
    """without merge, perf prints no number rather than a part of the sum"""
    with crowd() as load, stat(f"-e {TOTAL} -p {load.pid}") as run:
        load.stream(STREAM)
    tap.equal("counts", [row.value for row in run.rows()], [None])
    tap.check(system.status()["monitors"]["exhausted"] > 0,
              "the status file does not say why")


if __name__ == "__main__":
    main([merged, unmerged])
