# SPDX-License-Identifier: GPL-2.0
"""The RDT metrics against known loads."""

import json
import re
import time

from tests.lib import perf, system, tap
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, STREAM, TOTAL, main
from tests.patched_perf.common import (ALL_METRICS, METRIC_GROUPS, METRIC_NAMES, completions,
                                       metrics, refused, says, stat)


def occupancy():
    """A task's occupancy, its share of all L3s and its turnover"""
    with Workload(4) as load, metrics(f"-M {ALL_METRICS} -p {load.pid}") as result:
        touched = load.stream(FILL)
        # Each metric has its own clock. Let the run dwarf a stall of the host between two.
        time.sleep(2)
    result.check_occupancy(touched, 2 * system.l3_size())
    for bound in "min", "max":
        system.check_held(bound, result.value(f"rdt_llc_occupancy_{bound}", "MiB") * MIB, touched)
    for suffix in "", "_min", "_max", "_estimate":
        result.check_rate(f"rdt_memory_bandwidth{suffix}", touched)
    tap.near("bytes/s by turnover", result.value("rdt_llc_turnover", "/s") *
             result.value("rdt_llc_occupancy", "MiB") * MIB,
             result.value("rdt_memory_bandwidth", "MB/s") * 1e6)


def bandwidth():
    """Bandwidth splits into local and remote"""
    with Workload(4, node=1) as load, \
            metrics(f"-M rdt_memory_bandwidth_group -p {load.pid}") as result:
        local = load.stream(3 * STREAM)
        load.move(2)
        remote = load.stream(STREAM)
    result.check_rate("rdt_local_bandwidth", local)
    result.check_rate("rdt_remote_bandwidth", remote)
    tap.near("remote share in 0.01%", result.value("rdt_remote_share", "%") * 100, 2500)


def interval():
    """An interval that is cut short has the rate of its real length"""
    with Workload(4) as load, metrics(f"-M RDT -I 1000000 -p {load.pid}") as result:
        touched = load.stream(STREAM)
    result.check_rate("rdt_memory_bandwidth", touched)


def cgroups():
    """-G gives each cgroup its metrics, before or after -M, and by socket"""
    with system.cgroup("a") as a, system.cgroup("b+") as b, \
            Workload(4) as big, Workload(6) as small:
        big.join_cgroup(a)
        small.join_cgroup(b)
        with metrics(f"-e {TOTAL} -M {ALL_METRICS} -a -G a,b+") as whole, \
                metrics(f"-G a -M {ALL_METRICS} -a --per-socket") as sockets, \
                stat("-M rdt_llc_share -C 5 -G a --metric-only") as table:
            touched = {"a": big.stream(4 * MIB), "b+": small.stream(2 * MIB)}
    for name in touched:
        whole.check_occupancy(touched[name], 2 * system.l3_size(), cgroup=name)
        whole.check_rate("rdt_memory_bandwidth", touched[name], cgroup=name)
    sockets.check_occupancy(touched["a"], system.l3_size(), socket="S1")
    sockets.check_rate("rdt_local_bandwidth", touched["a"], socket="S1")
    tap.equal("other socket", sockets.value("rdt_llc_share", "%", socket="S0"), 0)
    share = re.search(r"% +rdt_llc_share\s+a +([0-9.]+)", table.output)
    tap.check(share, f"no share in:\n{table.output}")
    system.check_held("bytes by share", float(share[1]) / 100 * system.l3_size(), touched["a"])


def hierarchy():
    """perf list shows each group with its metrics, and bash completes them"""
    entries = [entry for entry in json.loads(system.run(perf.PATCHED, "list", "-j", "metric"))
               if entry.get("MetricName", "").startswith("rdt_")]
    tap.equal("groups", {(entry["MetricGroup"], entry["MetricName"]) for entry in entries},
              {(group, name) for group, names in METRIC_GROUPS.items() for name in names})
    for entry in entries:
        tap.check(entry["BriefDescription"] and entry["ScaleUnit"], f"incomplete: {entry}")
    tap.equal("completions", completions("-M", "rdt_"), METRIC_NAMES - {"RDT", "RDT_range"})

    for manual in "docs/tools.md", "tools/perf/Documentation/rdt.txt":
        named = set(re.findall(r"\brdt_\w+_group\b", system.read(manual)))
        tap.equal(f"groups in {manual}", named, set(METRIC_GROUPS) - {"RDT", "RDT_range"})


def refusals():
    """A leaf's group, a missing cgroup and -G with nothing to count are refused"""
    refused("perf stat -M rdt_remote_share_group true", "`rdt_remote_share' has no children")
    refused("perf stat -M RDT -a -G /,missing true", "no access to cgroup")
    refused("perf stat -a -G / true", "must define events before cgroups")


def plain_output():
    """A command's metrics print with their units, and MB/s is bytes over its time"""
    session = stat("-M RDT,rdt_remote_share -- cqm_load -c 4 -p 2").finish()
    says(session.output, "MiB  rdt_llc_occupancy", "%  rdt_remote_share")
    rate = float(re.search(r"([0-9.]+) MB/s  rdt_memory_bandwidth", session.output)[1])
    times = [ns / 1e9 for ns in session.values(event="duration_time")]
    moved = session.value(event=TOTAL)
    tap.check(any(abs(moved / 1e6 / time - rate) < 0.06 for time in times), session.output)


if __name__ == "__main__":
    main([occupancy, bandwidth, interval, cgroups, hierarchy, refusals, plain_output])
