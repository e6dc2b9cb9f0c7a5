# SPDX-License-Identifier: GPL-2.0
"""The patched perf on targets that sleep, were warm, come and go, or are oddly named."""

import os
from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.system import CGROUP
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, FLOOD, OCCUPANCY, STREAM, TOTAL, main, near_each
from tests.patched_perf.common import metrics, refused, says, stat

FLOOR = "Occupancy is a floor"


@contextmanager
def offline(*cpus):
    for cpu in cpus:
        system.write(f"{system.CPUS}/cpu{cpu}/online", 0)
    try:
        yield
    finally:
        for cpu in cpus:
            system.write(f"{system.CPUS}/cpu{cpu}/online", 1)


def sleeper():
    """A task that slept has 0, in each interval and thread, but not while perf is disabled"""
    with Workload(4, 5) as load:
        with stat(f"-e {TOTAL},{OCCUPANCY} -p {load.pid}") as whole, \
                stat(f"-e {TOTAL} --per-thread -I 100 -p {load.pid}") as threads, \
                stat(f"-e {{task-clock,{TOTAL}}} -p {load.pid}") as grouped, \
                stat(f"-e {TOTAL} -D -1 -p {load.pid}") as disabled, \
                metrics(f"-M RDT -p {load.pid}") as rates:
            threads.wait_for_interval()
    tap.equal("counts", whole.values(), [0, 0])
    tap.check(len(threads.values()) >= 4 and not any(threads.values()), threads.output)
    tap.equal("in a group that never ran", grouped.value(event=TOTAL), 0)
    tap.equal("never enabled", [row.value for row in disabled.rows()], [None])
    tap.equal("rate", rates.value("rdt_memory_bandwidth", "MB/s"), 0)


