# SPDX-License-Identifier: GPL-2.0
"""The patched perf on other machines. Each test's name starts with its machine."""

import os
import re
import tempfile

from tests.lib import perf, system, tap
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, FLOOD, OCCUPANCY, STREAM, TOTAL, main, near_each
from tests.patched_perf.common import (ALL_METRICS, METRIC_NAMES, die_of, listed_metrics, metrics,
                                       refused, says, stat)


def cache_row(first_cpu):
    return f"{die_of(first_cpu)}-L3-ID{first_cpu}"


def milan_per_cache():
    """--per-cache and --per-socket split CPUs and cgroups over AMD's L3s"""
    event = "amd_l3/total_bytes/"
    with system.cgroup("p1") as group, Workload(3, 5, 7, 7) as load:
        load.join_cgroup(group)
        with stat(f"-e {event} -a --per-cache") as cpus, \
                stat(f"-e {event} -a --per-cache -G p1") as caches, \
                stat(f"-e {event} -a --per-socket -G p1") as sockets, \
                stat(f"-e {event} -C 4 -G p1") as one:
            each = load.stream(FLOOD) / 4
    by_cache = {cache_row(2): each, cache_row(4): each, cache_row(6): 2 * each}
    near_each("all", cpus, "place", by_cache)
    near_each("p1", caches, "place", by_cache)
    near_each("p1", sockets, "place", {"S0": each, "S1": 3 * each})
    tap.near("-C 4", one.value(), each)
    says(one.output, "CPU 6 has another L3", "-a --per-socket")


def milan_metrics():
    """AMD has all but the remote metrics, and a share is of the L3s in its row"""
    tap.equal("metrics", listed_metrics(),
              METRIC_NAMES - {"rdt_remote_bandwidth", "rdt_remote_share"})
    refused("perf stat -M rdt_remote_share true", "cannot be told from write-backs")
    with system.cgroup("p1") as group, Workload(6) as load:
        load.join_cgroup(group)
        with metrics(f"-M {ALL_METRICS} -p {load.pid}") as task, \
                metrics(f"-M {ALL_METRICS} -a -G p1 --per-socket") as sockets, \
                metrics(f"-M {ALL_METRICS} -a -G p1 --per-cache") as caches:
            touched = load.stream(FILL)
    says(task.output, "cannot be told from write-backs")
    task.check_occupancy(touched, 4 * system.l3_size())
    task.check_rate("rdt_local_bandwidth", touched)
    sockets.check_occupancy(touched, 2 * system.l3_size(), socket="S1")
    caches.check_occupancy(touched, system.l3_size(), cache=cache_row(6))


def milan_ids():
    """A task has a row for each L3, whose label maps to the id in status and l3_mask"""
    masked = "intel_cqm/total_bytes,l3_mask=0x2/"
    with Workload(3, 7, 7) as load, stat(f"-e {TOTAL} --per-cache -p {load.pid}") as caches, \
            stat(f"-e {masked} -p {load.pid}") as one:
        each = load.stream(STREAM) / 3
    near_each("total", caches, "place", {cache_row(2): each, cache_row(6): 2 * each})
    tap.equal("rows", len(caches.rows()), 4)
    tap.equal("the id of ID2", system.l3_of(2), 1)
    tap.near("bit 1", one.value(), each)


def milan_list():
    """perf list describes each event, and finds it under both names"""
    events = [name for name in os.listdir(f"{system.PMU}/events") if "." not in name]
    for pmu in "amd_l3", "intel_cqm":
        listed = system.run("perf", "list", pmu)
        for event in events:
            tap.check(re.search(rf"amd_l3/{event}/ OR intel_cqm/{event}/.*\n +\[\w+ \w+", listed),
                      f"no description of {event} in:\n{listed}")


def milan_report():
    """A report has an uncore event's rows for its own CPUs alone, from a file or a pipe"""
    uncore = "amd_l3/event=0x04,umask=0xff/"
    events = f"-e {uncore},{TOTAL}"
    for rows in "-A", "--per-core", "--per-node":
        with tempfile.NamedTemporaryFile() as data:
            live = stat(f"-x ';' record -o {data.name} {events} -a {rows} true").finish()
            report = stat(f"-x ';' report -i {data.name}").finish()
        tap.equal("uncore rows", len(live.values(event=uncore)), 2 if rows == "--per-node" else 4)
        tap.equal(f"report of {rows}", perf.parse(report.output, live.args), live.rows())
        piped = system.run("sh", "-c", f"perf stat record {events} -a {rows} true | "
                           "perf stat -x ';' report 2>&1")
        tap.equal(f"pipe of {rows}",
                  [(row.place, row.event) for row in perf.parse(piped, live.args)],
                  [(row.place, row.event) for row in live.rows()])


