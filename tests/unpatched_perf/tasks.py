# SPDX-License-Identifier: GPL-2.0
"""Debian's perf on processes and threads."""

from tests.lib import perf, system, tap
from tests.lib.program import Program
from tests.lib.workload import PROGRAM, Workload
from tests.unpatched_perf.common import (FILL, FLOOD, LOCAL, MAXIMUM, MINIMUM, OCCUPANCY, STREAM,
                                         TOTAL, check_rmids, interval_sum, main, near_each, stat)


def listed():
    """perf list | grep -i cqm"""
    output = system.run("sh", "-c", f"{perf.DEBIAN} list | grep -i cqm")
    for event in OCCUPANCY, MINIMUM, MAXIMUM, TOTAL, LOCAL:
        tap.check(event in output, f"{event} is not in:\n{output}")


def occupancy():
    """perf stat -e intel_cqm/llc_occupancy/ -p PID"""
    with Workload(4) as load, stat(f"-e {OCCUPANCY} -p {load.pid}") as run:
        touched = load.stream(FILL)
    system.check_held("occupancy", run.value(event=OCCUPANCY, unit="Bytes"), touched)


def bandwidth_intervals():
    """perf stat -I 1000 -e intel_cqm_llc/local_bytes/ -p PID"""
    with (Workload(4) as load,
          stat(f"-I 1000 -e intel_cqm_llc/local_bytes/ -p {load.pid}") as run):
        touched = load.stream(STREAM)
        run.wait_for_interval()
        touched += load.stream(STREAM)
    tap.near("sum of the intervals", interval_sum(run), touched)


def occupancy_intervals():
    """-I shows occupancy and its bounds as levels, also while the task sleeps"""
    with (Workload(4) as load,
          stat(f"-I 100 -e {OCCUPANCY},{MINIMUM},{MAXIMUM} -p {load.pid}") as run):
        touched = load.stream(FILL)
        run.wait_for_interval()
    for row in run.rows()[-6:]:
        system.check_held(f"{row.event} at {row.time}", row.value, touched)


def local_and_remote():
    """-p follows a process to the other socket, where its reads are remote"""
    with (Workload(4) as load,
          stat(f"-e {TOTAL},{LOCAL} -p {load.pid}") as run):
        local = load.stream(STREAM)
        load.move(2)
        remote = load.stream(2 * STREAM)
    tap.near("total", run.value(event=TOTAL), local + remote)
    tap.near("local", run.value(event=LOCAL), local)


def one_thread():
    """-t counts one thread of a process"""
    with Workload(4, 5) as load, stat(f"-e {TOTAL} -t {load.tids[1]}") as run:
        load.stream(STREAM)
    tap.near("total", run.value(), STREAM)


def per_thread():
    """--per-thread gives each thread its own bytes"""
    with (Workload(2, 4, 5) as load,
          stat(f"--per-thread -e {TOTAL} -p {load.pid}") as run):
        load.stream(STREAM)
    near_each("total", run, "place",
              {f"cqm_load-{tid}": STREAM for tid in load.tids})


def command():
    """-- COMMAND counts a command and its threads, and no other process"""
    # Setting up the buffer writes it, and the lines are later written back.
    size = 3 * system.l3_size()
    with Workload(2) as other:
        other.run()
        run = stat(f"-e {TOTAL} -- {PROGRAM} --size {size} --passes 8 "
                   "--threads 2 --cpus 4,5").finish()
    touched = int(run.output.split()[0])
    tap.near("total", run.value(event=TOTAL), touched + 2 * size)


def group():
    """a group of the three events is read at once"""
    with (Workload(4, node=0) as load,
          stat(f"-e {{{OCCUPANCY},{TOTAL},{LOCAL}}} -p {load.pid}") as run):
        touched = load.stream(FILL)
    system.check_held("occupancy", run.value(event=OCCUPANCY), touched)
    tap.near("total", run.value(event=TOTAL), touched)
    tap.negligible("local", run.value(event=LOCAL), touched)


def mixed_groups():
    """an event leads and follows another PMU's event in a group"""
    events = f"{{cpu-clock,{TOTAL}}},{{{LOCAL},task-clock}}"
    with Workload(4) as load, stat(f"-e {events} -p {load.pid}") as run:
        touched = load.stream(STREAM)
    tap.near("as a member", run.value(event=TOTAL), touched)
    tap.near("as the leader", run.value(event=LOCAL), touched)
    for clock in "cpu-clock", "task-clock":
        tap.check(run.value(event=clock) > 0, f"{clock} did not count")


def merge():
    """merge=1 counts four threads with one RMID"""
    with (Workload(4, 5, 6, 7) as load,
          stat(f"-e intel_cqm/total_bytes,merge=1/ -p {load.pid}") as run):
        touched = load.stream(STREAM)
        check_rmids(1, 1)
    tap.near("total", run.value(), touched)


def l3_mask():
    """l3_mask splits a process by L3"""
    first, second = (f"intel_cqm/total_bytes,l3_mask={mask}/"
                     for mask in (1, 2))
    with Workload(2) as load:
        with stat(f"-e {first} -e {second} -p {load.pid}") as run:
            expected = {first: load.stream(STREAM)}
            load.move(4)
            expected[second] = load.stream(2 * STREAM)
    near_each("bytes", run, "event", expected)


def sampled_group():
    """perf record -e '{cpu-clock,intel_cqm/total_bytes/}:S' -p PID"""
    def sampled():
        """Add up the growth that perf script shows for each sample."""
        # Only a running task is sampled, and a sample holds a value that the
        # kernel refreshes in the background.
        for _ in range(10):
            load.stream(0)
        lines = (line.split() for line in script.printed().splitlines())
        return sum(int(line[0]) for line in lines if line[1:] == [f"{TOTAL}:"])

    def started():
        sampled()
        return "cpu-clock" in script.printed()

    with Workload(4) as load:
        script = Program(
            "sh", "-c",
            f"{perf.DEBIAN} record -e '{{cpu-clock,{TOTAL}}}:S' -p {load.pid} "
            "-F 500 --no-buffering --no-bpf-event -o - | "
            f"stdbuf -oL {perf.DEBIAN} script -F period,event -i -")
        script.wait_for("the first sample", started)
        touched = load.stream(FLOOD)
        script.wait_for("a fresh sample", lambda: sampled() > 0.99 * touched)
        tap.near("total", sampled(), touched)
    tap.equal("exit status", script.finish().returncode, 0)


TESTS = [listed, occupancy, bandwidth_intervals, occupancy_intervals,
         local_and_remote, one_thread, per_thread, command, group,
         mixed_groups, merge, l3_mask, sampled_group]

if __name__ == "__main__":
    main(TESTS)
