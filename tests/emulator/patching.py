# SPDX-License-Identifier: GPL-2.0
"""QEMU runs code right while another CPU patches it, as static keys require."""

import os
from contextlib import ExitStack

from tests.lib import system, tap
from tests.lib.program import Program

# Its static key lies in the page allocator.
SWITCH = "/proc/sys/vm/numa_stat"
FLIPS = 1000


def static_key():
    """a static key flips while other CPUs run through it"""
    os.sched_setaffinity(0, {0})
    with ExitStack() as stack:
        # Each subshell allocates pages.
        loads = [stack.enter_context(Program("taskset", "-c", cpu, "sh", "-c",
                                             "echo ready; while :; do (:); done"))
                 for cpu in (1, 2)]
        for load in loads:
            load.wait_for("the start", load.printed)
        for flip in range(FLIPS):
            system.write(SWITCH, flip % 2)
            tap.equal("the switch", system.read(SWITCH), str(flip % 2))


if __name__ == "__main__":
    tap.main([static_key])
