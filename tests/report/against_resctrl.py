# SPDX-License-Identifier: GPL-2.0
"""Measure one load with resctrl alone and with perf alone. Runs on real hardware too.

They take turns, as the module gives way while resctrl is mounted.
"""

import glob
import os
from contextlib import nullcontext

from tests.lib import perf, system, tap
from tests.lib.workload import Workload

TOLERANCE = int(os.environ.get("CQM_TOLERANCE", 5)) / 100
CPU = max(os.sched_getaffinity(0))
# An interrupted scripts/report removes a group of such a name.
GROUP = f"mon_groups/cqm-report-{os.getpid()}"
RESCTRL_NAMES = {"llc_occupancy": "llc_occupancy", "total_bytes": "mbm_total_bytes",
                 "local_bytes": "mbm_local_bytes"}


def workload():
    """Only the emulator flushes on request, so turn the cache over instead."""
    load = Workload(CPU, flush=False)
    load.stream(4 * system.l3_size())
    return load


def mon_data(group, event):
    files = glob.glob(f"{group}/mon_data/mon_L3_*/{RESCTRL_NAMES[event]}")
    # AMD reads "Unavailable" in an L3 where the group has not run yet.
    return sum(int(text) for text in map(system.read, files) if text != "Unavailable")


def resctrl():
    return nullcontext() if os.path.exists(f"{system.RESCTRL}/info") else system.resctrl()


def resctrl_events():
    """The module can have events that the kernel's rdt= option has taken from resctrl."""
    if "resctrl" not in system.read("/proc/filesystems").split():
        return []
    with resctrl():
        features = f"{system.RESCTRL}/info/L3_MON/mon_features"
        return system.read(features).split() if os.path.exists(features) else []


def by_resctrl(event, size):
    with resctrl(), system.resctrl_group(GROUP) as group, workload() as load:
        load.join_resctrl(group)
        load.stream(1 << 16)
        before = mon_data(group, event)
        load.stream(size)
        return mon_data(group, event) - before


def by_perf(event, size):
    with workload() as load:
        # The patched one on a patched kernel, and otherwise the distribution's
        with perf.Session("perf", "stat", "-x", ";", "-e", f"intel_cqm/{event}/",
                          "-p", load.pid) as stat:
            load.stream(size)
    return stat.value()


def comparison(event):
    def test():
        size = system.l3_size() // 2 if event == "llc_occupancy" else 8 * system.l3_size()
        theirs, ours = by_resctrl(event, size), by_perf(event, size)
        tap.note(f"{event}: read {size}, resctrl {theirs}, perf {ours:.0f}")
        tap.check(theirs and abs(ours - theirs) <= TOLERANCE * theirs, "they disagree")

    test.__name__ = event
    test.__doc__ = f"perf and resctrl agree on {event}"
    return test


offered = resctrl_events()
tap.main([comparison(event) for event, name in RESCTRL_NAMES.items()
          if os.path.exists(f"{system.PMU}/events/{event}") and name in offered])
