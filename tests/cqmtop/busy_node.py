# SPDX-License-Identifier: GPL-2.0
"""`make top`: cqmtop on a node with services and containers, one of them noisy by fits."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time

from tests.cqmtop.containers import LoadContainer, start_idle
from tests.lib import system, workload
from tests.lib.system import MIB

TICK_SECONDS = 0.25


def start_service(name, cpu, size):
    """A load in a unit of its own. Returns what makes it read a number of bytes."""
    service = subprocess.Popen(
        ["systemd-run", "--quiet", "--pipe", f"--unit={name}", workload.PROGRAM, "--interactive",
         f"--cpus={cpu}", f"--size={size}"], text=True, start_new_session=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    service.stdout.readline()

    def tell(command):
        print(command, file=service.stdin, flush=True)
        service.stdout.readline()

    return tell


def keep_busy(jobs):
    """Each job is what to tell, and the MiB for each tick in turn."""
    for tick in itertools.count():
        for tell, amounts in jobs:
            tell(f"stream {amounts[tick % len(amounts)] * MIB}")
        time.sleep(TICK_SECONDS)


def main():
    print("Starting services and containers...", flush=True)
    start_idle(2)
    hog = LoadContainer(3, "--threads=2")
    jobs = [(hog.tell, [16] * 16 + [6] * 8),
            (LoadContainer(0, "--node=1").tell, [1, 2, 1]),
            (start_service("db", 2, "4M"), [4]),
            (start_service("web", 2, "2M"), [2])]
    system.run("mount", "-t", "resctrl", "resctrl", system.RESCTRL)
    os.mkdir(f"{system.RESCTRL}/gold")
    system.write(f"{system.RESCTRL}/gold/tasks",
                 system.read(f"{system.CGROUP}/system.slice/db.service/cgroup.procs"))
    threading.Thread(target=keep_busy, args=[jobs], daemon=True).start()
    # Ctrl-C is for cqmtop.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.exit(subprocess.run("cqmtop").returncode)


if __name__ == "__main__":
    main()
