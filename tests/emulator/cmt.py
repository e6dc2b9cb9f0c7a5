# SPDX-License-Identifier: GPL-2.0
"""The kernel's own resctrl selftests, alone and with perf watching them."""

from tests.lib import perf, system, tap
from tests.lib.system import MIB
from tests.unpatched_perf.common import OCCUPANCY, TOTAL, main

# It fills WAYS MiB. Its tolerance is at least 2 MB, so a small span proves little.
WAYS = 8
CPU = 5
# Three times the L3 of cascadelake
SPAN = 33 * MIB
SELFTEST = ["resctrl_tests", "-t", "CMT", "-n", WAYS, "-p", CPU]


def check_passed(output):
    tap.note(output)
    tap.check("\nok 1 CMT: test\n" in output, "the selftest did not pass")


def check_watched(*target):
    stat = perf.Session(perf.DEBIAN, "stat", "-e", f"{OCCUPANCY},{TOTAL}", *target,
                        "--", *SELFTEST).finish()
    check_passed(stat.output)
    # It flushes its buffer and reads it. Setting it up may or may not miss as well.
    tap.check(stat.value(event=TOTAL) >= (1 - tap.TOLERANCE) * WAYS * MIB,
              "perf missed the selftest's traffic")


def alone():
    """the resctrl CMT selftest passes"""
    check_passed(system.run(*map(str, SELFTEST)))


def task_event():
    """the resctrl CMT selftest passes while a task event watches it"""
    check_watched()


def cpu_event():
    """the resctrl CMT selftest passes while a CPU event watches it"""
    check_watched("-C", CPU)


def bandwidth():
    """the resctrl MBM selftest, which reads the memory controller, passes"""
    # It compares the controller's reads with resctrl's total, from two seconds after its load has
    # begun to write the buffer. So that must be done by then: hence a smaller one, and --icount.
    # With one CPU, the load stands still while the selftest goes from one counter to the other.
    output = system.run("resctrl_tests", "-t", "MBM", "-p", "0",
                        "-b", "fill_buf", str(SPAN), "1", "0", "false")
    tap.note(output)
    tap.check("\nok 1 MBM: test\n" in output, "the selftest did not pass")


if __name__ == "__main__":
    main([alone, task_event, cpu_event, bandwidth])
