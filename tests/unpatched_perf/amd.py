# SPDX-License-Identifier: GPL-2.0
"""The amd_l3 spelling on Milan, whose L3s are CPUs 0-1, 2-3, 4-5 and 6-7."""

from tests.lib import perf, system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, FLOOD, STREAM, main, near_each, stat, variant

OCCUPANCY = "amd_l3/llc_occupancy/"
TOTAL = "amd_l3/total_bytes/"
LOCAL = "amd_l3/local_bytes/"
EVENTS = f"{OCCUPANCY},{TOTAL},{LOCAL}"
ACCESSES = "amd_l3/event=0x04,umask=0xff/"
MISSES = "amd_l3/event=0x04,umask=0x01/"
LINE_SIZE = 64


def check_three_l3s(run):
    """Check for FILL bytes in one L3 of node 0 and in two of node 1."""
    near_each("bytes", run, "event",
              {OCCUPANCY: 3 * FILL, TOTAL: 3 * FILL, LOCAL: 2 * FILL})


def occupancy(binary):
    """perf stat -e amd_l3/llc_occupancy/ -p PID"""
    with (Workload(4) as load,
          stat(f"-e {OCCUPANCY} -p {load.pid}", binary) as run):
        touched = load.stream(FILL)
    system.check_held("occupancy", run.value(event=OCCUPANCY), touched)


def task(binary):
    """a process is summed over the L3s of both sockets"""
    with (Workload(2, 4, 7, node=1) as load,
          stat(f"-e {EVENTS} -p {load.pid}", binary) as run):
        load.stream(FILL)
    check_three_l3s(run)


def cgroup(binary):
    """a cgroup is summed over the L3s of both sockets"""
    with system.cgroup("p1") as path, Workload(2, 4, 7, node=1) as load:
        load.join_cgroup(path)
        with stat(f"-a -e {EVENTS} -G p1", binary) as run:
            load.stream(FILL)
    check_three_l3s(run)


def task_group(binary):
    """a resctrl group is summed over the L3s of both sockets"""
    option = {perf.DEBIAN: "-G ../resctrl/db", perf.PATCHED: "--task-group db"}
    with (system.resctrl(), system.resctrl_group("db") as path,
          Workload(2, 4, 7, node=1) as load):
        load.join_resctrl(path)
        with stat(f"-a -e {EVENTS} {option[binary]}", binary) as run:
            load.stream(FILL)
    check_three_l3s(run)


def cpus(binary):
    """--per-socket adds up the CPUs of each socket's L3s"""
    with (Workload(2, 4, 7, node=1) as load,
          stat(f"-C 2-7 --per-socket -e {EVENTS}", binary) as run):
        load.stream(FLOOD)
    size = system.l3_size()
    for event, expected in ((OCCUPANCY, {"S0": size, "S1": 2 * size}),
                            (TOTAL, {"S0": FLOOD, "S1": 2 * FLOOD}),
                            (LOCAL, {"S1": 2 * FLOOD})):
        near_each(event, run, "place", expected, event=event)


def raw_and_named(binary):
    """raw and named events count in one command"""
    with (Workload(2, 7) as load,
          stat(f"-a -e {MISSES} -e {TOTAL}", binary) as run):
        touched = load.stream(FLOOD)
    near_each("count", run, "event",
              {MISSES: touched / LINE_SIZE, TOTAL: touched})


def raw():
    """perf stat -a -e amd_l3/event=0x04,umask=0xff/"""
    with Workload(7) as load, stat(f"-a -e {ACCESSES}") as run:
        lines = load.stream(4 * FLOOD) / LINE_SIZE
    # Hits count too, and the rest of the system makes any number of them.
    tap.check(run.value() >= (1 - tap.TOLERANCE) * lines,
              f"{run.value():.0f} accesses for {lines:.0f} lines")


def cgroup_per_socket():
    """--per-socket adds up a cgroup's L3s in each socket"""
    with system.cgroup("p1") as path, Workload(1, 2, 4, 7, 7) as load:
        load.join_cgroup(path)
        with stat(f"-a --per-socket -e {TOTAL} -G p1") as run:
            load.stream(STREAM)
    near_each("total", run, "place", {"S0": 2 * STREAM, "S1": 3 * STREAM})


def per_cache():
    """the patched perf's --per-cache splits a cgroup by L3"""
    with system.cgroup("p1") as path, Workload(2, 4, 5, 7, 7, 7) as load:
        load.join_cgroup(path)
        with stat(f"-a --per-cache -e {TOTAL} -G p1", perf.PATCHED) as run:
            load.stream(STREAM)
    # perf names a cache after its first CPU.
    near_each("total", run, "place", {"S0-D0-L3-ID2": STREAM,
                                      "S1-D1-L3-ID4": 2 * STREAM,
                                      "S1-D1-L3-ID6": 3 * STREAM})


def with_both_perfs(*tests):
    return [variant(test, label, binary) for test in tests
            for label, binary in (("debian", perf.DEBIAN),
                                  ("patched", perf.PATCHED))]


TESTS = [*with_both_perfs(occupancy, task, cgroup, task_group, cpus,
                          raw_and_named),
         raw, cgroup_per_socket, per_cache]

if __name__ == "__main__":
    main(TESTS)
