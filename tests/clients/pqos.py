# SPDX-License-Identifier: GPL-2.0
"""Debian's pqos, which must go on using resctrl although the PMU is there."""

import os

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FLOOD, LOCAL, OCCUPANCY, TOTAL, main, stat

PQOS = "/usr/sbin/pqos"
OPTIONS = "-u csv -i 1".split()
INTERVAL_SECONDS = 0.1
GROUPS = f"{system.RESCTRL}/mon_groups"
THREADS = 300
# Not "all": that shows total - local in place of the total, and never below 0,
# so it does not add up over intervals.
NAMES = {OCCUPANCY: "llc", LOCAL: "mbl", TOTAL: "mbt"}


class Monitor(Program):
    """pqos with one group of cores or processes."""

    def __init__(self, option, members, interface="-I"):
        wanted = ";".join(f"{name}:[{members}]" for name in NAMES.values())
        super().__init__(PQOS, interface, *OPTIONS, option, wanted)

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
        return {OCCUPANCY: float(rows[-1]["LLC[KB]"]) * 1024, TOTAL: total, LOCAL: local}


def check_uses_resctrl():
    tap.wait_for("the PMU to be unused", lambda: not system.status()["monitors"]["open"])
    tap.equal("pqos's groups in resctrl", len(os.listdir(GROUPS)), 1)


def compare(targets):
    """`targets` gives pqos's and perf's for the pids of a local and a remote reader."""
    with system.resctrl(), Workload(4, 5) as local, Workload(6, node=0) as remote:
        pqos_target, perf_target = targets(f"{local.pid},{remote.pid}")
        with Monitor(*pqos_target) as pqos:
            check_uses_resctrl()
            with stat(f"-e {OCCUPANCY},{TOTAL},{LOCAL} {perf_target}") as perf:
                expected = {OCCUPANCY: system.l3_size(), LOCAL: local.stream(FLOOD)}
                expected[TOTAL] = expected[LOCAL] + remote.stream(FLOOD)
    for event, value in expected.items():
        tap.near(f"pqos {event}", pqos.results()[event], value)
        tap.near(f"perf {event}", perf.value(event=event), value)


def per_core():
    """pqos -I per core uses resctrl, and agrees with perf and the load"""
    compare(lambda pids: (["-m", "4-6"], "-C 4-6"))


def per_pid():
    """pqos -I per pid uses resctrl, and agrees with perf and the load"""
    compare(lambda pids: (["-p", pids], f"-p {pids}"))


def reset():
    """pqos -I -r removes old monitor groups, monitors, and exits with 0"""
    with system.resctrl():
        os.mkdir(f"{GROUPS}/old")
        pqos = Program(PQOS, "-I", *OPTIONS, "-t", 0, "-m", "all:0", "-r").finish()
        tap.check(pqos.returncode == 0 and ',"0",' in pqos.output, pqos.output)
        tap.equal("groups", os.listdir(GROUPS), [])
    tap.equal("complaints", [line for line in pqos.output.splitlines() if system.PMU in line],
              [f"ERROR: File {system.PMU}/type is a symlink"])


def links():
    """The folder that keeps libpqos away has a link to each of the PMU's own entries"""
    real = os.path.realpath("/sys/bus/event_source/devices/intel_cqm")
    of_any_pmu = {"perf_event_mux_interval_ms", "power", "subsystem", "uevent", "device"}
    names = set(os.listdir(real)) - of_any_pmu
    tap.check({"type", "events", "status"} <= names, f"the PMU has only {names}")
    for name in names:
        tap.equal(name, os.path.realpath(f"{system.PMU}/{name}"), f"{real}/{name}")


def many_threads():
    """pqos -I measures 300 streaming threads, which are more than there are RMIDs"""
    cpu = system.online_cpus()[-1]
    with system.resctrl(), Workload(*[cpu] * THREADS, flush=False) as load, \
            Monitor("-p", load.pid) as pqos:
        check_uses_resctrl()
        touched = load.stream(MIB)
    for event, value in {OCCUPANCY: system.l3_size(), TOTAL: touched, LOCAL: touched}.items():
        tap.near(event, pqos.results()[event], value)


if __name__ == "__main__":
    main([per_core, per_pid, reset, links, many_threads])
