# SPDX-License-Identifier: GPL-2.0
"""The guest as a test sees it: topology, cgroups, resctrl and the PMU."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile

from tests.lib import tap

MIB = 1 << 20
CGROUP = "/sys/fs/cgroup"
RESCTRL = "/sys/fs/resctrl"
PMU = "/sys/devices/intel_cqm"
# A built-in driver has the folder too, for its parameters, but not this file.
MODULE = "/sys/module/intel_cqm/initstate"
CPUS = "/sys/devices/system/cpu"
# Haswell and Broadwell
INCLUSIVE_MODELS = 0x3f, 0x4f, 0x56


def read(path: str) -> str:
    with open(path) as file:
        return file.read().strip()


def write(path: str, value: object) -> None:
    with open(path, "w") as file:
        file.write(f"{value}\n")


def run(*argv: str) -> str:
    """Run a program that must succeed, and return its standard output."""
    result = subprocess.run(argv, capture_output=True, text=True,
                            timeout=tap.DEADLINE_SECONDS)
    tap.check(result.returncode == 0,
              f"{' '.join(argv)}: exit status {result.returncode}\n"
              f"{result.stdout}{result.stderr}")
    return result.stdout


def l3_of(cpu: int) -> int:
    return int(read(f"{CPUS}/cpu{cpu}/cache/index3/id"))


def socket_of(cpu: int) -> int:
    return int(read(f"{CPUS}/cpu{cpu}/topology/physical_package_id"))


def _cache_size(index: int) -> int:
    return int(read(f"{CPUS}/cpu0/cache/index{index}/size").removesuffix("K")) * 1024


def l3_size() -> int:
    return _cache_size(3)


def l2_extra() -> int:
    """What a core can cache that its L3 does not hold."""
    with open("/proc/cpuinfo") as file:
        pairs = (line.partition(":") for line in takewhile(str.strip, file))
        cpu = {key.strip(): value.strip() for key, _, value in pairs}
    inclusive = cpu["cpu family"] == "6" and int(cpu["model"]) in INCLUSIVE_MODELS
    return 0 if inclusive else _cache_size(2)


def check_held(what: str, seen: float, filled: float, cores: int = 1) -> None:
    """Check the occupancy of what some cores have filled. Their L2s keep a part out of the L3."""
    tap.near(what, seen, min(max(seen, filled - cores * l2_extra()), filled))


def online_cpus() -> list[int]:
    spans = (span.split("-") for span in read(f"{CPUS}/online").split(","))
    return [cpu for span in spans for cpu in range(int(span[0]), int(span[-1]) + 1)]


def l3_cpus() -> dict[int, list[int]]:
    """Map each L3 id to its online CPUs."""
    domains: dict[int, list[int]] = {}
    for cpu in online_cpus():
        domains.setdefault(l3_of(cpu), []).append(cpu)
    return domains


def stay_on_cpu0() -> None:
    """Keep this process and what it starts out of the other L3s.

    That includes khugepaged, which on Debian's kernels copies our heaps to huge pages.
    Each copy evicts 4 MiB from the L3 that it runs in.
    """
    os.sched_setaffinity(0, {0})
    for pid in subprocess.getoutput("pgrep -x khugepaged").split():
        os.sched_setaffinity(int(pid), {0})


def nested_keys(text: str) -> dict[str, dict[str, int]]:
    """Parse lines of the form `NAME key=N key=N`."""
    table = {}
    for line in text.splitlines():
        name, *fields = line.split()
        pairs = (field.split("=") for field in fields)
        table[name] = {key: int(value) for key, value in pairs}
    return table


def status() -> dict[str, dict[str, int]]:
    """The PMU's status file, as in status()["L3_00"]["used"]."""
    return nested_keys(read(f"{PMU}/status"))


def catch_up() -> None:
    """The module works in the background. Wait until it has caught up with the present."""
    def caught_up() -> bool:
        now = status()
        return now["module"]["refreshes"] >= goal or not now["monitors"]["open"]

    if os.path.exists(MODULE):
        # The pass that ends next may have begun already.
        goal = status()["module"]["refreshes"] + 2
        tap.wait_for("the module to refresh its events", caught_up)


def rmids_used(l3: int) -> int:
    return status()[f"L3_{l3:02}"]["used"]


@contextmanager
def _directory(path: str) -> Iterator[str]:
    os.mkdir(path)
    try:
        yield path
    finally:
        os.rmdir(path)


@contextmanager
def cgroup(name: str) -> Iterator[str]:
    """Make a cgroup and yield its path. Its tasks must end before it does."""
    with _directory(f"{CGROUP}/{name}") as path:
        yield path


def use_cgroup_v1() -> None:
    """Mount perf_event's v1 hierarchy in place of cgroup v2.

    There is no sure way back: a hierarchy outlives its last unmount while a
    removed cgroup is still being freed.
    """
    if not os.path.exists(f"{CGROUP}/tasks"):
        run("umount", CGROUP)
        run("mount", "-t", "cgroup", "-o", "perf_event", "cgroup", CGROUP)


def unmount_resctrl() -> None:
    """It is busy for as long as another program, such as cqmtop, looks into it."""
    def unmounted() -> bool:
        done = subprocess.run(["umount", RESCTRL], capture_output=True, text=True)
        tap.check(not done.returncode or os.path.ismount(RESCTRL), done.stderr)
        return not done.returncode

    tap.wait_for("resctrl to be unmounted", unmounted)


@contextmanager
def resctrl() -> Iterator[str]:
    """Mount resctrl and yield its path."""
    run("mount", "-t", "resctrl", "resctrl", RESCTRL)
    try:
        yield RESCTRL
    finally:
        unmount_resctrl()


@contextmanager
def resctrl_group(name: str) -> Iterator[str]:
    """Make a group such as "db" or "db/mon_groups/x" and yield its path."""
    with _directory(f"{RESCTRL}/{name}") as path:
        yield path


def mon_data(group: str, event: str, l3: int) -> int:
    """Read an event such as mbm_total_bytes from a resctrl group's path."""
    return int(read(f"{group}/mon_data/mon_L3_{l3:02}/{event}"))
