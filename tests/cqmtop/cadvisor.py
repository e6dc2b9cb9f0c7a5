# SPDX-License-Identifier: GPL-2.0
"""The calls of cAdvisor's perf collector, replayed on the configuration in docs/cqmtop.md.

They follow its perf/collector_libpfm.go: setup(), setAttributes() and getPerfValues().
"""

import ctypes
import fcntl
import json
import os
import re
import struct
from collections import Counter
from contextlib import contextmanager

from tests.cqmtop.common import STREAM, Json, cgroups, load_in, main
from tests.lib import system, tap
from tests.lib.system import MIB

PERF_EVENT_OPEN = 298
FLAG_PID_CGROUP, FLAG_FD_CLOEXEC = 4, 8
SAMPLE_IDENTIFIER = 1 << 16
# Both times, the ids and the group
READ_FORMAT = 0xf
DISABLED, INHERIT = 1, 2
IOC_ENABLE, IOC_RESET, IOC_FLAG_GROUP = 0x2400, 0x2403, 1
ATTR_SIZE = 128

libc = ctypes.CDLL(None, use_errno=True)


def documented_configuration():
    """Run the page's commands, which write the file."""
    commands = re.search(r"^    type=.*?^    EOF$", system.read("docs/cqmtop.md"), re.M | re.S)[0]
    system.run("sh", "-c", "cd /run\n" + re.sub(r"(?m)^    ", "", commands))
    return json.loads(system.read("/run/perf.json"))["core"]


def open_event(event, cgroup, cpu, leader):
    attr = struct.pack("IIQQQQQ", event["type"], ATTR_SIZE, int(event["config"][0], 0), 0,
                       SAMPLE_IDENTIFIER, READ_FORMAT, INHERIT | (DISABLED if leader < 0 else 0))
    fd = libc.syscall(PERF_EVENT_OPEN, ctypes.create_string_buffer(attr, ATTR_SIZE), cgroup, cpu,
                      leader, ctypes.c_ulong(FLAG_PID_CGROUP | FLAG_FD_CLOEXEC))
    tap.check(fd >= 0, f"opening {event}: {os.strerror(ctypes.get_errno())}")
    return fd


@contextmanager
def collector(path):
    """Yields a function that gives container_perf_events_total, summed over the CPUs."""
    configuration = documented_configuration()
    custom = {event["name"]: event for event in configuration["custom_events"]}
    cgroup, cpus = os.open(path, os.O_RDONLY), range(os.cpu_count())
    fds, groups = [], []
    for names in configuration["events"]:
        leaders = [open_event(custom[names[0]], cgroup, cpu, -1) for cpu in cpus]
        fds += leaders + [open_event(custom[name], cgroup, cpu, leaders[cpu])
                          for name in names[1:] for cpu in cpus]
        for leader in leaders:
            fcntl.ioctl(leader, IOC_RESET, IOC_FLAG_GROUP)
            fcntl.ioctl(leader, IOC_ENABLE, IOC_FLAG_GROUP)
            groups.append((leader, names))
    os.close(cgroup)

    def read():
        sums = Counter()
        for leader, names in groups:
            _, enabled, running, *values = struct.unpack(f"{3 + 2 * len(names)}Q",
                                                         os.read(leader, 24 + 16 * len(names)))
            scale = enabled / running if enabled and running else 1
            sums.update({name: value * scale for name, value in zip(names, values[::2])})
        return sums

    try:
        yield read
    finally:
        for fd in fds:
            os.close(fd)


def replay():
    """cAdvisor's calls give a container's and its parent's figures, beside cqmtop"""
    fill = 4 * MIB
    with (cgroups("pod", "pod/app") as path, load_in("pod/app", node=0) as load, Json() as top,
          collector(os.path.dirname(path)) as pod, collector(path) as app):
        load.stream(fill)
        for name in "llc_occupancy_min", "llc_occupancy_max":
            system.check_held(name, app()[name], fill)
        load.stream(STREAM)
        load.move(1)
        load.stream(STREAM)
        for read in app, pod:
            tap.near("total_bytes", read()["total_bytes_estimate"], fill + 2 * STREAM)
            tap.near("local_bytes", read()["local_bytes_estimate"], STREAM)
        top.fresh()
    tap.near("cqmtop", top.moved("/pod/app"), fill + 2 * STREAM)


if __name__ == "__main__":
    main([replay])
