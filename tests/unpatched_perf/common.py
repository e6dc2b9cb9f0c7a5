# SPDX-License-Identifier: GPL-2.0
"""What the tests of perf and of other clients share.

They need eight CPUs, of which 4 to 7 are the second socket. The test and the
programs that it starts stay on CPU 0, so they evict nothing from that socket.
"""

import errno
import itertools
import os
from contextlib import contextmanager

from tests.lib import perf, system, tap
from tests.lib.system import MIB

OCCUPANCY = "intel_cqm/llc_occupancy/"
MINIMUM = "intel_cqm/llc_occupancy_min/"
MAXIMUM = "intel_cqm/llc_occupancy_max/"
TOTAL = "intel_cqm/total_bytes/"
LOCAL = "intel_cqm/local_bytes/"
TOTAL_MIN = "intel_cqm/total_bytes_min/"
TOTAL_MAX = "intel_cqm/total_bytes_max/"
ESTIMATE = "intel_cqm/total_bytes,estimate=1/"
RESCTRL_EVENTS = {OCCUPANCY: "llc_occupancy", TOTAL: "mbm_total_bytes",
                  LOCAL: "mbm_local_bytes"}

# Fits in the L3.
FILL = 6 * MIB
# Dwarfs what a task's own system calls fetch.
STREAM = 32 * MIB
# Dwarfs what perf and the rest of the system fetch, which CPU events count.
FLOOD = 256 * MIB
# The most that the kernel fetches to wake a thread and put it to sleep again
KERNEL_BYTES = 100 * 1024


def stat(arguments, binary=perf.DEBIAN):
    return perf.Session(binary, "stat", *arguments.split())


def near_each(what, session, column, expected, **columns):
    """Check the row of each key in `expected`; other rows must be empty."""
    rows = session.rows(**columns)
    for key in sorted({getattr(row, column) for row in rows} | set(expected)):
        value = session.value(**{column: key}, **columns)
        if key in expected:
            tap.near(f"{what} of {key}", value, expected[key])
        else:
            tap.negligible(f"{what} of {key}", value, sum(expected.values()))


def interval_sum(session):
    """A task that slept through an interval is <not counted> in it."""
    return sum(row.value or 0 for row in session.rows())


def check_plain(what, value, moved):
    """A plain count of bandwidth is missing, or within what the manual allows."""
    if value is not None:
        slack = 0.05 * value + int(system.read(f"{system.PMU}/caps/occupancy_tolerance"))
        check_bounds(what, value - slack, value + slack, moved)


def check_bounds(what, low, high, moved, threads=1):
    """Check a range of bandwidth against the bytes that some threads have read."""
    tap.check(low <= moved * (1 + tap.TOLERANCE) + threads * KERNEL_BYTES and
              moved * (1 - tap.TOLERANCE) <= high,
              f"{what} moved {moved}, and its range is {low} to {high}")


def check_rmids(l3, count):
    """The monitors of an earlier test may take a moment to go."""
    tap.wait_for(f"{count} RMIDs in use in L3 {l3}", lambda: system.rmids_used(l3) == count)


@contextmanager
def resctrl_takes_every_rmid():
    """Leave the PMU no RMID. Nothing may have been watched since boot."""
    with system.resctrl():
        try:
            for number in itertools.count():
                os.mkdir(f"{system.RESCTRL}/mon_groups/{number}")
        except OSError as error:
            tap.equal("the last mkdir", error.errno, errno.ENOSPC)
        yield
    tap.wait_for("the RMIDs to leave resctrl's limbo",
                 lambda: system.status()["L3_00"]["free"] == number)


def variant(test, label, *args):
    """Make a test that calls test(*args) and has `label` in its names."""
    def run():
        test(*args)

    run.__name__ = f"{test.__name__}_{label}"
    run.__doc__ = f"{test.__doc__} ({label})"
    return run


def main(tests):
    system.stay_on_cpu0()
    tap.main(tests)
