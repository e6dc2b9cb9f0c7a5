# SPDX-License-Identifier: GPL-2.0
"""The patched perf with more cgroups than RMIDs.

It needs two L3s of one CPU each, and 16 RMIDs in each.
"""

import re
import resource
import tempfile
from contextlib import ExitStack, contextmanager

from tests.lib import perf, system, tap
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import (ESTIMATE, MAXIMUM, MINIMUM, OCCUPANCY, STREAM, TOTAL,
                                         TOTAL_MAX, TOTAL_MIN, check_bounds, check_plain, main,
                                         resctrl_takes_every_rmid)
from tests.patched_perf.common import metrics, refused, says, stat

# Three times the RMIDs
BUSY = 48
# Well over caps/occupancy_tolerance. The L3 holds 30 of these, so lines are evicted from
# RMIDs that several cgroups have had, and the last RECENT cgroups still have all of theirs.
SHARE = 400 * 1024
RECENT = 20
# How far off the estimate of a reader may be, if no other runs at the same time
READER_ERROR = 0.08


@contextmanager
def cgroups(count):
    """Yield the names of new cgroups, and a workload to move among them."""
    names = [f"c{number}" for number in range(count)]
    with ExitStack() as stack:
        for name in names:
            stack.enter_context(system.cgroup(name))
        yield names, stack.enter_context(Workload(1, flush=False))


def visit(load, names, count):
    for name in names:
        load.join_cgroup(f"{system.CGROUP}/{name}")
        load.stream(count)
    load.join_cgroup(system.CGROUP)


@contextmanager
def usual_file_limit():
    """The guest's own is higher than a login's."""
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def check_range(name, low, high, held):
    """A cgroup also holds some of the kernel's lines. Those of the L2 can go to the next owner."""
    late = system.l2_extra()
    tap.check(low <= held + 100 * 1024 + late and held * (1 - tap.TOLERANCE) - late <= high,
              f"{name} holds {held}, and its range is {low} to {high}")


def every_cgroup():
    """--for-each-cgroup counts 1100 cgroups, which is more than the files that a login may open"""
    with cgroups(1100) as (names, load), usual_file_limit(), \
            stat(f"-x ; -e {ESTIMATE},{MINIMUM},{MAXIMUM} -a "
                 "--for-each-cgroup ^c[0-9]") as session:
        visit(load, names[-BUSY:], 8 * MIB)
        visit(load, names[:1], MIB)
    counts = {(row.group, row.event): row.value for row in session.rows()}
    tap.equal("counts", sum(value is not None for value in counts.values()), 3 * len(names))
    for name in names[-BUSY:]:
        estimate = counts[name, ESTIMATE]
        tap.check(abs(estimate / (8 * MIB) - 1) <= READER_ERROR, f"estimate of {name}: {estimate}")
    for event in ESTIMATE, MINIMUM, MAXIMUM:
        tap.equal(f"{event} of the idle", sum(counts[name, event] for name in names[1:-BUSY]), 0)
    check_range(names[0], counts[names[0], MINIMUM], counts[names[0], MAXIMUM], MIB)


def wide_range():
    """llc_occupancy is left out with advice while its range is wide, and then comes back"""
    def last_interval():
        session.wait_for_interval()
        return perf.parse(session.printed(), session.args)[-3 * BUSY:]

    with cgroups(BUSY) as (names, load), \
            stat(f"-x ; -I 200 -e {OCCUPANCY},{MINIMUM},{MAXIMUM} -a "
                 f"--for-each-cgroup {','.join(names)}") as session:
        visit(load, names, SHARE)
        wide = {(row.group, row.event): row.value for row in last_interval()}
        # From outside the cgroups, this evicts the lines that were in doubt.
        load.stream(STREAM)
        tap.wait_for("every count", lambda: None not in [row.value for row in last_interval()])
        narrow = last_interval()

    failed = [name for name in names if wide[name, OCCUPANCY] is None]
    tap.check(0 < len(failed) < BUSY, f"these failed: {failed}")
    for name in names[-RECENT:]:
        check_range(name, wide[name, MINIMUM], wide[name, MAXIMUM], SHARE)
    tap.negligible("what is left", sum(row.value for row in narrow if row.event == OCCUPANCY),
                   system.l3_size())
    says(session.output, f"Cannot read {OCCUPANCY} for c", MINIMUM + "," + MAXIMUM, "RDT_range")
    tap.equal("messages", session.output.count("Cannot read"), 1)


def wide_bandwidth():
    """total_bytes is right or left out with advice, and its bounds and estimate count on"""
    with cgroups(BUSY) as (names, load), \
            stat(f"-x ; -e {TOTAL},{ESTIMATE},{TOTAL_MIN},{TOTAL_MAX} -a "
                 f"--for-each-cgroup {','.join(names)}") as session:
        visit(load, names, SHARE)
    counts = {(row.group, row.event): row.value for row in session.rows()}
    for name in names:
        check_plain(name, counts[name, TOTAL], SHARE)
        low, estimate, high = (counts[name, event] for event in (TOTAL_MIN, ESTIMATE, TOTAL_MAX))
        check_bounds(name, low, high, SHARE)
        tap.check(low <= estimate <= high, f"{name}: {estimate} is not in {low} to {high}")
    failed = [name for name in names if counts[name, TOTAL] is None]
    tap.check(0 < len(failed) < BUSY, f"these failed: {failed}")
    says(session.output, f"Cannot read {TOTAL} for c", f"{TOTAL_MIN},{TOTAL_MAX}", "estimate=1",
         "RDT_range")
    tap.equal("messages", session.output.count("Cannot read"), 1)


