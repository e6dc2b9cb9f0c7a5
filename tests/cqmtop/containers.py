# SPDX-License-Identifier: GPL-2.0
"""Containers that crun starts in systemd's scopes. They need scripts/guest/with-systemd."""

import json
import os
import subprocess
from tempfile import mkdtemp

from tests.lib import system, tap, workload


class Container:
    """One that runs `argv`, and sees the machine's /usr and our load."""

    def __init__(self, *argv):
        self.id = os.urandom(32).hex()
        self.cgroup = f"/machine.slice/crun-{self.id}.scope/container"
        self.bundle = mkdtemp(dir="/run")
        os.mkdir(f"{self.bundle}/root")
        for name in "lib", "lib64":
            os.symlink(f"usr/{name}", f"{self.bundle}/root/{name}")
        mounts = [{"destination": f"/{name}", "type": kind, "source": kind}
                  for name, kind in (("proc", "proc"), ("sys", "sysfs"), ("dev", "tmpfs"))]
        mounts += [{"destination": path, "type": "bind", "source": path, "options": ["bind", "ro"]}
                   for path in ("/usr", workload.PROGRAM)]
        system.write(f"{self.bundle}/config.json", json.dumps({
            "ociVersion": "1.0.0", "root": {"path": "root"}, "mounts": mounts,
            "process": {"args": argv, "cwd": "/", "user": {"uid": 0, "gid": 0}},
            "linux": {"cgroupsPath": f"machine.slice:crun:{self.id}",
                      "namespaces": [{"type": kind} for kind in ("pid", "mount", "ipc", "uts")]}}))

    def start(self, stdio=subprocess.DEVNULL):
        """Returns crun's process, which ends once the container runs, and lends it its pipes."""
        return subprocess.Popen(["crun", "--systemd-cgroup", "run", "--detach", "--bundle",
                                 self.bundle, "--pid-file", f"{self.bundle}/pid", self.id],
                                stdin=stdio, stdout=stdio, text=True)

    @property
    def pid(self):
        return int(system.read(f"{self.bundle}/pid"))


class LoadContainer(Container):
    """A running container with a load that reads when it is told to."""

    def __init__(self, cpu, *options):
        super().__init__(workload.PROGRAM, "--interactive", f"--cpus={cpu}", *options)
        self._crun = self.start(subprocess.PIPE)
        tap.equal("crun's status", self._crun.wait(), 0)
        tap.check(self._crun.stdout.readline().startswith("ready"), "the load did not start")

    def tell(self, command):
        """See cqm_load --help. Returns the bytes that it has read so far."""
        print(command, file=self._crun.stdin, flush=True)
        return int(self._crun.stdout.readline())


def start_idle(count):
    """Two at a time, as each spends half of its start waiting for systemd."""
    for first in range(0, count, 2):
        starting = [Container("/usr/bin/sleep", "inf").start()
                    for _ in range(min(2, count - first))]
        tap.equal("crun's status", {crun.wait() for crun in starting}, {0})
