# SPDX-License-Identifier: GPL-2.0
"""cqmtop beside the rest of a server: Intel PCM, perf, and an isolated CPU."""

import os

from tests.cqmtop.common import (FAR_CPU, STREAM, Exporter, Json, by_path, cgroups, load_in, main,
                                 monitors, snapshot)
from tests.lib import perf, system, tap

MSR_IA32_PQR_ASSOC = 0xc8f
RATE = "total_bytes_per_sec"


def foreign_write():
    """after a write of IA32_PQR_ASSOC, as by PCM, one interval is missing and the figures go on"""
    with cgroups("a"), load_in("a") as load, Exporter() as top:
        load.run()
        top.fresh()
        top.pause()
        with open(f"/dev/cpu/{FAR_CPU}/msr", "wb", buffering=0) as msr:
            os.pwrite(msr.fileno(), bytes(8), MSR_IA32_PQR_ASSOC)
        load.stop()
        top.resume()
        top.fresh()
        before = top.counted("/a")
        load.stream(STREAM)
        top.fresh()
    roots = [by_path(refresh)["/"] for refresh in top.refreshes()]
    tap.equal("intervals without a rate", [root["error"] for root in roots if root[RATE] is None],
              ["the hardware lost some traffic of this interval"])
    tap.near("afterwards", top.counted("/a") - before, STREAM)


def deep_task():
    """perf stat measures a task whose cgroups under cqmtop take all the room that a thread has"""
    limit = int(system.read(f"{system.PMU}/caps/max_monitors_per_thread"))
    names = ["/".join("d" * depth) for depth in range(1, limit)]
    with cgroups(*names), load_in(names[-1]) as load, Exporter() as top:
        load.stream(STREAM)
        tap.check("error" not in top.fresh()[f"/{names[-1]}"], "it was too deep already")
        with perf.Session(perf.DEBIAN, "stat", "-e", "intel_cqm/total_bytes/",
                          "-p", load.pid) as stat:
            load.stream(STREAM)
        top.fresh()
    tap.near("perf", stat.value(), STREAM)
    tap.near("cqmtop, for an ancestor", top.counted("/d"), 2 * STREAM)


def isolated_cpu():
    """a start over 1000 cgroups, and 200 rmdirs, give an isolated CPU only a few interrupts"""
    cpu = int(system.read(f"{system.CPUS}/nohz_full"))

    def interrupts():
        rows = (line.split() for line in system.read("/proc/interrupts").splitlines())
        return sum(int(row[1 + cpu]) for row in rows if row[0] in ("CAL:", "RES:", "IWI:"))

    def check_few(what, action, nr_cgroups):
        before = interrupts()
        action()
        seen = interrupts() - before
        tap.note(f"{what}: {seen} interrupts")
        tap.check(seen < nr_cgroups / 10, f"{what}: {seen} interrupts for {nr_cgroups} cgroups")

    def one_refresh():
        tap.equal("cgroups", len(snapshot()), 1002)
        tap.wait_for("the monitors to go", lambda: not monitors())

    def remove():
        for path in doomed:
            os.rmdir(path)
        tap.wait_for("their monitors to go", lambda: monitors() == 802)

    doomed = [f"{system.CGROUP}/doomed{i}" for i in range(200)]
    with cgroups("a", *map(str, range(800))), load_in("a", cpu) as load:
        for path in doomed:
            os.mkdir(path)
        load.run()
        check_few("cqmtop -n 1", one_refresh, 1000)
        with Json():
            check_few("rmdir", remove, 200)


if __name__ == "__main__":
    main([isolated_cpu, foreign_write, deep_task])
