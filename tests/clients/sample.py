# SPDX-License-Identifier: GPL-2.0
"""The example program in samples/cqm/."""

from itertools import pairwise

from tests.lib import system, tap
from tests.lib.program import Program
from tests.unpatched_perf.cgroups import member
from tests.unpatched_perf.common import STREAM, main

SAMPLE = "cgroup_bandwidth"


def integrate(output, l3):
    """Turn the lines `TIME s L3 ID RATE MB/s` of one L3 back into bytes."""
    lines = (line.split() for line in output.splitlines())
    points = [(float(time), float(rate))
              for time, _, _, name, rate, _ in lines if int(name) == l3]
    return sum((end - start) * rate * 1e6
               for (start, _), (end, rate) in pairwise([(0, 0), *points]))


def rates():
    """the sample's rates add up to a cgroup's bytes in each L3"""
    with (member("p1", 2, 5, 7) as load,
          Program(SAMPLE, f"{system.CGROUP}/p1") as sample):
        sample.wait_for("the first line", sample.printed)
        load.stream(4 * STREAM)
        sample.wait_for_reading("L3 1 ")
    tap.near("L3 0", integrate(sample.output, 0), 4 * STREAM)
    tap.near("L3 1", integrate(sample.output, 1), 8 * STREAM)


def not_a_cgroup():
    """the sample refuses a directory that is no cgroup"""
    sample = Program(SAMPLE, "/").finish()
    tap.equal("result", (sample.returncode, sample.output),
              (1, f"{SAMPLE}: perf_event_open: Bad file descriptor\n"))


TESTS = [rates, not_a_cgroup]

if __name__ == "__main__":
    main(TESTS)
