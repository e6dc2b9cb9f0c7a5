# SPDX-License-Identifier: GPL-2.0
"""Debian's pqos, which uses the PMU in place of resctrl when it finds it."""

import os
from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FLOOD, LOCAL, OCCUPANCY, RESCTRL_EVENTS, TOTAL, main, stat

PQOS = "/usr/sbin/pqos"
OPTIONS = "-u csv -i 1".split()
INTERVAL_SECONDS = 0.1
# Not "all": that shows total - local in place of the total, and never below 0,
# so it does not add up over intervals.
NAMES = {OCCUPANCY: "llc", LOCAL: "mbl", TOTAL: "mbt"}
# As in docs/clients.md: a mount namespace in which pqos cannot see the PMU
THROUGH_RESCTRL = ("unshare", "-m", "sh", "-c",
                   f'mount -t tmpfs none {system.PMU} && exec "$@"', "-")


class Monitor(Program):
    """pqos with one group of cores or processes."""

    def __init__(self, option, members, interface="-I", events=tuple(NAMES), launcher=()):
        self.events = events
        wanted = ";".join(f"{NAMES[event]}:[{members}]" for event in events)
        super().__init__(*launcher, PQOS, interface, *OPTIONS, option, wanted)

    def __enter__(self):
        self.wait_for("the heading", lambda: "\nTime," in self.printed())
        self.wait_for_reading("\n")
        return self

    def stop(self):
        self.wait_for_reading("\n")
        super().stop()
        # It exits with 0 after a failed read too.
        tap.check(self.returncode == 0 and "Failed to poll" not in self.output,
                  f"pqos failed:\n{self.output}")

    def results(self):
        """The last occupancy and the sums of the bandwidth, in bytes."""
        lines = self.output.splitlines()
        heading = next(line for line in lines if line.startswith("Time,"))
        # From the right, because the list of cores may hold commas.
        rows = [dict(zip(heading.split(",")[::-1], line.split(",")[::-1]))
                for line in lines if ',"' in line]
        local, total = (
            sum(float(row[name]) for row in rows) * MIB * INTERVAL_SECONDS
            for name in ("MBL[MB/s]", "MBT[MB/s]"))
        return {OCCUPANCY: float(rows[-1].get("LLC[KB]", "nan")) * 1024,
                TOTAL: total, LOCAL: local}


@contextmanager
def loads():
    """Yield a local and a remote reader on socket 1, and their mon group."""
    with (system.resctrl(), system.resctrl_group("mon_groups/load") as group,
          Workload(4, 5) as local, Workload(6, node=0) as remote):
        local.join_resctrl(group)
        remote.join_resctrl(group)
        yield local, remote, group


def compare(local, remote, group, pqos_target, perf_target):
    with (Monitor(*pqos_target) as pqos,
          stat(f"-e {OCCUPANCY},{TOTAL},{LOCAL} {perf_target}") as perf):
        tap.equal("pqos's groups in resctrl",
                  os.listdir(f"{system.RESCTRL}/mon_groups"), ["load"])
        expected = {OCCUPANCY: system.l3_size(), LOCAL: local.stream(FLOOD)}
        expected[TOTAL] = expected[LOCAL] + remote.stream(FLOOD)
    for event, value in expected.items():
        tap.near(f"pqos {event}", pqos.results()[event], value)
        tap.near(f"perf {event}", perf.value(event=event), value)
        tap.near(f"resctrl {event}",
                 system.mon_data(group, RESCTRL_EVENTS[event], 1), value)


def per_core():
    """pqos -I per core agrees with perf, resctrl and the load"""
    with loads() as (local, remote, group):
        compare(local, remote, group, ["-m", "4-6"], "-C 4-6")


def per_pid():
    """pqos -I per pid agrees with perf, resctrl and the load"""
    with loads() as (local, remote, group):
        pids = f"{local.pid},{remote.pid}"
        compare(local, remote, group, ["-p", pids], f"-p {pids}")


def reset():
    """pqos -I -r cannot reset and exits with 1, but it still monitors"""
    with system.resctrl():
        plain = Program(PQOS, "-I", *OPTIONS, "-t", 0, "-m", "all:4").finish()
        resetting = Program(PQOS, "-I", *OPTIONS, "-t", 0, "-m", "all:4", "-r").finish()
    tap.equal("exit statuses", (plain.returncode, resetting.returncode), (0, 1))
    for text in "Monitoring cannot be reset", ',"4",':
        tap.check(text in resetting.output, f"no {text} in:\n{resetting.output}")


TESTS = [per_core, per_pid, reset]

if __name__ == "__main__":
    main(TESTS)
