# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on cgroups, v2 and then v1, and on resctrl groups."""

from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (FILL, FLOOD, OCCUPANCY, STREAM, TOTAL, check_rmids, main,
                                         near_each, stat, variant)


@contextmanager
def member(name, *cpus):
    """Yield a workload in a new cgroup."""
    with system.cgroup(name) as path, Workload(*cpus) as load:
        load.join_cgroup(path)
        yield load


def whole_cgroup():
    """perf stat -I 1000 -e intel_cqm_llc/llc_occupancy/ -a -G p1"""
    with (member("p1", 2, 4) as load, Workload(5) as outsider,
          stat("-I 1000 -e intel_cqm_llc/llc_occupancy/ -a -G p1") as run):
        touched = load.stream(FILL)
        outsider.stream(FILL // 2)
        check_rmids(0, 1)
        check_rmids(1, 1)
    system.check_held("occupancy", run.values(group="p1")[-1], touched)


def one_l3():
    """perf stat -I 1000 -e intel_cqm_llc/llc_occupancy/ -C 5 -G p1"""
    with (member("p1", 2, 7) as load,
          stat("-I 1000 -e intel_cqm_llc/llc_occupancy/ -C 5 -G p1") as run):
        load.stream(FILL)
    system.check_held("occupancy", run.values(group="p1")[-1], FILL)


def cpu_filter():
    """cpu_filter=1 splits a cgroup by CPU"""
    event = "intel_cqm/total_bytes,cpu_filter=1/"
    with (member("p1", 4, 5, 5, 6) as load,
          stat(f"-A -C 4,5,7 -e {event} -G p1") as run):
        load.stream(STREAM)
    near_each("total", run, "place", {"CPU4": STREAM, "CPU5": 2 * STREAM})


def each_cgroup():
    """--for-each-cgroup counts the root, a parent and its child"""
    with (member("p1", 4) as parent, member("p1/c", 5) as child,
          Workload(6) as outsider,
          stat(f"-a -e {TOTAL} --for-each-cgroup /,p1,p1/c") as run):
        expected = {"p1/c": child.stream(STREAM)}
        expected["p1"] = expected["p1/c"] + parent.stream(STREAM)
        expected["/"] = expected["p1"] + outsider.stream(FLOOD)
    near_each("total", run, "group", expected)


def root():
    """-G / covers the tasks of every cgroup"""
    with member("p1", 4) as load, stat(f"-C 4 -e {TOTAL} -G /") as run:
        touched = load.stream(FLOOD)
    tap.near("total", run.value(), touched)


def per_socket():
    """--per-socket splits a cgroup"""
    with (member("p1", 2, 4, 5) as load,
          stat(f"-a --per-socket -e {TOTAL} -G p1") as run):
        load.stream(STREAM)
    near_each("total", run, "place", {"S0": STREAM, "S1": 2 * STREAM})


def mixed_group():
    """a cgroup's event follows another PMU's event in a group"""
    with (member("p1", 5) as load,
          stat(f"-a -e {{cpu-clock,{TOTAL}}} -G p1") as run):
        touched = load.stream(STREAM)
    tap.near("total", run.value(event=TOTAL), touched)


def kept_monitored():
    """a late perf sees a warm cgroup only if cqm_monitor was set"""
    with member("kept", 4) as kept, member("late", 5) as late:
        system.write(f"{system.CGROUP}/kept/perf_event.cqm_monitor", 1)
        touched = kept.stream(FILL)
        late.stream(FILL // 2)
        with stat(f"-a -e {OCCUPANCY} --for-each-cgroup kept,late") as run:
            pass
    near_each("occupancy", run, "group", {"kept": touched})


def resctrl_groups():
    """-G ../resctrl/NAME counts a control group and a monitor group"""
    names = ["../resctrl/db", "../resctrl/db/mon_groups/log"]
    with (system.resctrl(), system.resctrl_group("db") as db,
          system.resctrl_group("db/mon_groups/log") as log,
          Workload(4) as queries, Workload(5) as logger):
        queries.join_resctrl(db)
        logger.join_resctrl(db)
        logger.join_resctrl(log)
        with stat(f"-a -e {TOTAL},{TOTAL} -G {','.join(names)}") as run:
            logged = logger.stream(STREAM)
            touched = logged + queries.stream(STREAM)
            check_rmids(1, 0)
        near_each("total", run, "group", dict(zip(names, [touched, logged])))
        tap.near("mon_data", system.mon_data(db, "mbm_total_bytes", 1),
                 run.value(group=names[0]))


def on_v1(test):
    def run():
        system.use_cgroup_v1()
        test()

    run.__name__, run.__doc__ = test.__name__, test.__doc__
    return variant(run, "v1")


ON_BOTH = [whole_cgroup, one_l3, cpu_filter, each_cgroup, root]
TESTS = [*ON_BOTH, per_socket, mixed_group, kept_monitored, resctrl_groups,
         *map(on_v1, ON_BOTH)]

if __name__ == "__main__":
    main(TESTS)
