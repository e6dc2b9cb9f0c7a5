# SPDX-License-Identifier: GPL-2.0
"""The guide's step that confines, beside the module. It needs rdt=!cmt,!mbmtotal,!mbmlocal."""

from tests.clients.guide import Shell, steps
from tests.lib import system, tap
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FLOOD, OCCUPANCY, TOTAL, main, stat

TWO_WAYS = 2 * MIB


def guide_step(text):
    [step] = [step for step in steps() if any(text in command for command in step)]
    return step


def confine():
    """A pod that the guide's commands confine is counted throughout, and keeps to its ways"""
    # In the second socket: in the first, this test and perf would evict from the pod's ways.
    with system.cgroup("pod") as pod, Workload(6) as noisy:
        noisy.join_cgroup(pod)
        shell = Shell()
        with stat(f"-a -e {OCCUPANCY},{TOTAL} -G pod") as run:
            touched = noisy.stream(FLOOD)
            shell.run([f"pod={pod}", *guide_step("confined/schemata")])
            # The old lines outside the mask stay until something evicts them.
            with Workload(7, flush=False) as evicter:
                evicter.stream(FLOOD)
            touched += noisy.stream(FLOOD)
        shell.run(guide_step("rmdir /sys/fs/resctrl/confined"))
    tap.near("the pod's traffic", run.value(event=TOTAL), touched)
    tap.near("its occupancy", run.value(event=OCCUPANCY), TWO_WAYS)


if __name__ == "__main__":
    main([confine])
