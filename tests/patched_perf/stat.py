# SPDX-License-Identifier: GPL-2.0
"""The terms that the patched perf picks, its gauges and its messages."""

import tempfile

from tests.lib import perf, system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, FLOOD, OCCUPANCY, STREAM, TOTAL, main, near_each
from tests.patched_perf.common import die_of, refused, says, stat


def one_rmid_per_l3():
    # An earlier test's RMIDs may still be on their way back.
    tap.wait_for("one RMID in each L3",
                 lambda: all(system.rmids_used(l3) == 1 for l3 in system.l3_cpus()))


def many_threads():
    """-p on 2000 busy threads costs one RMID per L3"""
    with Workload(*[2, 4] * 1000) as load, stat(f"-e {TOTAL} -p {load.pid}") as session:
        touched = load.stream(MIB)
        one_rmid_per_l3()
    tap.near("total", session.value(), touched)


def sockets():
    """-a --per-socket costs one RMID per L3, and each socket has its own bytes"""
    with Workload(5, 6) as load, stat(f"-e {TOTAL} -a --per-socket") as session:
        touched = load.stream(FLOOD)
        one_rmid_per_l3()
    near_each("total", session, "place", {"S1": touched})


def fine_rows():
    """Threads and CPUs that have rows of their own are not merged"""
    with Workload(4, 6) as load, stat(f"-e {TOTAL} --per-thread -p {load.pid}") as threads, \
            stat(f"-e {TOTAL} -A -C 4-7") as cpus:
        each = load.stream(FLOOD) / 2
    near_each("total", threads, "place", {f"cqm_load-{tid}": each for tid in load.tids})
    near_each("total", cpus, "place", {"CPU4": each, "CPU6": each})


def given_terms():
    """A merge that the user gave stands, even 0, and its number is not taken"""
    given = "intel_cqm/total_bytes,merge=0/,intel_cqm/local_bytes,merge=1/"
    output = stat(f"-v -a -e {given},{OCCUPANCY} -- true").finish().output
    tap.equal("terms set", [line for line in output.splitlines() if ": setting " in line],
              [f"{OCCUPANCY}: setting merge=2"])


def cgroup_rows():
    """A cgroup gets cpu_filter for -A and --per-core, unless the user says 0"""
    whole = "intel_cqm/total_bytes,cpu_filter=0/"
    with system.cgroup("p1") as group, Workload(5, 7) as load:
        load.join_cgroup(group)
        with stat(f"-e {TOTAL},{whole} -a -A -G p1") as cpus, \
                stat(f"-e {TOTAL} -a --per-core -G p1") as cores, \
                stat(f"-e {TOTAL} -C 4 -G p1") as cache:
            each = load.stream(STREAM) / 2
    near_each("total", cpus, "place", {"CPU5": each, "CPU7": each}, event=TOTAL)
    near_each("unfiltered", cpus, "place", {"CPU4": 2 * each}, event=whole)
    near_each("total", cores, "place", {f"{die_of(5)}-C0": each, f"{die_of(7)}-C1": each})
    tap.near("-C 4", cache.value(), 2 * each)
    tap.check("Note" not in cache.output, f"a needless note:\n{cache.output}")


def foreign_leader():
    """Bytes are not scaled by a leader that never ran"""
    # The sleeper is opened first, so its descriptor reports for both.
    with Workload(1) as sleeper, Workload(4) as load, \
            stat(f"-e {{task-clock,{TOTAL}}} -p {sleeper.pid},{load.pid}") as session:
        touched = load.stream(STREAM)
    tap.check("regrouped" not in session.output, f"no group:\n{session.output}")
    tap.near("total", session.value(event=TOTAL), touched)


def summary():
    """-I --summary prints the last occupancy and all the bytes"""
    by_number = "intel_cqm/event=1/"
    with Workload(4) as load, stat(f"-x ; -I 100 --summary -p {load.pid} "
                                   f"-e {OCCUPANCY},{by_number},{TOTAL}") as session:
        touched = load.stream(FILL // 2)
        session.wait_for_interval()
        touched += load.stream(FILL // 2)
        session.wait_for_interval()
        session.wait_for_interval()
    rows = [line.split(";") for line in session.output.splitlines() if line.startswith("summary")]
    tap.equal("summary", [row[3] for row in rows], [OCCUPANCY, by_number, TOTAL])
    for row in rows:
        system.check_held(row[3], float(row[1]), touched)
    system.check_held("last interval", session.rows(event=by_number)[-1].value, touched)


def recorded_counts():
    """perf stat report does not subtract occupancy, and can split by CPU"""
    with tempfile.NamedTemporaryFile() as data, Workload(5) as load:
        with stat(f"record -o {data.name} -I 100 -e {OCCUPANCY} -C 4,5") as session:
            touched = load.stream(FILL)
            session.wait_for_interval()
            session.wait_for_interval()
        report = stat(f"report -A -i {data.name}").finish()
    last = perf.parse(report.output, ["-I", "-A"])[-1]
    tap.equal("last row", last.place, "CPU5")
    system.check_held("occupancy", last.value, touched)


def sampled_group():
    """A sample's period is the occupancy, not a difference"""
    with tempfile.NamedTemporaryFile() as data:
        system.run(perf.PATCHED, "record", "-B", "-N", "--synth=no", "-o", data.name,
                   "-c", "10000000", "-e", f"{{cpu-clock,{OCCUPANCY}}}:S", "-C", "4", "--",
                   "sh", "-c", "cqm_load -c 4 -m 1 -p 40")
        lines = system.run(perf.PATCHED, "script", "-i", data.name, "-F", "period,event")
    periods = [int(line.split()[0]) for line in lines.splitlines() if OCCUPANCY in line]
    tap.check(periods, "no samples")
    tap.near("largest period", max(periods), system.l3_size())
    # Differences would add up to the last value.
    tap.check(sum(periods) > 2 * max(periods), f"differences: {periods}")


def refusals():
    """A refused open says why and what to do"""
    refused(f"setpriv --reuid 1000 --clear-groups perf stat -e {OCCUPANCY} true",
            f"Cannot open {OCCUPANCY}: No permission", "CAP_PERFMON")
    refused(f"perf record -o /dev/null -e {OCCUPANCY} true", "cannot be sampled", "perf stat -I")
    refused(f"perf stat -e {OCCUPANCY}u true", "every privilege level")
    refused("perf stat -e intel_cqm/llc_occupancy,cpu_filter/ true", "cpu_filter is for cgroups")
    refused("perf stat -e intel_cqm/total_bytes_max,estimate/ true", "Only total_bytes and local")


def perf_test():
    """perf test passes its RDT cases"""
    with system.resctrl():
        output = Program(perf.PATCHED, "test", "-v", "RDT").finish().output
    says(output, "perf stat RDT monitoring tests")
    results = [line.split(":")[-1].strip() for line in output.splitlines() if "RDT" in line]
    tap.check(results.count("Ok") == 3, f"not three passes in:\n{output}")


if __name__ == "__main__":
    main([sockets, many_threads, fine_rows, given_terms, cgroup_rows, foreign_leader, summary,
          recorded_counts, sampled_group, refusals, perf_test])
