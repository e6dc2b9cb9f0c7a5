# SPDX-License-Identifier: GPL-2.0
"""Debian's libvirt, with a domain that runs firmware.S under Debian's QEMU."""

import os
import sys
from contextlib import contextmanager

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.unpatched_perf.common import (LOCAL, OCCUPANCY, RESCTRL_EVENTS, TOTAL, check_rmids, main,
                                         stat)

BUFFER_SIZE = 48 * MIB  # as in firmware.S
PASSES = 8
SERIAL = "/run/serial"
STATS = {OCCUPANCY: "perf.cmt", TOTAL: "perf.mbmt", LOCAL: "perf.mbml"}

# No helper daemons, and none of the confinement that the guest's kernel lacks.
QEMU_CONF = """
user = "root"
group = "root"
security_driver = "none"
stdio_handler = "file"
namespaces = []
cgroup_controllers = []
seccomp_sandbox = 0
remember_owner = 0
dynamic_ownership = 0
"""

DOMAIN = f"""
<domain type='qemu'>
  <name>small</name>
  <memory unit='MiB'>64</memory>
  <vcpu cpuset='4-7'>1</vcpu>
  <os>
    <type arch='x86_64' machine='pc'>hvm</type>
    <loader type='rom'>{os.environ["BUILD"]}/clients/firmware.bin</loader>
  </os>
  <perf>
    <event name='cmt' enabled='yes'/>
    <event name='mbmt' enabled='yes'/>
    <event name='mbml' enabled='yes'/>
  </perf>
  <devices>
    <emulator>/usr/bin/qemu-system-x86_64</emulator>
    <serial type='pipe'><source path='{SERIAL}'/></serial>
    <controller type='usb' model='none'/>
    <memballoon model='none'/>
  </devices>
</domain>
"""


def virsh(*args):
    return system.run("virsh", "-q", "--keepalive-interval=0", "-c", "qemu:///system", *args)


def domstats():
    lines = virsh("domstats", "--perf", "small").split()
    stats = dict(line.split("=") for line in lines if "=" in line)
    return {event: int(stats[name]) for event, name in STATS.items()}


@contextmanager
def daemon():
    os.makedirs("/etc/libvirt", exist_ok=True)
    system.write("/etc/libvirt/qemu.conf", QEMU_CONF)
    # A busy host must not look like a dead peer.
    system.write("/etc/libvirt/libvirtd.conf", "keepalive_interval = -1")
    # libvirtd looks up its default account before it reads qemu.conf.
    with open("/etc/passwd", "a") as users, open("/etc/group", "a") as groups:
        print("libvirt-qemu:x:64055:64055::/:/bin/false", file=users)
        print("libvirt-qemu:x:64055:", file=groups)
    with Program("/usr/sbin/libvirtd") as libvirtd:
        libvirtd.wait_for("the socket", lambda: os.path.exists("/run/libvirt/libvirt-sock"))
        yield


@contextmanager
def serial_port():
    """Yield a function that has the domain read its buffer."""
    def read_buffer(passes):
        requests.write(bytes([passes]))
        tap.equal("the domain's answer", answers.read(1), bytes([passes]))
        return passes * BUFFER_SIZE

    with open(f"{SERIAL}.in", "wb", 0) as requests, open(f"{SERIAL}.out", "rb", 0) as answers:
        yield read_buffer


def domain():
    """Start the domain, which outlives libvirtd, and open its serial port."""
    os.mkfifo(f"{SERIAL}.in")
    os.mkfifo(f"{SERIAL}.out")
    system.write("/run/small.xml", DOMAIN)
    virsh("create", "/run/small.xml")
    return serial_port()


def mon_data(group):
    return {event: system.mon_data(group, name, 1) for event, name in RESCTRL_EVENTS.items()}


def agreement():
    """virsh domstats --perf agrees with perf, resctrl and the load"""
    with (system.resctrl(), system.resctrl_group("mon_groups/small") as group,
          daemon(), domain() as read_buffer):
        pid = system.read("/run/libvirt/qemu/small.pid")
        check_rmids(1, 1)
        # As libvirt does for <cachetune>, which it allows only with KVM
        for tid in os.listdir(f"/proc/{pid}/task"):
            system.write(f"{group}/tasks", tid)
        # Flush what QEMU wrote while it started, or it would be written back later.
        read_buffer(1)
        before = {"libvirt": domstats(), "resctrl": mon_data(group)}
        with stat(f"-e {OCCUPANCY},{TOTAL},{LOCAL} -p {pid}") as perf:
            touched = read_buffer(PASSES)
        after = {"libvirt": domstats(), "resctrl": mon_data(group)}

    tap.near("perf occupancy", perf.value(event=OCCUPANCY), system.l3_size())
    for event in TOTAL, LOCAL:
        tap.near(f"perf {event}", perf.value(event=event), touched)
    for client, values in after.items():
        tap.near(f"{client} occupancy", values[OCCUPANCY], system.l3_size())
        for event in TOTAL, LOCAL:
            tap.near(f"{client} {event}", values[event] - before[client][event], touched)


def restart():
    """After libvirtd has restarted, domstats misses the vCPU, and the domain's cgroup has it"""
    # The domain is the last test's. libvirt makes no cgroup for it here.
    group = f"{system.CGROUP}/small"
    os.mkdir(group)
    system.write(f"{group}/cgroup.procs", system.read("/run/libvirt/qemu/small.pid"))
    system.write(f"{group}/perf_event.cqm_monitor", 1)
    with daemon(), serial_port() as read_buffer:
        before = domstats()
        touched = read_buffer(PASSES)
        after = domstats()
    tap.negligible("libvirt", after[TOTAL] - before[TOTAL], touched)
    kept = system.nested_keys(system.read(f"{group}/perf_event.cqm_stat"))["L3_01"]
    tap.near("the cgroup's bytes", kept["total_bytes"], touched)
    tap.near("the cgroup's occupancy", kept["llc_occupancy"], system.l3_size())


if __name__ == "__main__":
    if os.uname().nodename != "guest":
        sys.exit("This test edits /etc. Run it under scripts/vm.")
    main([agreement, restart])
