# SPDX-License-Identifier: GPL-2.0
"""The stock kernel's resctrl reads a known workload right on the model."""

import errno
import os
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

from tests.lib import system, tap
from tests.lib.system import MIB, RESCTRL
from tests.lib.workload import Workload

OCCUPANCY, TOTAL, LOCAL = "llc_occupancy", "mbm_total_bytes", "mbm_local_bytes"
FILL = 3 * MIB
FLOOD = 64 * MIB


class Machine(NamedTuple):
    """What resctrl should find."""

    l3s: int
    nodes: int
    rmids: int
    tests: list


def node_of(cpu):
    names = os.listdir(f"{system.CPUS}/cpu{cpu}")
    return next(int(name[4:]) for name in names if name.startswith("node"))


def last_cpus():
    return {l3: cpus[-1] for l3, cpus in system.l3_cpus().items()}


def text_of(group, event, l3):
    return system.read(f"{group}/mon_data/mon_L3_{l3:02}/{event}")


def events():
    names = system.read(f"{RESCTRL}/info/L3_MON/mon_features").split()
    return [name for name in names if name in (OCCUPANCY, TOTAL, LOCAL)]


def skip_first_reading(group, l3):
    """On AMD it is Unavailable, unless resctrl's own worker came first."""
    for event in events():
        text_of(group, event, l3)


@contextmanager
def watched(cpu, node=None, name="mon_groups/load"):
    """Yield a workload on `cpu` and its group, whose counters are running."""
    with system.resctrl_group(name) as group, Workload(cpu, node=node) as load:
        load.join_resctrl(group)
        load.stream(0)
        skip_first_reading(group, system.l3_of(cpu))
        yield load, group


def enumeration():
    """resctrl finds the machine's L3s, nodes and RMIDs"""
    tap.equal("domains", sorted(os.listdir(f"{RESCTRL}/mon_data")),
              [f"mon_L3_{l3:02}" for l3 in range(MACHINE.l3s)])
    tap.equal("nodes", len({node_of(cpu) for cpu in range(os.cpu_count())}), MACHINE.nodes)
    tap.equal("RMIDs", int(system.read(f"{RESCTRL}/info/L3_MON/num_rmids")), MACHINE.rmids)
    tap.equal("events", events(),
              [OCCUPANCY, TOTAL, LOCAL] if local_traffic in MACHINE.tests else [OCCUPANCY])


def occupancy():
    """occupancy is what was read and has left the L2, up to the L3's size, in that L3 alone"""
    *others, (l3, cpu) = last_cpus().items()
    with watched(cpu) as (load, group):
        touched = load.stream(2 * FILL)
        tap.near("occupancy", system.mon_data(group, OCCUPANCY, l3),
                 touched - system.l2_extra())
        load.stream(FLOOD)
        tap.near("when full", system.mon_data(group, OCCUPANCY, l3), system.l3_size())
        for other, _ in others:
            tap.negligible(f"in L3 {other}", system.mon_data(group, OCCUPANCY, other), touched)


def check_traffic(cpu, node, name="mon_groups/load"):
    l3 = system.l3_of(cpu)
    with watched(cpu, node, name) as (load, group):
        touched = load.stream(FLOOD)
        tap.near("total", system.mon_data(group, TOTAL, l3), touched)
        compare = tap.near if node == node_of(cpu) else tap.negligible
        compare("local", system.mon_data(group, LOCAL, l3), touched)
        for other in set(last_cpus()) - {l3}:
            text = text_of(group, TOTAL, other)
            if unavailable in MACHINE.tests:
                tap.equal(f"total in L3 {other}", text, "Unavailable")
            else:
                tap.negligible(f"total in L3 {other}", int(text), touched)


def local_traffic():
    """reads from the CPU's own node are total and local bandwidth"""
    check_traffic(0, node_of(0))


def remote_traffic():
    """reads from another node are total bandwidth alone"""
    check_traffic(os.cpu_count() - 1, 0)


def way_mask():
    """a class with two ways fills two ways"""
    every_way = int(system.read(f"{RESCTRL}/info/L3/cbm_mask"), 16)
    with watched(0, name="narrow") as (load, group):
        system.write(f"{group}/schemata", "L3:0=3")
        # This test may run in the same L3, and must not evict from those ways.
        system.write(f"{RESCTRL}/schemata", f"L3:0={every_way & ~3:x}")
        load.stream(FLOOD)
        held = system.mon_data(group, OCCUPANCY, 0)
        system.write(f"{RESCTRL}/schemata", f"L3:0={every_way:x}")
    tap.near("occupancy", held, 2 * MIB)