def floor():
    """Occupancy comes with a note if it leaves out older lines, and only then"""
    def output(target, event=OCCUPANCY):
        return stat(f"-e {event} {target} true").finish()

    with system.resctrl(), system.cgroup("warm") as warm, system.cgroup("kept") as kept, \
            system.cgroup("empty"), Workload(4) as first, Workload(6) as second:
        system.write(f"{kept}/perf_event.cqm_monitor", 1)
        for load, group in (first, warm), (second, kept):
            load.join_cgroup(group)
            load.stream(FILL // 2)
        says(output(f"-p {first.pid}").output, FLOOR, "start them under perf")
        says(output("-a --for-each-cgroup kept,warm").output,
             FLOOR, "what warm", "perf_event.cqm_subtree")
        says(output("-C 4").output, FLOOR, "level off")
        # A kept cgroup warms its own events, and no others.
        inside = output(f"-p {second.pid}")
        says(inside.output, FLOOR)
        tap.equal("a task in a kept cgroup", inside.value(), 0)
        says(output("-C 6 -A -G kept").output, FLOOR, "less than an L3")

        whole = output("-a --for-each-cgroup kept,empty")
        system.check_held("the kept cgroup", whole.value(group="kept"), FILL // 2)
        for session in whole, output("--"), output("--task-group /"), \
                output(f"-p {first.pid}", TOTAL):
            tap.check("Note" not in session.output, f"a needless note:\n{session.output}")


def remade_cgroup():
    """perf says once that a cgroup was removed, and that it misses the new one"""
    with system.cgroup("web") as web, system.cgroup("db"), \
            stat(f"-e {TOTAL} -I 100 -a --for-each-cgroup web,db") as session, \
            stat(f"-e {TOTAL} --task-group {web}") as by_path:
        os.rmdir(web)
        os.mkdir(web)
        session.wait_for_interval()
    says(session.output, "cgroup web was removed", "miss any new cgroup")
    says(by_path.output, f"cgroup {web} was removed")
    tap.equal("notes", session.output.count("Note"), 1)


def hotplug():
    """perf names each CPU that came online, and failed reads blank only their own rows"""
    with Workload(2) as load:
        with offline(7):
            late = stat(f"-e {TOTAL} -a").__enter__()
        late.stop()
        with stat(f"-e {TOTAL} -a -A") as cpus, stat(f"-e {TOTAL} -a") as whole, \
                stat(f"-e {TOTAL} -C 2") as elsewhere:
            with offline(4, 5, 6, 7):
                touched = load.stream(FLOOD)
            load.move(5)
            load.stream(STREAM)
    says(late.output, "CPU 7 has come online")
    tap.equal("notes", late.output.count("Note"), 1)
    says(cpus.output, *(f"CPU {cpu} has come online" for cpu in range(4, 8)))
    tap.check("Note" not in elsewhere.output, f"a needless note:\n{elsewhere.output}")

    says(cpus.output, f"Cannot read {TOTAL}")
    tap.near("CPU 2", cpus.value(place="CPU2"), touched)
    tap.equal("counted", [cpus.rows(place=f"CPU{cpu}")[0].value is not None
                          for cpu in (0, 1, 3, 5)], [True, True, True, False])
    tap.equal("their sum", whole.rows()[0].value, None)


def task_by_socket():
    """-p and a command have a row for each socket, at one RMID for each"""
    with Workload(2, 5, 6) as load, \
            stat(f"-e {{{OCCUPANCY},{TOTAL}}} --per-socket -p {load.pid}") as sockets:
        each = load.stream(STREAM) / 3
        tap.wait_for("one RMID", lambda: system.rmids_used(1) == 1)
    near_each("total", sockets, "place", {"S0": each, "S1": 2 * each}, event=TOTAL)
    tap.near("occupancy", sockets.value(place="S1", event=OCCUPANCY), system.l3_size())

    command = stat(f"-e {TOTAL} --per-socket -- cqm_load -c 4 -m 1 -p 8").finish()
    tap.check(command.value(place="S1") > 8 * 4 * system.l3_size() > 20 * command.value(place="S0"),
              command.output)
    refused(f"perf stat -e {TOTAL},cs --per-socket true", "For cs", "system-wide")
    refused("perf stat -e intel_cqm/total_bytes,l3_mask=1/ --per-cache true", "its own l3_mask")
    refused(f"perf stat -e {TOTAL} --per-core true", "only available in system-wide mode")


def full_path():
    """A cgroup's full path is the same as its name"""
    with system.cgroup("web") as web, Workload(4) as load:
        load.join_cgroup(web)
        with stat(f"-e {TOTAL} -a -G {web}") as plain, \
                stat(f"-M rdt_llc_occupancy -a -G {web}/,{CGROUP}") as listed, \
                stat(f"-e {TOTAL} -a --for-each-cgroup {CGROUP}/w.*") as matched:
            touched = load.stream(FILL)
    system.check_held("-G", plain.value(group="web"), touched)
    system.check_held("after -M", listed.value(group="web/"), touched)
    tap.check(listed.value(group="/") > touched, listed.output)
    system.check_held("a pattern", matched.value(group="web"), touched)


def named_sets():
    """Each event of a cgroup has a set of its own, beside the names that the user gave"""
    given = "intel_cqm/total_bytes,merge=2/"
    with system.cgroup("web") as web, Workload(5) as load:
        load.join_cgroup(web)
        with stat(f"-v -x ; -e {TOTAL},{given},{TOTAL} -a -G web") as session:
            touched = load.stream(STREAM)
    tap.equal("terms set", [line for line in session.output.splitlines() if ": setting " in line],
              [f"{TOTAL}: setting merge={number}" for number in (3, 4)])
    tap.equal("rows", len(session.values()), 3)
    for value in session.values():
        tap.near("total", value, touched)


@contextmanager
def mounted(path, *how):
    system.run("mount", *how, "none", path)
    try:
        yield
    finally:
        system.run("umount", path)


def other_mounts():
    """A pattern matches nothing that is mounted among the cgroups, and a name gets the reason"""
    with system.cgroup("web") as web, system.cgroup("files") as files, \
            system.cgroup("named") as named, Workload(4) as load, mounted(files, "-t", "tmpfs"), \
            mounted(named, "-t", "cgroup", "-o", "none,name=other"), system.cgroup("named/web"):
        os.mkdir(f"{files}/web")
        os.symlink(web, f"{files}/link")
        load.join_cgroup(web)
        with stat(f"-e {TOTAL} -a --for-each-cgroup .*") as session:
            touched = load.stream(STREAM)
        refused(f"perf stat -e {TOTAL} -a -G named/web true", "not in the hierarchy")
        says(stat("-e cs -a -G named/web true").finish().output, "not in the hierarchy")
        refused(f"perf stat -e {TOTAL} -a -G files/web true", "not a cgroup")
    tap.equal("cgroups", sorted(row.group for row in session.rows()), ["/", "web"])
    tap.near("web", session.value(group="web"), touched)


def threads_of_cgroup():
    """--per-thread with a cgroup is refused for what it is"""
    refused(f"perf stat -e {TOTAL} -a --per-thread -G / true",
            "--per-thread cannot be used with cgroups", "cgroup.procs")


TESTS = [sleeper, floor, remade_cgroup, task_by_socket, full_path, named_sets, threads_of_cgroup,
         other_mounts, hotplug]

if __name__ == "__main__":
    main(TESTS)
