# SPDX-License-Identifier: GPL-2.0
"""`make top`: cqmtop on a node with services, containers and a pod that is noisy by fits."""

import itertools
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

from tests.cqmtop.common import load_in
from tests.cqmtop.containers import LoadContainer, start_idle
from tests.cqmtop.pods import Pod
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

    def stream(count):
        print(f"stream {count}", file=service.stdin, flush=True)
        service.stdout.readline()

    return stream


def keep_busy(jobs):
    """Each job is what makes a load read, and the MiB for each tick in turn."""
    for tick in itertools.count():
        for stream, amounts in jobs:
            stream(amounts[tick % len(amounts)] * MIB)
        time.sleep(TICK_SECONDS)


def main():
    print("Starting services and containers...", flush=True)
    start_idle(2)
    # The guest ends with cqmtop, so nothing is taken down.
    stack = ExitStack()
    pod = stack.enter_context(Pod("shop/indexer-0", "app", "loader").made())
    hogs = [stack.enter_context(load_in(pod.container(name), 3)) for name in pod.ids]
    remote = LoadContainer(0, "--node=1")
    jobs = [(lambda count: remote.tell(f"stream {count}"), [1, 2, 1]),
            (start_service("db", 2, "4M"), [4]),
            (start_service("web", 2, "2M"), [2]),
            *((hog.stream, [0] * 24 + [12] * 64) for hog in hogs)]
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
