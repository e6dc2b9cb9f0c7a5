# SPDX-License-Identifier: GPL-2.0
"""scripts/report in the guest: from a default shell, beside other work, and interrupted."""

import glob
import os
import re
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager, nullcontext

from tests.lib import system, tap
from tests.lib.system import RESCTRL

INFO = f"{RESCTRL}/info/L3_MON"
REPORT = os.path.abspath("scripts/report")
MACHINE = system.read("/proc/cpuinfo").split("Emulated ")[1].split()[0]
# The percentage of write-backs that counts, after errata
WRITE_BACK = {"skylake": 50, "granite": 150}.get(MACHINE.split("-")[0], 100)

# Out of tree, and unsigned
TAINTS_OF_A_MODULE = 3 << 12


def state():
    """All that the report could leave changed."""
    files = [f"{system.CPUS}/online", "/proc/sys/kernel/perf_event_paranoid", "/proc/self/cgroup",
             "/proc/self/mounts",
             *glob.glob("/sys/kernel/mm/transparent_hugepage/khugepaged/*_millisecs")]
    found = {path: system.read(path) for path in files}
    found["taint"] = int(system.read("/proc/sys/kernel/tainted")) & ~TAINTS_OF_A_MODULE
    with nullcontext() if os.path.exists(INFO) else system.resctrl():
        # Which of these can be read depends on the mode.
        found["resctrl"] = subprocess.getoutput(
            f"cd {INFO}; grep -rs . mbm_assign_* max_threshold_occupancy *_config event_configs")
        found["groups"] = glob.glob(f"{RESCTRL}/mon_groups/*")
    found["programs"] = subprocess.getoutput("ps -eo stat=,exe= | grep -E '^[^Z].*_test$'")
    found["module"] = os.path.exists(system.MODULE)
    return found | {"cgroups": glob.glob(f"{system.CGROUP}/*/")}


@contextmanager
def report(*selftests, stderr=None):
    """Yield the running report and its file, while a small daemon works beside it."""
    before = state()
    daemon = subprocess.Popen(["sh", "-c", "while sleep 1; do ls -l /usr/bin >/dev/null; done"])
    with tempfile.TemporaryDirectory() as folder:
        try:
            with subprocess.Popen(["sh", "-c", 'ulimit -n 1024; exec "$@"', "-", REPORT,
                                   *selftests], cwd=folder, stdout=subprocess.DEVNULL,
                                  stderr=stderr) as process:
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


def finding(text, name):
    line = re.search(rf"^{name}: (.*)", text, re.MULTILINE)
    tap.check(line, f"no {name}")
    return line[1]


def figures(text, name):
    return [int(number) for number in re.findall(r"(-?\d+)%", finding(text, name))]


def expect(text, name, *wanted):
    found = figures(text, name)
    tap.check(len(found) == len(wanted) and
              all(abs(a - b) <= 20 for a, b in zip(found, wanted)), f"{name}: {found}")


def check_kinds(text):
    traits = system.run("rdt-channel", "traits").split()
    if "AuthenticAMD" in system.read("/proc/cpuinfo"):
        count = "one for each line"
    else:
        count = "sampled" if "sampled-counts" in traits else "rounded"
    tap.equal("count", finding(text, "count").split(",")[0], count)
    for kind in "bytes", "lines", "strings":
        expect(text, f"write of {kind}", 0 if "whole-line-writes" in traits else 100, WRITE_BACK)


def kinds():
    """The experiments find the kind of count and of write that the model was given"""
    text = system.run("cqm_experiments")
    tap.note(text[text.index("l2: "):])
    check_kinds(text)


def findings():
    """The report describes the machine, and its experiments find what the model does"""
    text = passing_report("probe_test")
    for part in "cpuid 0xf.1: ", "command line: console", "L3 ids: 0", "max_threshold_occupancy:":
        tap.check(part in text, f"no '{part}'")
    amd, victim_l3 = "AuthenticAMD" in text, bool(system.l2_extra())
    tap.check(("their own QM_EVTSEL" if amd else "have one QM_EVTSEL") in text, "selector")
    kept = re.search(r"^pool: (\d+) of", text, re.MULTILINE)
    # The default group has one of the model's 64 counters, and so may an earlier RMID.
    tap.equal("pool", bool(kept and 56 <= int(kept[1]) <= 64), amd)
    tap.equal("late lines", figures(text, "l2")[0] < 50, victim_l3)
    expect(text, "hit", *((0, 90) if victim_l3 else (100, 0)))
    expect(text, "write-back", WRITE_BACK, 0)
    check_kinds(text)
    if MACHINE == "skylake":
        tap.check(70 <= figures(text, "controller")[0] <= 80, "the erratum does not show")


