# SPDX-License-Identifier: GPL-2.0
"""QEMU survives changes of the memory map, such as every boot makes when it sets up PCI.

The plan runs this under stall.so, which stops QEMU's threads as a busy host does.
"""

import os
import sys
from contextlib import ExitStack

from tests.lib import tap
from tests.lib.program import Program

HOST_BRIDGE = "/sys/bus/pci/devices/0000:00:00.0/config"
# This register of the i440FX maps either RAM or ROM at 0xd8000, which Linux does not use.
PAM4 = 0x5d
ROM, RAM = b"\x00", b"\x33"
CHANGES = 4000
DOZE = "import time; print('ready', flush=True)\nwhile True: time.sleep(0.0002)"


def memory_map():
    """the memory map changes while other CPUs keep waking"""
    os.sched_setaffinity(0, {0})
    with ExitStack() as stack:
        dozers = [stack.enter_context(Program("taskset", "-c", cpu, sys.executable, "-Sc", DOZE))
                  for cpu in (1, 2, 3)]
        for dozer in dozers:
            dozer.wait_for("the start", dozer.printed)
        bridge = stack.enter_context(open(HOST_BRIDGE, "r+b", buffering=0)).fileno()
        for change in range(CHANGES):
            mapping = (ROM, RAM)[change % 2]
            os.pwrite(bridge, mapping, PAM4)
            tap.equal("the register", os.pread(bridge, 1, PAM4), mapping)


if __name__ == "__main__":
    tap.main([memory_map])
