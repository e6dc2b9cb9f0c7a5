# SPDX-License-Identifier: GPL-2.0
"""scripts/report in the guest: from a default shell, beside other work, and interrupted."""

import glob
import os
import re
import signal
import subprocess
import tempfile
from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.system import RESCTRL

REPORT = os.path.abspath("scripts/report")
MACHINE = system.read("/proc/cpuinfo").split("Emulated ")[1].split()[0]


def state():
    """All that the report could leave changed."""
    files = [f"{system.CPUS}/online", "/proc/sys/kernel/perf_event_paranoid", "/proc/self/cgroup",
             "/proc/self/mounts", "/proc/sys/kernel/tainted",
             *glob.glob("/sys/kernel/mm/transparent_hugepage/khugepaged/*_millisecs")]
    found = {path: system.read(path) for path in files}
    with system.resctrl():
        for name in "mbm_assign_mode", "max_threshold_occupancy", "mbm_total_bytes_config":
            found |= {path: system.read(path) for path in glob.glob(f"{RESCTRL}/info/*/{name}")}
    return found | {"cgroups": glob.glob(f"{system.CGROUP}/*/")}


@contextmanager
def report(*selftests):
    """Yield the running report and its file, while a small daemon works beside it."""
    before = state()
    daemon = subprocess.Popen(["sh", "-c", "while sleep 1; do ls -l /usr/bin >/dev/null; done"])
    with tempfile.TemporaryDirectory() as folder:
        try:
            with subprocess.Popen(["sh", "-c", 'ulimit -n 1024; exec "$@"', "-", REPORT,
                                   *selftests], cwd=folder, stdout=subprocess.DEVNULL) as process:
                yield process, f"{folder}/cqm-report.txt"
        finally:
            daemon.kill()
    tap.equal("the machine", state(), before)


def passing_report(*selftests):
    with report(*selftests) as (process, path):
        process.wait()
        text = system.read(path)
    tap.note(text if process.returncode else text[text.index("== Experiments"):])
    tap.equal("exit status", process.returncode, 0)
    return text


def whole():
    """The whole report passes, and leaves the machine as it was"""
    passing_report()


def findings():
    """The report describes the machine, and its experiments find what the model does"""
    def figures(name):
        line = re.search(rf"^{name}: .*", text, re.MULTILINE)
        tap.check(line, f"no {name}")
        return [int(number) for number in re.findall(r"(-?\d+)%", line[0])]

    def expect(name, *wanted):
        found = figures(name)
        tap.check(len(found) == len(wanted) and
                  all(abs(a - b) <= 20 for a, b in zip(found, wanted)), f"{name}: {found}")

    text = passing_report("probe_test")
    for part in "cpuid 0xf.1: ", "command line: console", "L3 ids: 0", "max_threshold_occupancy:":
        tap.check(part in text, f"no '{part}'")
    amd, victim_l3 = "AuthenticAMD" in text, bool(system.l2_extra())
    tap.check(("their own QM_EVTSEL" if amd else "have one QM_EVTSEL") in text, "selector")
    tap.equal("pool", "took the counter" in text, amd)
    tap.equal("late lines", figures("l2")[0] < 50, victim_l3)
    expect("hit", *((0, 90) if victim_l3 else (100, 0)))
    expect("write-back", {"skylake": 50, "granite": 150}.get(MACHINE, 100), 0)
    if MACHINE == "skylake":
        tap.check(70 <= figures("controller")[0] <= 80, "the erratum does not show")


def interrupted():
    """An interrupted report leaves the machine as it was"""
    def cpu_is_offline():
        return system.read(f"{system.CPUS}/offline") != offline

    offline = system.read(f"{system.CPUS}/offline")
    for selftest, in_the_thick in (
            ("hotplug_test", cpu_is_offline),
            ("cgroup_test", lambda: glob.glob("/run/cqm-cgroup-v1/cqm-*")),
            ("resctrl_test", lambda: os.path.exists(f"{RESCTRL}/a"))):
        with report(selftest) as (process, _):
            tap.wait_for(f"{selftest} to change the machine", in_the_thick)
            process.send_signal(signal.SIGINT)
        tap.equal("exit status", process.returncode, 130)
        tap.wait_for("the monitors to go", lambda: not system.status()["monitors"]["open"])


def from_mbm_event_mode():
    """The report passes on a machine that is in mbm_event mode, and leaves it so"""
    with system.resctrl():
        system.write(f"{RESCTRL}/info/L3_MON/mbm_assign_mode", "mbm_event")
    tap.check("[mbm_event]" in passing_report(), "the mode is not in the report")


tap.main([whole, findings, interrupted, from_mbm_event_mode])
