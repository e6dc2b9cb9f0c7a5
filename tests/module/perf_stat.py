# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on the module, on icelake or milan: those of its tests that the module can pass."""

import os

from tests.lib import perf, system, tap
from tests.lib.workload import PROGRAM, Workload
from tests.unpatched_perf import amd, cgroups, cpus, tasks
from tests.unpatched_perf.common import (FILL, OCCUPANCY, STREAM, TOTAL, main, near_each, stat,
                                         variant)

BOTH = f"{OCCUPANCY},{TOTAL}"


def both_events(option):
    """perf stat -e intel_cqm/llc_occupancy/,intel_cqm/total_bytes/"""
    with Workload(4) as load:
        target = {"-p": load.pid, "-t": load.tids[0], "-C": 4}[option]
        with stat(f"-e {BOTH} {option} {target}") as run:
            touched = load.stream(8 * STREAM)
    tap.near("occupancy", run.value(event=OCCUPANCY), system.l3_size())
    tap.near("total", run.value(event=TOTAL), touched)


def command():
    """-- COMMAND has both events after the command has exited"""
    size = 3 * system.l3_size()
    run = stat(f"-e {BOTH} -- {PROGRAM} --size {size} --passes 16 --cpus 4").finish()
    tap.near("occupancy", run.value(event=OCCUPANCY), system.l3_size())
    # Setting up the buffer writes it, and the lines are later written back.
    tap.near("total", run.value(event=TOTAL), int(run.output.split()[0]) + 2 * size)


def nested():
    """-a -G counts a cgroup and its child, while another perf watches a task inside"""
    with (cgroups.member("p1", 2) as parent, cgroups.member("p1/c", 4, 5) as child,
          Workload(6) as outsider,
          stat(f"-a -e {TOTAL},{TOTAL} -G p1,p1/c") as run,
          stat(f"-e {BOTH} -t {child.tids[1]}") as thread):
        expected = {"p1/c": child.stream(FILL // 2)}
        expected["p1"] = expected["p1/c"] + parent.stream(STREAM)
        outsider.move(1)
        outsider.stream(STREAM)
    near_each("total", run, "group", expected)
    tap.near("the thread", thread.value(event=TOTAL), FILL // 2)
    system.check_held("its occupancy", thread.value(event=OCCUPANCY), FILL // 2)


def of(module, names):
    """Two modules may have tests of the same name."""
    return [variant(getattr(module, name), module.__name__.rpartition(".")[2])
            for name in names.split()]


EVERYWHERE = [
    *(variant(both_events, option, option) for option in ("-p", "-t", "-C")), command, nested,
    *of(tasks, "listed occupancy occupancy_intervals local_and_remote one_thread per_thread "
        "command group"),
    *of(cpus, "all_cpus per_cpu intervals task_and_cpu"),
    *of(cgroups, "cpu_filter each_cgroup root per_socket")]
# These know the machine's L3s, or the PMU's other name on it.
ICELAKE = [*of(tasks, "bandwidth_intervals merge l3_mask"), *of(cpus, "per_socket merge l3_mask"),
           *of(cgroups, "whole_cgroup one_l3")]
MILAN = [variant(test, "amd", perf.DEBIAN) for test in (amd.task, amd.cgroup, amd.cpus)]

if __name__ == "__main__":
    on_amd = os.path.exists(f"{system.PMU}/bandwidth_counters")
    main([*EVERYWHERE, *(MILAN if on_amd else ICELAKE), cgroups.on_v1(cgroups.each_cgroup)])
