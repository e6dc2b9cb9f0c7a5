# SPDX-License-Identifier: GPL-2.0
"""The tests of perf and libpfm4 that need no guest. perf sees made-up PMUs, not the host's."""

import glob
import os
import re
import shutil
import tempfile
from contextlib import contextmanager

from tests.lib import perf, system, tap
from tests.lib.program import Program
from tests.patched_perf.common import Metrics, says

BUILD = os.environ["BUILD"]
PERF = f"{BUILD}/linux-6.12/bin/perf"

PERFS = sorted({PERF, *glob.glob(f"{BUILD}/linux-*/bin/perf")})
GENERIC_PMUS = {"software": {"type": 1}, "tracepoint": {"type": 2}, "breakpoint": {"type": 5}}
# The recordings have intel_cqm as one of these types.
UNCORE_PMUS = {f"uncore_box_{number}": {"type": number, "cpumask": 0} for number in range(6, 20)}


@contextmanager
def machine(pmus):
    """Yield the start of a command line whose sysfs has the generic PMUs, and these."""
    with tempfile.TemporaryDirectory() as sysfs:
        os.makedirs(f"{sysfs}/devices")
        os.symlink("/sys/devices/system", f"{sysfs}/devices/system")
        for name, files in (GENERIC_PMUS | pmus).items():
            folder = f"{sysfs}/bus/event_source/devices/{name}"
            os.makedirs(f"{folder}/format")
            for file, value in files.items():
                system.write(f"{folder}/{file}", value)
        yield "env", f"SYSFS_PATH={sysfs}"


def perf_test(name, passes):
    with machine({}) as env:
        output = Program(*env, PERF, "test", name).finish().output
    results = re.findall(r": (Ok|Skip|FAILED)", output)
    tap.check(results == ["Ok"] * passes, f"not {passes} passes in:\n{output}")


def all_metrics_parse():
    """Every metric of every CPU still parses, tma_* included"""
    perf_test("Parsing of PMU event table metrics", 2)
    with machine({}) as env:
        listed = system.run(*env, "PERF_CPUID=GenuineIntel-6-6A-6", PERF, "list", "--raw-dump",
                            "metric")
    says(listed, "tma_backend_bound")


def neighbours():
    """perf's own tests of the code that we patch pass"""
    for name in "Simple expression parser", "Parse and process metrics", "Event expansion":
        perf_test(name, 1)


def reports(name, *options):
    """Yield the report of a recorded file by each version of perf that has been built.

    It must be the same whatever the types of the file's PMUs stand for where it is read.
    """
    # perf opens only a file that its user owns.
    with tempfile.TemporaryDirectory() as folder, machine({}) as plain, \
            machine(UNCORE_PMUS) as server:
        data = shutil.copy(f"tests/patched_perf/{name}", folder)
        for binary in PERFS:
            first, second = (Program(*env, binary, "stat", *options, "report", "-i", data).finish()
                             for env in (plain, server))
            tap.check(first.returncode == 0, f"{binary} failed:\n{first.output}")
            tap.equal(f"{binary} beside other PMUs", second.output, first.output)
            yield first.output


def old_record():
    """perf stat report reads a file from a perf and a kernel that had no range events"""
    # Three intervals of llc_occupancy and total_bytes on CPUs 4 and 5 of icelake.
    for output in reports("recorded-stat.data"):
        tap.equal("counts", [row.value for row in perf.parse(output, ["-I"])],
                  [4294656, 4276224, 4303872, 9216, 4303872, 0])


def foreign_record():
    """perf stat report gives names and metrics on a machine with other caches and no RDT"""
    # On icelake: -M RDT,rdt_llc_share -a --per-socket -G web,idle, while web filled an L3.
    # The run printed 288.7 MB/s for it.
    for output in reports("recorded-cgroups.data", "-j"):
        report = Metrics()
        report.parse(output)
        report.check_occupancy(12 * system.MIB, 12 * system.MIB, cgroup="web", socket="S1")
        rates = [report.value("rdt_memory_bandwidth", "MB/s", cgroup=name, socket="S1")
                 for name in ("web", "idle")]
        tap.near("web's MB/s", rates[0], 288.7)
        tap.equal("idle's", rates[1], 0)


def foreign_pipe():
    """A recording in a pipe is split by the sockets and nodes of the machine that made it"""
    # On icelake: -e intel_cqm/total_bytes/ -a --per-socket, while CPU 5 read 96 MiB
    for output in reports("recorded-pipe.data"):
        rows = perf.parse(output, ["--per-socket"])
        tap.equal("sockets", [row.place for row in rows], ["S0", "S1"])
        tap.check(rows[1].value >= 96 * system.MIB > rows[0].value, output)


@contextmanager
def decimal_comma():
    """Yield the variables for a locale that writes 1.234,5"""
    with tempfile.TemporaryDirectory() as folder:
        characters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
        system.write(f"{folder}/ascii",
                     f"<code_set_name> ANSI_X3.4-1968\nCHARMAP\n{characters}END CHARMAP")
        system.write(f"{folder}/source", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\n'
                     "grouping 3\nEND LC_NUMERIC")
        # It fails for the missing categories, but writes this one.
        Program("localedef", "-c", "-f", f"{folder}/ascii", "-i", f"{folder}/source",
                f"{folder}/comma").finish()
        yield "env", "-i", f"LOCPATH={folder}", "LC_NUMERIC=comma"


def any_locale():
    """-j and -x print the same in any locale, and a metric's constants keep their value"""
    with decimal_comma() as env, tempfile.TemporaryDirectory() as folder:
        with open("tests/patched_perf/recorded-cgroups.data", "rb") as file:
            recording = file.read()
        # Make half of a rate, with a formula of the same length.
        formula = b"intel_cqm@total_bytes@ / duration_time"
        tap.check(formula in recording, "the recording has no rate")
        data = f"{folder}/perf.data"
        with open(data, "wb") as file:
            file.write(recording.replace(formula, b"intel_cqm@total_bytes@ * 0.5".ljust(38)))

        for binary in PERFS:
            text = Program(*env, binary, "stat", "report", "-i", data).finish().output
            moved, metric = re.search(r"^S1 +\d+ +([\d.]+) .* web +# +(\d+,\d) MB/s", text,
                                      re.MULTILINE).groups()
            tap.near("half", float(metric.replace(",", ".")) * 1e6, int(moved.replace(".", "")) / 2)
            for options in ["-j"], ["-x,"], ["-j", "--metric-only"], ["-x,", "--metric-only"]:
                command = binary, "stat", *options, "report", "-i", data
                tap.equal(" ".join(command), Program(*env, *command).finish().output,
                          Program(*command).finish().output)
            for command in ["-j"], ["record", "-j", "-o", f"{folder}/new.data"]:
                live = Program(*env, binary, "stat", *command, "-e", "duration_time", "true")
                [row] = perf.parse_json(live.finish().output)
                tap.check(float(row["counter-value"]) > 0, live.output)


def libpfm():
    """libpfm4's whole test suite passes"""
    says(system.run(f"{BUILD}/libpfm4/tests/validate"), "intel_cqm events: 0 errors",
         "All tests passed")


if __name__ == "__main__":
    tap.main([all_metrics_parse, neighbours, old_record, foreign_record, foreign_pipe, any_locale,
              libpfm])
