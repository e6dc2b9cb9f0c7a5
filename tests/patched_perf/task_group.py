# SPDX-License-Identifier: GPL-2.0
"""perf stat --task-group."""

import os
import shlex

from tests.lib import perf, system, tap
from tests.lib.system import RESCTRL, resctrl, resctrl_group
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (FILL, OCCUPANCY, STREAM, TOTAL, interval_sum, main,
                                         near_each)
from tests.patched_perf.common import completions, metrics, refused, says, stat


def names():
    """A group is found by name or path, and its row has that label"""
    with resctrl(), resctrl_group("gold"), resctrl_group("gold/mon_groups/db") as db, \
            resctrl_group("mon_groups/web") as web, resctrl_group("idle"), \
            Workload(4) as big, Workload(6) as small:
        big.join_resctrl(f"{RESCTRL}/gold")
        big.join_resctrl(db)
        small.join_resctrl(web)
        in_db = ["gold", f"{RESCTRL}/gold/", "db", "gold/mon_groups/db", os.path.relpath(db)]
        with stat(f"-x ; -e {TOTAL} -a --task-group {','.join(in_db)} "
                  "--task-group web,idle") as session:
            expected = dict.fromkeys(in_db, big.stream(2 * STREAM))
            expected["web"] = small.stream(STREAM)
    near_each("total", session, "group", expected)
    tap.negligible("idle", session.value(group="idle"), STREAM)


def odd_name():
    """A name is neither a pattern nor JSON"""
    name = 'c++ "x" [1]\\'
    with resctrl(), resctrl_group(name) as group, Workload(4) as load:
        load.join_resctrl(group)
        with stat(f"-j -e {TOTAL} --task-group {shlex.quote(name)}") as session:
            touched = load.stream(STREAM)
    [row] = perf.parse_json(session.output)
    tap.equal("label", row["cgroup"], name)
    tap.near("total", float(row["counter-value"]), touched)


def rows():
    """-C gives an L3, -A gives CPUs and -I gives intervals"""
    with resctrl(), resctrl_group("gold") as group, Workload(2, 5) as load:
        load.join_resctrl(group)
        with stat(f"-e {TOTAL} -C 4 --task-group gold") as cache, \
                stat(f"-e {TOTAL} -a -A --task-group gold") as cpus, \
                stat(f"-e {TOTAL} -I 100 --task-group gold") as intervals:
            each = load.stream(STREAM) / 2
            intervals.wait_for_interval()
            each += load.stream(STREAM) / 2
    tap.near("-C 4", cache.value(group="gold"), each)
    near_each("total", cpus, "place", {"CPU2": each, "CPU5": each})
    tap.near("intervals", interval_sum(intervals), 2 * each)


def default_metrics():
    """With no event, a task group gets the RDT metrics"""
    with resctrl(), resctrl_group("gold") as group, Workload(4) as load:
        load.join_resctrl(group)
        with metrics("--task-group gold") as result:
            touched = load.stream(FILL)
    system.check_held("occupancy",
                      result.value("rdt_llc_occupancy", "MiB", cgroup="gold") * system.MIB,
                      touched)
    result.check_rate("rdt_memory_bandwidth", touched, cgroup="gold")


def repeat():
    """-r opens the directory again, and the workload never holds it"""
    with resctrl():
        session = stat(f"-r 2 -x ; -e {TOTAL} --task-group / -- "
                       "sh -c 'ls -l /proc/$$/fd /proc/$PPID/fd'").finish()
    tap.check(session.value(group="/") > 0, "no traffic in the default group")
    says(session.output, "perf_event")
    tap.check(RESCTRL not in session.output, f"an open directory:\n{session.output}")


def removal():
    """A group can be removed and resctrl unmounted under perf, which says so"""
    with resctrl(), resctrl_group("kept"):
        os.mkdir(f"{RESCTRL}/gone")
        with stat(f"-e {TOTAL},{OCCUPANCY} --task-group gone,kept") as session:
            os.rmdir(f"{RESCTRL}/gone")
    says(session.output, f"Cannot read {TOTAL} for gone: The resctrl group was removed")
    tap.equal("counted", [(row.group, row.value is not None) for row in session.rows()],
              [("gone", False)] * 2 + [("kept", True)] * 2)

    system.run("mount", "-t", "resctrl", "resctrl", RESCTRL)
    with stat(f"-e {TOTAL} --task-group /") as session:
        system.run("umount", RESCTRL)
    says(session.output, "resctrl was unmounted", "<not counted>")


def refusals():
    """A wrong name, event or target is refused with the reason"""
    command = f"perf stat -e {TOTAL} --task-group"
    refused(f"{command} gold true", "resctrl is not mounted")
    with resctrl(), resctrl_group("gold"), resctrl_group("mon_groups/db"), \
            resctrl_group("gold/mon_groups/db"):
        refused(f"{command} gold,info true", "Cannot find task group 'info'")
        refused(f"{command} . true", "Cannot find task group '.'")
        refused(f"{command} db true", "Several monitor groups are called 'db'")
        refused(f"{command} gold, true", "empty name")
        refused(f"{command} gold -p 1", "cannot be used with")
        refused(f"{command} gold -e cpu-clock true", "cpu-clock is not one")


def completion():
    """bash completes the names of groups"""
    with resctrl(), resctrl_group("gold"), resctrl_group("gold/mon_groups/go"), \
            resctrl_group("web"):
        tap.equal("completions", completions("--task-group", "g"), {"gold", "go"})


if __name__ == "__main__":
    main([names, odd_name, rows, default_metrics, repeat, removal, refusals, completion])