def range_metrics():
    """RDT_range has every cgroup's bounds beside a metric that fails, and ranks them"""
    with cgroups(BUSY) as (names, load), \
            metrics("-M RDT_range,rdt_llc_turnover -a "
                    f"--for-each-cgroup {','.join(names)}") as result:
        hogs = names[20:17:-1]
        for hog, size in zip(hogs, (32, 16, 8)):
            visit(load, [hog], size * MIB)
        visit(load, names, SHARE)
    says(result.output, f"Cannot read {OCCUPANCY}")
    for name in names[-RECENT:]:
        check_range(name, *(result.value(f"rdt_llc_occupancy_{bound}", "MiB", cgroup=name) * MIB
                            for bound in ("min", "max")), SHARE)
    rates = {name: [result.value(f"rdt_memory_bandwidth_{kind}", "MB/s", cgroup=name) * 1e6
                    for kind in ("estimate", "min", "max")] for name in names}
    tap.equal("the first three", sorted(names, key=rates.get, reverse=True)[:3], hogs)
    for name in set(names) - set(hogs):
        _, low, high = rates[name]
        check_bounds(name, low * result.shortest, high * result.longest, SHARE)


def thread_rows():
    """With --per-thread, each row is right or left out, whatever the other rows are"""
    with Workload(*[1] * BUSY) as load, tempfile.NamedTemporaryFile() as data:
        for record in "", f"record -o {data.name}":
            with stat(f"{record} -e {TOTAL},{TOTAL_MIN},{TOTAL_MAX} --per-thread "
                      f"-p {load.pid}") as session:
                load.stream(SHARE)
            counts = {(row.place, row.event): row.value for row in session.rows()}
            failed = 0
            for thread in (f"cqm_load-{tid}" for tid in load.tids):
                plain, low, high = (counts[thread, e] for e in (TOTAL, TOTAL_MIN, TOTAL_MAX))
                tap.check(plain is not None or high > low, f"{thread} is exact:\n{session.output}")
                if plain is not None:
                    # The threads share a buffer, so only the bounds know what each has fetched.
                    check_plain(thread, plain, low)
                    check_plain(thread, plain, high)
                failed += plain is None
            tap.check(0 < failed < BUSY, session.output)


def row_numbers():
    """Threads and CPUs get a merge number for each row only if the rows are printed apart"""
    def numbers(arguments):
        output = stat(f"-v {arguments} true").finish().output
        return [int(number) for number in re.findall(r": setting merge=(\d+)", output)]

    given = "intel_cqm/local_bytes,merge=7/"
    with Workload(1, 1, 1) as load:
        tap.equal("threads", numbers(f"-e {TOTAL},{given},{OCCUPANCY} --per-thread -p {load.pid}"),
                  [8, 9, 10, 8, 9, 10])
        tap.equal("their sum", numbers(f"-e {TOTAL} -p {load.pid}"), [1])
        tap.equal("a recorded sum", numbers(f"record -o /run/data -e {TOTAL} -p {load.pid}"), [])
    tap.equal("recorded CPUs", numbers(f"record -o /run/data -e {TOTAL} -a -A"), [1, 2])


def subtree():
    """subtree=1 keeps a cgroup that is made while perf runs"""
    event = "intel_cqm/total_bytes,subtree=1/"
    with system.cgroup("top"), stat(f"-e {event} -a -G top") as session, \
            system.cgroup("top/late") as late, Workload(1, flush=False) as load:
        visit(load, ["top/late"], STREAM)
        own = system.nested_keys(system.read(f"{late}/perf_event.cqm_stat"))
    tap.near("perf", session.value(), STREAM)
    tap.near("cqm_stat", own["L3_01"]["total_bytes"], STREAM)
    refused(f"perf stat -e {event} true", "subtree is for cgroups")


def no_rmid():
    """With no RMID to be had, perf gives a range, and advice in place of a wrong count"""
    with resctrl_takes_every_rmid(), Workload(1, flush=False) as load, \
            Workload(1, flush=False) as other, \
            stat(f"-e {TOTAL},{TOTAL_MIN},{TOTAL_MAX} -p {load.pid}") as session:
        for each in other, load, other:
            each.stream(STREAM)
    check_bounds("the task", session.value(event=TOTAL_MIN), session.value(event=TOTAL_MAX), STREAM)
    [plain] = session.rows(event=TOTAL)
    check_plain("the task", plain.value, STREAM)
    tap.equal("advice", "estimate=1" in session.output, plain.value is None)


if __name__ == "__main__":
    main([no_rmid, every_cgroup, wide_range, wide_bandwidth, range_metrics, thread_rows,
          row_numbers, subtree])
