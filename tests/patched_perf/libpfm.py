# SPDX-License-Identifier: GPL-2.0
"""Our libpfm4, by itself and under perf and Debian's PAPI."""

import os
import re

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, main
from tests.patched_perf.common import refused, says, stat

LIBPFM = f"{os.environ['BUILD']}/libpfm4"
OCCUPANCY = "intel_cqm::LLC_OCCUPANCY"


def encodings():
    """libpfm4's tests of the raw and perf_event encodings pass with the PMU present"""
    output = system.run(f"{LIBPFM}/tests/validate", "-p")
    tap.check(re.search(r"[1-9]\d* intel_cqm events: 0 errors", output), output)


def listing():
    """showevtinfo lists unit masks, and attributes with their ranges"""
    output = system.run(f"{LIBPFM}/examples/showevtinfo", "intel_cqm::MEM_BYTES$")
    tap.equal("unit masks", re.findall(r"Umask.* \[([A-Z]+)\]", output), ["TOTAL", "LOCAL"])
    tap.equal("ranges", re.findall(r"Modif.* \[(\w+)\] .*range \[(.*)\]", output),
              [("cpu_filter", "0-1"), ("merge", "0-65535"),
               ("l3_mask", "0x0-0xffffffffffffffff"), ("subtree", "0-1"),
               ("l3_offset", "0-65535"), ("estimate", "0-1")])


def perf_counts():
    """perf stat --pfm-events counts, with unit masks, attributes and gauges"""
    total = "intel_cqm::MEM_BYTES"
    totals = total, f"{total}_MIN", f"{total}_MAX", f"{total}:estimate"
    masked = "intel_cqm::MEM_BYTES:LOCAL:merge=3:l3_mask=0x2"
    with Workload(2, 4, node=1) as load, \
            stat(f"-p {load.pid} --pfm-events {','.join(totals)},{masked}") as counts:
        touched = load.stream(8 * FILL)
    for event in totals:
        tap.near(event, counts.value(event=event), touched)
    tap.near("local in L3 1", counts.value(event=masked), touched / 2)

    gauges = OCCUPANCY, f"{OCCUPANCY}_MIN", f"{OCCUPANCY}_MAX"
    with Workload(4) as load, \
            stat(f"-I 100 -p {load.pid} --pfm-events {','.join(gauges)}") as intervals:
        touched = load.stream(FILL)
        intervals.wait_for_interval()
        intervals.wait_for_interval()
    for gauge in gauges:
        system.check_held(f"last interval of {gauge}", intervals.rows(event=gauge)[-1].value,
                          touched)
    refused(f"perf stat --pfm-events {OCCUPANCY}:merge=65536 true", "invalid event attribute value")


def papi():
    """papi_command_line counts with k=1"""
    events = [f"{OCCUPANCY}:k=1", "intel_cqm::MEM_BYTES:TOTAL:k=1"]
    system.run("rdt-channel", "flush")
    output = Program("taskset", "-c", 4, "papi_command_line", *events).finish().output
    counts = dict(re.findall(r"^(\S+) : \t(\d+)", output, re.MULTILINE))
    tap.check(list(counts) == events, f"no counts in:\n{output}")
    tap.note(str(counts))
    occupancy, total = map(int, counts.values())
    # Its loop goes over 128 KiB, to which the page faults add.
    tap.check(MIB / 10 <= total <= 2 * MIB, output)
    # PAPI enables an event for a moment when it is added, and occupancy follows the task
    # from then on. So it includes the buffer with which the program then clears the cache.
    tap.near("occupancy", occupancy, system.l3_size())
    says(Program("papi_command_line", OCCUPANCY).finish().output, "Failed adding")


if __name__ == "__main__":
    os.environ["LD_LIBRARY_PATH"] = f"{LIBPFM}/lib"
    main([encodings, listing, perf_counts, papi])