def limbo():
    """a freed RMID comes back once its lines are gone"""
    def can_mkdir(name):
        try:
            return groups.enter_context(system.resctrl_group(f"mon_groups/{name}"))
        except OSError as error:
            tap.equal("mkdir", error.errno, errno.EBUSY)

    system.run("rdt-channel", "flush")
    with ExitStack() as groups:
        with watched(0) as (load, _):
            for number in range(MACHINE.rmids - 2):
                tap.wait_for("a clean RMID", lambda: can_mkdir(number))
            load.stream(FILL)
        tap.check(not can_mkdir("last"), "a dirty RMID was handed out")
        system.run("rdt-channel", "flush")
        tap.wait_for("the RMID", lambda: can_mkdir("last"))


def error_bit():
    """the Error bit reaches mon_data, in the chosen L3 alone"""
    system.run("rdt-channel", "error", "--l3", "1", "--rmid", "0", "1")
    texts = [text_of(RESCTRL, OCCUPANCY, l3) for l3 in (0, 1)]
    system.run("rdt-channel", "error", "0")
    tap.check(texts[0].isdigit(), f"L3 0 reads {texts[0]}")
    tap.equal("L3 1", texts[1], "Error")
    tap.check(text_of(RESCTRL, OCCUPANCY, 1).isdigit(), "the error stays")


def unavailable():
    """RMIDs past the 64th take the counters of others"""
    with ExitStack() as stack, watched(0) as (load, first):
        groups = [first]
        for number in range(80):
            texts = {text_of(group, TOTAL, 0) for group in groups}
            # The default group and those of earlier tests have counters too.
            tap.check(number > 50 or "Unavailable" not in texts, f"lost after {number} more RMIDs")
            groups.append(stack.enter_context(system.resctrl_group(f"mon_groups/{number}")))
            load.join_resctrl(groups[-1])
            load.stream(0)
            skip_first_reading(groups[-1], 0)
        tap.check("Unavailable" in texts, "no counter was lost")


def erratum():
    """resctrl's correction makes a high RMID read right"""
    with ExitStack() as groups:
        for number in range(160):
            groups.enter_context(system.resctrl_group(f"mon_groups/{number}"))
        check_traffic(0, 0)


def wrap():
    """resctrl counts through the wrap of a 24-bit counter"""
    system.run("rdt-channel", "preset", "100")
    with watched(0) as (load, group):
        touched = load.stream(FLOOD)
        tap.near("total", system.mon_data(group, TOTAL, 0), touched)


def sub_numa():
    """each node of an L3 has its own counters"""
    with watched(2, node=3) as (load, group):
        touched = load.stream(FLOOD)
        node0, node1 = (f"{group}/mon_data/mon_L3_00/mon_sub_L3_0{node}" for node in (0, 1))
        tap.near("node 1", int(system.read(f"{node1}/{TOTAL}")), touched)
        tap.negligible("node 0", int(system.read(f"{node0}/{TOTAL}")), touched)


def bmec():
    """a traffic mask restarts the counters and narrows them"""
    with watched(0) as (load, group):
        load.stream(FLOOD)
        system.write(f"{RESCTRL}/info/L3_MON/{TOTAL}_config", "0=0x2")
        skip_first_reading(group, 0)
        touched = load.stream(FLOOD)
        tap.near("local", system.mon_data(group, LOCAL, 0), touched)
        tap.negligible("remote reads", system.mon_data(group, TOTAL, 0), touched)


BASICS = [enumeration, occupancy, local_traffic]
# In order: resctrl hands RMIDs out in turn, and some tests leave their mark.
MACHINES = {
    "icelake": Machine(2, 2, 288, [*BASICS, remote_traffic, way_mask, error_bit]),
    "milan": Machine(4, 2, 256, [*BASICS, remote_traffic, unavailable]),
    "rome": Machine(2, 1, 256, [*BASICS, unavailable]),
    "broadwell": Machine(2, 2, 176, [erratum, *BASICS, remote_traffic, wrap]),
    "haswell": Machine(1, 1, 72, [enumeration, occupancy, limbo]),
    "sapphire-snc": Machine(2, 4, 176, [*BASICS, remote_traffic, sub_numa]),
    "skylake": Machine(2, 2, 224, [*BASICS, remote_traffic, wrap]),
    "granite": Machine(1, 1, 288, [*BASICS, way_mask]),
    "turin": Machine(2, 1, 4096, [*BASICS, unavailable, bmec]),
}
MACHINE = MACHINES[system.read("/proc/cpuinfo").split("Emulated ")[1].split()[0]]

if __name__ == "__main__":
    system.stay_on_cpu0()
    with system.resctrl():
        tap.main(MACHINE.tests)
