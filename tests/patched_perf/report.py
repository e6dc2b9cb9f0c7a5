# SPDX-License-Identifier: GPL-2.0
"""perf stat report prints what perf stat record printed."""

import os
import tempfile
from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, TOTAL, main
from tests.patched_perf.common import ALL_METRICS, Metrics, says, stat


def rows(output):
    """What a run printed, but for its messages."""
    return [line for line in output.splitlines() if line.startswith("{")]


@contextmanager
def recorded(arguments):
    """Record around a with block, and check that the report is the same."""
    result = Metrics()
    with tempfile.NamedTemporaryFile() as data:
        with stat(f"-j record -o {data.name} {arguments}") as live:
            result.session = live
            yield result
        report = stat(f"-j report -i {data.name}").finish()
    tap.check(report.returncode == 0 and rows(report.output) == rows(live.output),
              f"{arguments} printed:\n{live.output}but its report:\n{report.output}")
    result.parse(report.output)


def targets():
    """The report of tasks, CPUs, cgroups and task groups has their names and metrics"""
    with system.resctrl(), system.resctrl_group("gold") as gold, system.cgroup("web") as web, \
            system.cgroup("idle"), Workload(5) as load:
        load.join_cgroup(web)
        load.join_resctrl(gold)
        with recorded(f"-M {ALL_METRICS} -p {load.pid}") as task, \
                recorded(f"-M {ALL_METRICS} -C 5") as cpu, \
                recorded(f"-M {ALL_METRICS} -a --per-socket -G web,idle") as cgroups, \
                recorded(f"-M {ALL_METRICS} -I 1000000 --task-group gold") as group, \
                recorded(f"-M {ALL_METRICS} --per-socket -p {load.pid}") as sockets:
            touched = load.stream(FILL)
    size = system.l3_size()
    task.check_occupancy(touched, 2 * size)
    tap.check(cpu.value("rdt_llc_occupancy", "MiB") * MIB > 0.95 * touched, cpu.output)
    cgroups.check_occupancy(touched, size, cgroup="web", socket="S1")
    group.check_occupancy(touched, 2 * size, cgroup="gold")
    sockets.check_occupancy(touched, size, socket="S1")


def failures():
    """The report has the failed reads and the notes of the run"""
    with system.resctrl(), system.resctrl_group("kept"):
        os.mkdir(f"{system.RESCTRL}/gone")
        os.mkdir(f"{system.CGROUP}/web")
        with recorded("-M RDT -C 4 -I 200 --task-group gone,kept") as groups, \
                recorded(f"-e {TOTAL} -C 4 -G web") as cgroup:
            groups.session.wait_for_interval()
            os.rmdir(f"{system.RESCTRL}/gone")
            os.rmdir(f"{system.CGROUP}/web")
    counted = [row["counter-value"] != "<not counted>" for row in groups.rows
               if row.get("event") == TOTAL and row["cgroup"] == "gone"]
    tap.check(counted[0] and not counted[-1], groups.output)
    says(cgroup.output, "cgroup web was removed")


def tool_events():
    """duration_time is recorded beside other events, and a refused event ends the run cleanly"""
    with tempfile.NamedTemporaryFile() as data:
        live = stat(f"record -o {data.name} -e cpu-clock,duration_time -a true").finish()
        report = stat(f"report -i {data.name}").finish()
        tap.equal("rows", report.rows(), live.rows())
        tap.check(report.value(event="duration_time") > 0, report.output)
        failed = stat(f"record -o {data.name} -e {TOTAL}u true").finish()
    tap.check(failed.returncode > 0, f"status {failed.returncode}:\n{failed.output}")
    says(failed.output, "every privilege level")


def pipe():
    """A recording in a pipe has its names and metrics too"""
    with system.cgroup("web") as web:
        script = (f"perf stat record -M RDT -a -G web -- sh -c 'echo $$ >{web}/cgroup.procs; "
                  "exec cqm_load -c 4 -m 1 -p 1 >/dev/null' | perf stat -j report")
        result = Metrics()
        result.parse(Program("sh", "-c", script).finish().output)
    tap.check(result.value("rdt_llc_occupancy", "MiB", cgroup="web") * MIB >
              0.95 * system.l3_size(), result.output)
    tap.check(result.value("rdt_memory_bandwidth", "MB/s", cgroup="web") > 0, result.output)


TESTS = [targets, failures, tool_events, pipe]

if __name__ == "__main__":
    main(TESTS)
