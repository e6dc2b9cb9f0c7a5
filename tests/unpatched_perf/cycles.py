# SPDX-License-Identifier: GPL-2.0
"""Our events beside the core PMU's, in Debian's perf and in ours."""

import re

from tests.lib import perf, system, tap
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FLOOD, LOCAL, OCCUPANCY, TOTAL, main, stat, variant

# More than the core has counters
MANY = ",".join(["cycles"] * 8)


def detailed(binary):
    """perf stat -d counts ours beside its own"""
    with Workload(4) as load, \
            stat(f"-x ; -d -e instructions,cache-misses,{TOTAL} -p {load.pid}", binary) as run:
        touched = load.stream(FLOOD)
    tap.near("total", run.value(event=TOTAL), touched)
    tap.check(run.value(event="instructions") > touched / 64, run.output)


def groups(binary):
    """cycles leads and follows ours, and LLC misses are the same bytes"""
    events = f"{{cycles,{TOTAL},{OCCUPANCY}}},{{{LOCAL},cache-misses}}"
    with Workload(4) as load, stat(f"-x ; -e {events} -p {load.pid}", binary) as run:
        touched = load.stream(FLOOD)
    for event in TOTAL, LOCAL:
        tap.near(event, run.value(event=event), touched)
    tap.near("occupancy", run.value(event=OCCUPANCY), system.l3_size())
    tap.near("misses", run.value(event="cache-misses") * 64, touched)


def multiplexed(binary, options):
    """ours are whole, alone or in a group, while the core's are multiplexed"""
    events = f"{{cycles,{TOTAL},{OCCUPANCY}}},{MANY},{LOCAL}"
    with Workload(4) as load, stat(f"-x ; {options} -e {events} -p {load.pid}", binary) as run:
        touched = load.stream(4 * FLOOD)
    tap.check(re.search(r";cycles;\d+;\d?\d\.", run.output), f"not multiplexed:\n{run.output}")
    for event in TOTAL, LOCAL:
        tap.near(event, run.value(event=event), touched)
    tap.near("occupancy", run.value(event=OCCUPANCY), system.l3_size())


def sampled(binary):
    """perf record -e '{cycles,...}:S' has the bytes in its samples"""
    passes = 64
    system.run(binary, "record", "-e", f"{{cycles,{TOTAL}}}:S", "-c", "5000000", "--no-bpf-event",
               "--no-inherit", "-o", "/tmp/cycles.data", "--", "sh", "-c",
               f"exec cqm_load -c 4 -s 48M -p {passes}")
    text = system.run(binary, "script", "-F", "period,event", "-i", "/tmp/cycles.data")
    growth = [int(count) for count in re.findall(rf"(\d+) +{TOTAL}", text)]
    tap.check(text.count("cycles") > 20, text)
    # The values are refreshed every 100 ms, so the last sample lacks the end. Setting up adds.
    tap.check(0.5 < sum(growth) / (passes * 48 * system.MIB) < 1.15, str(growth))


if __name__ == "__main__":
    main([*(variant(test, name, binary) for test in (detailed, groups, sampled)
            for name, binary in (("debian", perf.DEBIAN), ("patched", perf.PATCHED))),
          variant(multiplexed, "debian", perf.DEBIAN, "--no-scale"),
          variant(multiplexed, "patched", perf.PATCHED, "")])
