# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on CPUs."""

from tests.lib import system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (FLOOD, LOCAL, OCCUPANCY, TOTAL, check_rmids, interval_sum,
                                         main, near_each, stat)


def one_cpu():
    """perf stat -e intel_cqm/total_bytes/ -C 2"""
    with Workload(2, 3) as load, stat(f"-e {TOTAL} -C 2") as run:
        load.stream(FLOOD)
    tap.near("total", run.value(), FLOOD)


def all_cpus():
    """-a covers every CPU"""
    with (Workload(*range(8), node=0) as load,
          stat(f"-a -e {TOTAL},{LOCAL}") as run):
        touched = load.stream(FLOOD // 2)
    tap.near("total", run.value(event=TOTAL), touched)
    tap.near("local", run.value(event=LOCAL), touched / 2)


def per_cpu():
    """-A gives each CPU its own bytes"""
    with Workload(2) as load, stat(f"-a -A -e {TOTAL}") as run:
        expected = {"CPU2": load.stream(FLOOD)}
        load.move(7)
        expected["CPU7"] = load.stream(FLOOD // 2)
    near_each("total", run, "place", expected)


def per_socket():
    """--per-socket splits bandwidth and occupancy"""
    with (Workload(2, 4, 5) as load,
          stat(f"-a --per-socket -e {TOTAL},{OCCUPANCY}") as run):
        load.stream(FLOOD)
    near_each("total", run, "place", {"S0": FLOOD, "S1": 2 * FLOOD},
              event=TOTAL)
    near_each("occupancy", run, "place",
              dict.fromkeys(["S0", "S1"], system.l3_size()), event=OCCUPANCY)


def intervals():
    """-I on a CPU adds up to its bytes"""
    with Workload(5) as load, stat(f"-I 100 -x ; -e {TOTAL} -C 5") as run:
        touched = load.stream(FLOOD)
        run.wait_for_interval()
        touched += load.stream(FLOOD)
    tap.near("sum of the intervals", interval_sum(run), touched)


def merge():
    """merge=1 counts two CPUs with one RMID"""
    with (Workload(4, 5, 6) as load,
          stat("-e intel_cqm/total_bytes,merge=1/ -C 4,5") as run):
        load.stream(FLOOD // 2)
        check_rmids(1, 1)
    tap.near("total", run.value(), FLOOD)


def l3_mask():
    """-a with l3_mask counts the CPUs of one L3"""
    with (Workload(2, 4) as load,
          stat("-a -e intel_cqm/total_bytes,l3_mask=2/") as run):
        load.stream(FLOOD)
    tap.near("total", run.value(), FLOOD)


def task_and_cpu():
    """one perf watches a CPU while another watches a task on it"""
    with (Workload(5) as load, Workload(5) as other,
          stat(f"-e {TOTAL} -C 5") as cpu,
          stat(f"-e {TOTAL} -p {load.pid}") as task):
        touched = load.stream(FLOOD // 2)
        rest = other.stream(FLOOD)
    tap.near("the task", task.value(), touched)
    tap.near("the CPU", cpu.value(), touched + rest)


TESTS = [one_cpu, all_cpus, per_cpu, per_socket, intervals, merge, l3_mask,
         task_and_cpu]

if __name__ == "__main__":
    main(TESTS)