def has_group_a():
    """Look as slowly as a monitoring daemon may. Meanwhile resctrl cannot be unmounted."""
    with os.scandir(RESCTRL) as entries:
        time.sleep(0.02)
        return any(entry.name == "a" for entry in entries)


def interrupt(selftest, in_the_thick, hang_up=False):
    """With hang_up, the report's messages have nowhere to go, as when ssh has ended."""
    with report(selftest, stderr=subprocess.PIPE) as (process, path):
        tap.wait_for(f"{selftest} to change the machine",
                     lambda: in_the_thick() or process.poll() is not None)
        if process.returncode is not None:
            tap.note(system.read(path) if os.path.exists(path) else "")
            raise tap.Failure(f"the report ended by itself: {process.stderr.read().decode()}")
        if hang_up:
            process.stderr.close()
        process.send_signal(signal.SIGHUP if hang_up else signal.SIGINT)
        process.wait()
    tap.equal("exit status", process.returncode, 130)
    tap.wait_for("the monitors to go", lambda: not system.status()["monitors"]["open"])


def interrupted():
    """An interrupted report leaves the machine as it was"""
    def cpu_is_offline():
        return system.read(f"{system.CPUS}/offline") != offline

    offline = system.read(f"{system.CPUS}/offline")
    interrupt("hotplug_test", cpu_is_offline)
    interrupt("cgroup_test", lambda: glob.glob("/run/cqm-cgroup-v1/cqm-*"))
    interrupt("resctrl_test", has_group_a, hang_up=True)
    with system.resctrl():
        interrupt("probe_test", lambda: glob.glob(f"{RESCTRL}/mon_groups/*"))


def loads_module():
    """With no driver, the report loads the module for its own time, even if it is interrupted"""
    tap.check(not os.path.exists(system.PMU), "there is a driver already")
    text = passing_report("sysfs_test")
    tap.equal("driver", finding(text, "driver"), "the module")
    tap.equal("comparisons", len(re.findall(r"^ok . perf and resctrl agree", text, re.M)), 3)
    with report("hotplug_test") as (process, _):
        tap.wait_for("an event", lambda: os.path.exists(f"{system.PMU}/status") and
                     system.status()["monitors"]["open"])
        process.send_signal(signal.SIGINT)
    tap.equal("exit status", process.returncode, 130)


def beside_resctrl():
    """The report refuses to test the module while resctrl monitors, and says what to do"""
    with system.resctrl(), report(stderr=subprocess.PIPE) as (process, _):
        said = process.communicate()[1]
    tap.check(process.returncode == 1 and b"umount /sys/fs/resctrl" in said, said)


def refused_module():
    """If the module refuses the machine, the report describes the machine and gives the reason"""
    with report() as (process, path):
        process.wait()
        text = system.read(path)
    tap.check(process.returncode == 1 and "Failed: Driver" in text and "L3 ids: 0" in text and
              "intel_cqm: " in text.split("== Kernel log")[1], text)


def choose_mbm_event_mode():
    with system.resctrl():
        system.write(f"{INFO}/mbm_assign_mode", "mbm_event")
        system.write(f"{INFO}/mbm_assign_on_mkdir", 0)
        system.write(f"{INFO}/event_configs/mbm_local_bytes/event_filter", "local_reads")


def in_either_mode():
    """The report keeps the assign mode and its settings, also when it is interrupted"""
    tap.check("[default]" in passing_report("probe_test"), "the mode is not in the report")
    choose_mbm_event_mode()
    interrupt("assign_mode_test", has_group_a, hang_up=True)


def from_mbm_event_mode():
    """The whole report passes on a machine that is in mbm_event mode, and leaves it so"""
    choose_mbm_event_mode()
    tap.check("[mbm_event]" in passing_report(), "the mode is not in the report")


def lost_counters():
    """A test that fails as AMD's counters are lost runs again, up to three attempts in all"""
    def summary(attempts_to_spoil):
        with report("core_test") as (process, path):
            while process.poll() is None:
                text = system.read(path) if os.path.exists(path) else ""
                # Until a test of this attempt has failed
                attempts = text.split("== Selftest")[1:]
                if 0 < len(attempts) <= attempts_to_spoil and "not ok" not in attempts[-1]:
                    system.run("rdt-channel", "lose")
                time.sleep(0.05)
            return process.returncode, system.read(path).split("== Summary")[1]

    status, text = summary(1)
    tap.equal(text, (status, text.count("Run again"), " 0 failed" in text), (0, 1, True))
    status, text = summary(3)
    tap.equal(text, (status, text.count("Run again"), "Failed: " in text), (1, 2, True))


tap.main([whole, kinds, findings, interrupted, loads_module, beside_resctrl, refused_module,
          in_either_mode, from_mbm_event_mode, lost_counters])
