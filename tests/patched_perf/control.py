# SPDX-License-Identifier: GPL-2.0
"""The patched perf with events that are disabled for a part of the run.

It needs two inclusive L3s of two CPUs each.
"""

import os
import signal
import tempfile
import time
from contextlib import contextmanager

from tests.lib import perf, system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (FILL, MAXIMUM, MINIMUM, OCCUPANCY, STREAM, TOTAL, main,
                                         variant)
from tests.patched_perf.common import Metrics, says, stat


@contextmanager
def control():
    """Yield the options that start perf disabled, and a function that gives it a command."""
    with tempfile.TemporaryDirectory() as folder:
        fifos = f"{folder}/commands", f"{folder}/answers"
        for fifo in fifos:
            os.mkfifo(fifo)
        with open(fifos[0], "r+b", 0) as commands, open(fifos[1], "r+b", 0) as answers:
            def tell(command):
                commands.write(f"{command}\n".encode())
                answers.read(64)

            yield f"-D -1 --control fifo:{','.join(fifos)}", tell


def delayed_command():
    """With -D, a command's occupancy has what it filled during the delay"""
    with control() as (options, tell), tempfile.NamedTemporaryFile() as ready:
        # It writes its buffer, prints "ready PID" and waits.
        script = f"exec cqm_load -c 2 -s {FILL} -w >{ready.name}"
        system.run("rdt-channel", "flush")
        session = stat(f"{options} -e {OCCUPANCY} -- sh -c '{script}'")
        session.wait_for("the buffer", lambda: system.read(ready.name))
        tell("enable")
        os.kill(int(system.read(ready.name).split()[1]), signal.SIGTERM)
        session.finish()
    tap.check(session.value() >= FILL, session.output)


def delayed_gauges():
    """With -D, occupancy follows every kind of target from the start, and bandwidth does not"""
    gauges = OCCUPANCY, MINIMUM, MAXIMUM
    for target, events in (("-p {pid}", ",".join([*gauges, TOTAL])),
                           ("-p {pid}", "{" + ",".join(["task-clock", TOTAL, *gauges]) + "}"),
                           ("-a -G web", "{" + ",".join([*gauges, TOTAL]) + "}"),
                           ("-C 2,3", ",".join([*gauges, TOTAL]))):
        with system.cgroup("web") as web, Workload(2) as load, control() as (options, tell):
            load.join_cgroup(web)
            with stat(f"{options} -e {events} {target.format(pid=load.pid)}") as session:
                before = load.stream(2 * FILL)
                tell("enable")
                after = load.stream(FILL)
        for gauge in gauges:
            tap.near(f"{gauge} of {target}", session.value(event=gauge), before + after)
        tap.check(0.95 * after < session.value(event=TOTAL) < after + before / 2, session.output)


def delayed_samples():
    """With -D, perf record's samples have the occupancy from the start too"""
    with Workload(2) as load, control() as (options, tell), tempfile.NamedTemporaryFile() as data:
        with perf.Session(perf.PATCHED, "record", *options.split(), "-B", "-N", "--synth=no",
                          "--no-bpf-event", "-o", data.name, "-c", 10000000, "-p", load.pid,
                          "-e", f"{{cpu-clock,{OCCUPANCY}}}:S"):
            touched = load.stream(FILL)
            tell("enable")
            # Each of these uses some time, and fills next to nothing.
            for _ in range(2000):
                load.stream(0)
        lines = system.run(perf.PATCHED, "script", "-i", data.name, "-F", "period,event")
    periods = [int(line.split()[0]) for line in lines.splitlines() if OCCUPANCY in line]
    tap.check(periods, f"no samples of the occupancy in:\n{lines}")
    tap.near("last period", periods[-1], touched)


def rate(arguments):
    """A rate is over the time enabled, in the run and in its report"""
    result = Metrics()
    with Workload(2) as load, control() as (options, tell), tempfile.NamedTemporaryFile() as data:
        with stat(f"-j record -o {data.name} {options} -M RDT "
                  + arguments.format(pid=load.pid)) as session:
            moved = 0
            for _ in range(2):
                asked = time.monotonic()
                tell("enable")
                enabled = time.monotonic()
                moved += load.stream(8 * STREAM)
                result.shortest += time.monotonic() - enabled
                tell("disable")
                result.longest += time.monotonic() - asked
                # The time disabled must stand out, however slow the host was.
                time.sleep(result.longest)
        report = stat(f"-j report -i {data.name}").finish()
    labels = {"socket": "S1"} if "--per-socket" in arguments else {}
    for output in session.output, report.output:
        result.parse(output)
        result.check_rate("rdt_memory_bandwidth", moved, **labels)


def by_name():
    """An event can be enabled by its name, unless a metric would then be wrong"""
    local = "intel_cqm/local_bytes/"
    with Workload(2) as load, control() as (options, tell), \
            stat(f"{options} -e {local} -M RDT -p {load.pid}") as session:
        tell(f"enable {local}")
        tell(f"enable {TOTAL}")
        touched = load.stream(STREAM)
    says(session.output, f"a metric uses '{TOTAL}'")
    tap.near("local", session.value(event=local), touched)
    tap.check(not session.rows(event=TOTAL)[0].value, session.output)


if __name__ == "__main__":
    main([delayed_command, delayed_gauges, delayed_samples, variant(rate, "task", "-p {pid}"),
          variant(rate, "sockets", "-a --per-socket"), by_name])
