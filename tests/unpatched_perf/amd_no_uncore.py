# SPDX-License-Identifier: GPL-2.0
"""The amd_l3 spelling on a kernel that did not start the uncore driver."""

import os

from tests.lib import tap
from tests.unpatched_perf.amd import occupancy, with_both_perfs
from tests.unpatched_perf.common import main, stat


def raw_refused(binary):
    """a raw amd_l3 event is refused, not taken for an RDT event"""
    tap.check(not os.path.exists("/sys/devices/amd_l3"),
              "the uncore driver is running")
    # Event 1 is also the number of llc_occupancy.
    run = stat("-a -e amd_l3/event=0x01/ -- true", binary).finish()
    tap.check(run.returncode != 0 and "event syntax error" in run.output,
              f"exit status {run.returncode}:\n{run.output}")


if __name__ == "__main__":
    main(with_both_perfs(raw_refused, occupancy))
