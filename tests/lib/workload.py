# SPDX-License-Identifier: GPL-2.0
"""Drive cqm_load, the selftests' workload."""

import os
import subprocess

from tests.lib import system, tap

PROGRAM = os.path.join(os.environ["BUILD"], "selftests", "cqm_load")


class Workload:
    """A process with one thread on each of `cpus`, asleep until told to read.

    Its buffer is on `node`, or else beside the first thread. At the default
    size every read misses the L3, so N bytes read are N bytes of bandwidth
    and, while they fit, of occupancy. Starting one empties every L3.
    """

    def __init__(self, *cpus: int, node: int | None = None,
                 size: int | None = None, flush: bool = True) -> None:
        argv = [PROGRAM, "--interactive", f"--threads={len(cpus)}",
                f"--cpus={','.join(map(str, cpus))}"]
        if node is not None:
            argv.append(f"--node={node}")
        if size is not None:
            argv.append(f"--size={size}")
        self._process = subprocess.Popen(
            argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._bytes = 0
        self.pid = self._process.pid
        self.tids = [int(tid) for tid in self._answer().split()[1:]]
        # The buffer's pages may still be cached from their last user, in any L3.
        if flush:
            system.run("rdt-channel", "flush")

    def __enter__(self) -> "Workload":
        return self

    def __exit__(self, *exception: object) -> None:
        self._process.kill()
        self._process.communicate()

    def _answer(self) -> str:
        assert self._process.stdout
        line: str = self._process.stdout.readline()
        tap.check(line, "the workload ended")
        return line

    def _command(self, line: str) -> int:
        """Return the bytes that all threads read since the last command."""
        assert self._process.stdin
        print(line, file=self._process.stdin, flush=True)
        before, self._bytes = self._bytes, int(self._answer())
        return self._bytes - before

    def stream(self, count: int) -> int:
        """Have each thread read `count` bytes. Return the sum."""
        return self._command(f"stream {count}")

    def run(self) -> None:
        """Read until stop()."""
        self._command("run")

    def stop(self) -> int:
        """Return the bytes read since run()."""
        return self._command("stop")

    def move(self, cpu: int) -> None:
        """Move every thread to `cpu`."""
        self._command(f"cpu {cpu}")

    def join_cgroup(self, path: str) -> None:
        system.write(f"{path}/cgroup.procs", self.pid)

    def join_resctrl(self, path: str) -> None:
        for tid in self.tids:
            system.write(f"{path}/tasks", tid)