def snc_per_node():
    """--per-node splits an L3 that has two nodes"""
    with system.cgroup("p1") as group, Workload(7) as load:
        load.join_cgroup(group)
        with stat(f"-e {TOTAL} -C 4-7 --per-node") as cpus, \
                stat(f"-e {TOTAL} -a --per-node -G p1") as cgroup:
            touched = load.stream(FLOOD)
    near_each("all", cpus, "place", {"N3": touched})
    near_each("p1", cgroup, "place", {"N3": touched})


def haswell_metrics():
    """Haswell has the metrics of occupancy, and is told why it has no others"""
    tap.equal("metrics", listed_metrics(),
              {"RDT", "rdt_llc_occupancy", "rdt_llc_occupancy_group", "rdt_llc_share",
               "RDT_range", "rdt_llc_occupancy_min", "rdt_llc_occupancy_max"})
    with Workload(2) as load, metrics(f"-M RDT,rdt_llc_occupancy_group -p {load.pid}") as result:
        touched = load.stream(FILL)
    result.check_occupancy(touched, system.l3_size())
    refused("perf stat -M rdt_memory_bandwidth_group true", "that this machine does not have")
    refused(f"perf stat -e {TOTAL} true", "This CPU cannot measure total_bytes")


def haswell_out_of_rmids():
    """The occupancy of more threads than RMIDs fails with advice, unless perf may merge them"""
    unmerged = "intel_cqm/llc_occupancy,merge=0/"
    with Workload(*[2] * 100) as load, tempfile.NamedTemporaryFile() as data:
        with stat(f"-e {OCCUPANCY} -p {load.pid}") as merged:
            load.stream(MIB)
        with stat(f"-e {{task-clock,{unmerged}}} -p {load.pid}") as split:
            load.stream(STREAM // 100)
        with stat(f"record -o {data.name} -e {OCCUPANCY} -p {load.pid}"):
            load.stream(STREAM // 100)
        report = stat(f"report -i {data.name}").finish()
    tap.near("merged", merged.value(), system.l3_size())
    says(split.output, f"Cannot read {unmerged}: It is not known closely", "RDT_range")
    tap.equal("count", split.rows(event=unmerged)[0].value, None)
    tap.equal("recorded count", report.rows(event=OCCUPANCY)[0].value, None)


def large_per_cache():
    """A task's traffic shows in the last L3, whatever its id, and no mask of all ones drops it"""
    l3, cpus = max(system.l3_cpus().items())
    named = f"intel_cqm/total_bytes,l3_offset={l3},l3_mask=1/"
    ones = "intel_cqm/total_bytes,l3_mask=0xffffffffffffffff/"
    tap.check(l3 > 63 or len(system.online_cpus()) >= 256, "this machine is not large")
    with Workload(cpus[-1]) as load, stat(f"-e {TOTAL} --per-cache -p {load.pid}") as caches, \
            stat(f"-e {named} -e {ones} -p {load.pid}") as masks, stat(f"-e {TOTAL} -a") as every:
        touched = load.stream(4 * FLOOD)
    near_each("total", caches, "place", {cache_row(cpus[0]): touched})
    for event in named, ones:
        tap.near(event, masks.value(event=event), touched)
    tap.check(every.value() >= touched * (1 - tap.TOLERANCE), every.output)


def none_absent():
    """With no RDT there are no metrics, and asking says what is missing"""
    tap.equal("metrics", listed_metrics(), set())
    for arguments in f"-e {OCCUPANCY}", "-e amd_l3/total_bytes/", "-M RDT", "--task-group x":
        refused(f"perf stat {arguments} true", "no RDT monitoring", "CONFIG_INTEL_RDT_M")


if __name__ == "__main__":
    main([milan_per_cache, milan_metrics, milan_ids, milan_list, milan_report, snc_per_node,
          haswell_metrics, haswell_out_of_rmids, large_per_cache, none_absent])
