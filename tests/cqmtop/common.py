# SPDX-License-Identifier: GPL-2.0
"""What the tests of cqmtop share.

They need two L3s. The test and cqmtop stay on CPU 0, and the loads run on FAR_CPU, in the other.
"""

import json
import os
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload

FAR_CPU = os.cpu_count() - 1
STREAM = 64 * MIB
SYS_PPOLL = 271


@contextmanager
def cgroups(*names):
    """Make cgroups, parents first, and yield the directory of the last."""
    with ExitStack() as stack:
        yield [stack.enter_context(system.cgroup(name)) for name in names][-1]


@contextmanager
def load_in(name, *cpus, **options):
    """A load in an existing cgroup. It has run before, and no cache is flushed for it."""
    with Workload(*cpus or [FAR_CPU], flush=False, **options) as load:
        load.join_cgroup(f"{system.CGROUP}/{name}")
        # Setting up left dirty lines, whose write-backs are not in the bytes that it reports.
        load.stream(2 * system.l3_size())
        yield load


def run(*args, **options):
    return subprocess.run(["cqmtop", *map(str, args)], capture_output=True,
                          stdin=subprocess.DEVNULL, timeout=tap.DEADLINE_SECONDS, **options)


def output(*args, **options):
    """What one quick refresh prints."""
    done = run("-n", 1, "-d", 0.1, *args, **options)
    tap.equal(f"cqmtop {args}", (done.returncode, done.stderr), (0, b""))
    return done.stdout.decode()


def by_path(refresh):
    return {cgroup["path"]: cgroup for cgroup in refresh["cgroups"]}


def by_name(refresh):
    return {workload["name"]: workload for workload in refresh["workloads"]}


def snapshot(*args, **options):
    return by_path(json.loads(output("--json", *args, **options)))


def table(*args, **options):
    return rows_of(output(*args, **options))


def rows_of(text):
    """The rows of one plain table, each by its headings."""
    lines = text.splitlines()
    start = next(i for i, line in enumerate(lines) if line.endswith("CGROUP"))
    headings = lines[start].split()
    return [dict(zip(headings, line.split(maxsplit=len(headings) - 1), strict=True))
            for line in lines[start + 1:] if line]


def bounds(field):
    """The ends of "1.2M-12M", or twice the value of "11.2M"."""
    ends = [re.fullmatch(r"([\d.]+)([KMG]?)", end) for end in field.split("-")]
    tap.check(all(ends), f"'{field}' is no figure")
    values = [float(end[1]) * 1024 ** " KMG".index(end[2] or " ") for end in ends]
    return values[0], values[-1]


def number(field):
    tap.check("-" not in field, f"'{field}' is not one number")
    return bounds(field)[0]


def monitors():
    return system.status()["monitors"]["open"]


def on_module():
    return "module" in system.status()


def let_module_catch_up():
    """The module learns of a mkdir or rmdir a moment later. All cgroups must be watched."""
    if on_module():
        count = sum(1 for _ in os.walk(system.CGROUP))
        tap.wait_for("a monitor for each cgroup", lambda: monitors() == count)


class Json(Program):
    """cqmtop --json, running from the start of a with block."""

    def __init__(self, *args, delay=1, prefix=()):
        super().__init__(*prefix, "cqmtop", "--json", "-d", delay, *args)

    def __enter__(self):
        self.wait_for("the first refresh", self.printed)
        return self

    def refreshes(self):
        return [json.loads(line) for line in (self.output or self.printed()).splitlines()]

    def pause(self):
        """Stop it between two refreshes, so that one interval has all that happens meanwhile."""
        def stopped_asleep():
            self.process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, self.process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            if system.read(f"/proc/{self.process.pid}/syscall").startswith(f"{SYS_PPOLL} "):
                return True
            self.resume()
            return False

        self.wait_for("its sleep", stopped_asleep)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)

    def fresh(self):
        """The cgroups in a refresh that began after this call."""
        self.wait_for_reading("\n")
        return by_path(json.loads(self.printed().splitlines()[-1]))

    def workloads(self):
        """The same for the workloads."""
        self.wait_for_reading("\n")
        return by_name(json.loads(self.printed().splitlines()[-1]))

    def moved(self, path, pick=lambda cgroup: cgroup["total_bytes_per_sec"]):
        """Turn the rates that it has printed back into bytes."""
        return sum(pick(by_path(refresh)[path]) * refresh["interval"]
                   for refresh in self.refreshes() if path in by_path(refresh))


class Exporter(Json):
    """The same with Prometheus's counters, which are bytes however short the intervals are."""

    def __init__(self):
        self.folder = TemporaryDirectory()
        super().__init__("--prometheus", f"{self.folder.name}/c.prom", delay=0.2)

    def counted(self, path):
        """In FAR_CPU's L3, over the intervals that had a rate"""
        return series(system.read(f"{self.folder.name}/c.prom"))[
            f'cqm_memory_traffic_bytes_total{{id="{path}",l3="{system.l3_of(FAR_CPU)}"}}']


def series(text):
    """Map each "name{labels}" of a Prometheus file to its value."""
    pairs = [line.rsplit(" ", 1) for line in text.split("\n") if line and line[0] != "#"]
    tap.equal("distinct series", len(dict(pairs)), len(pairs))
    return {name: int(value) for name, value in pairs}


def unpacked(package, program=None):
    return f"{os.environ['BUILD']}/unpacked/{package}/usr/bin/{program or package}"


def main(tests):
    system.stay_on_cpu0()
    tap.main(tests)
