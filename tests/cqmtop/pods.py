# SPDX-License-Identifier: GPL-2.0
"""A pod's cgroups and log files, as the kubelet and containerd make them."""

import hashlib
import os
import uuid
from contextlib import ExitStack, contextmanager

from tests.lib import system

BURSTABLE = "kubepods.slice/kubepods-burstable.slice"


class Pod:
    """Only names and paths, until it is made. Its cgroups' names lack the first slash."""

    def __init__(self, name, *containers):
        self.namespace, self.name = name.split("/")
        self.uid = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        self.cgroup = f"{BURSTABLE}/kubepods-burstable-pod{self.uid.replace('-', '_')}.slice"
        self.ids = {container: self.new_id(container) for container in containers}

    def new_id(self, seed):
        return hashlib.sha256(f"{self.uid}{seed}".encode()).hexdigest()

    def container(self, name):
        return f"{self.cgroup}/cri-containerd-{self.ids[name]}.scope"

    def write_logs(self, root=""):
        os.makedirs(f"{root}/var/log/pods/{self.namespace}_{self.name}_{self.uid}", exist_ok=True)
        os.makedirs(f"{root}/var/log/containers", exist_ok=True)
        for name, id in self.ids.items():
            system.write(f"{root}/var/log/containers/{self.name}_{self.namespace}_{name}-{id}.log",
                         "")

    @contextmanager
    def made(self):
        with ExitStack() as stack:
            for name in "kubepods.slice", BURSTABLE, self.cgroup, *map(self.container, self.ids):
                if not os.path.exists(f"{system.CGROUP}/{name}"):
                    stack.enter_context(system.cgroup(name))
            self.write_logs()
            yield self
