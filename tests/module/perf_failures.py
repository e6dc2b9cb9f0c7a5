# SPDX-License-Identifier: GPL-2.0
"""Debian's perf prints no number for an event that has failed, or that the module refuses."""

import os
import re
import signal
from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.workload import PROGRAM, Workload
from tests.unpatched_perf.common import STREAM, TOTAL, main, stat, variant

CPU = os.cpu_count() - 1
# It prints "ready PID", and at SIGUSR1 reads a little and exits.
COMMAND = f"{PROGRAM} --wait --size 1M --passes 1 --cpus {CPU}"


def failed(cause):
    return system.status()["failed_events"][cause]


def giving_way():
    return system.status()["module"]["resctrl_monitoring"]


def mount_resctrl():
    with system.resctrl():
        tap.wait_for("the module to give way", giving_way)
    tap.wait_for("the module to resume", lambda: not giving_way())


def flag_error():
    system.run("rdt-channel", "error", "1")
    system.catch_up()
    system.run("rdt-channel", "error", "0")


@contextmanager
def older_monitors(cause):
    """As many as one thread can have, if that is what is to fail."""
    if cause != "over_limit":
        yield
        return
    limit = int(system.read(f"{system.PMU}/caps/max_monitors_per_thread"))
    events = ",".join(f"intel_cqm/total_bytes,merge={1 + number}/" for number in range(limit))
    with stat(f"-C {CPU} -e {events}"):
        yield


# The events to open, and what to do once the target has run
CAUSES = {"gave_way": (TOTAL, mount_resctrl),
          "lost_count": (TOTAL, flag_error),
          "over_limit": (TOTAL, system.catch_up),
          "mixed_group": (f"{{{TOTAL},task-clock}}", system.catch_up)}


def check_no_number(run):
    tap.equal(f"the counts in\n{run.output}", [row.value for row in run.rows(event=TOTAL)], [None])


def attached(cause):
    """perf stat -p PID prints no number"""
    events, provoke = CAUSES[cause]
    before = failed(cause)
    with (Workload(CPU, size=STREAM, flush=False) as load, older_monitors(cause),
          stat(f"-e {events} -p {load.pid}") as run):
        load.stream(STREAM)
        provoke()
        load.stream(STREAM)
    check_no_number(run)
    tap.check(failed(cause) > before, "the status file does not count it")


def command(cause):
    """perf stat -- COMMAND prints no number, though the command exits after the failure"""
    events, provoke = CAUSES[cause]
    with older_monitors(cause):
        run = stat(f"-e {events} -- {COMMAND}")
        run.wait_for("the command", lambda: "ready" in run.printed())
        provoke()
        os.kill(int(re.search(r"ready (\d+)", run.printed())[1]), signal.SIGUSR1)
        check_no_number(run.finish())


def one_l3_fails():
    """perf stat -a prints no number when one L3's count is lost"""
    with Workload(CPU) as load, stat(f"-a -e {TOTAL}") as run:
        load.stream(STREAM)
        system.run("rdt-channel", "error", "--l3", "1", "1")
        system.catch_up()
        system.run("rdt-channel", "error", "0")
    check_no_number(run)


def l3_comes_back():
    """perf stat -a -G prints no number when the cgroup runs in an L3 that has been offline"""
    far = system.l3_cpus()[system.l3_of(CPU)]
    with system.cgroup("p1") as path, Workload(0) as load:
        load.join_cgroup(path)
        with stat(f"-a -e {TOTAL} -G p1") as run:
            load.stream(STREAM)
            for online in 0, 1:
                for cpu in far:
                    system.write(f"{system.CPUS}/cpu{cpu}/online", online)
            load.move(CPU)
            load.stream(STREAM)
            system.catch_up()
    check_no_number(run)


def refused():
    """perf stat prints no number while resctrl monitors, or for a group that a clock leads"""
    def check(events):
        run = stat(f"-e {events} -- true").finish()
        tap.note(run.output)
        tap.check(TOTAL in run.output and
                  all(row.value is None for row in run.rows(event=TOTAL)), "it counted")

    check(f"{{task-clock,{TOTAL}}}")
    with system.resctrl():
        tap.wait_for("the module to give way", giving_way)
        check(TOTAL)


if __name__ == "__main__":
    main([*(variant(test, cause, cause) for cause in CAUSES for test in (attached, command)),
          one_l3_fails, l3_comes_back, refused])
