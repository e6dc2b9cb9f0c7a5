# SPDX-License-Identifier: GPL-2.0
"""Every row that the patched perf prints parses, names its target, and has no false number."""

import itertools
import json
import math
import os
import re
from contextlib import ExitStack

from tests.lib import system, tap
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import FILL, TOTAL, main
from tests.patched_perf.common import METRIC_GROUPS, stat

GROUPS = "RDT", "rdt_memory_bandwidth_group"
METRICS = set().union(*(METRIC_GROUPS[group] for group in GROUPS))
FORMATS = "", "-x ,", "-j"
# Only the interval that the end of the run cuts short
INTERVAL = "-I 1000000"
PLACES = {"": [None], "-A": ["CPU4", "CPU5"], "--per-socket": ["S1"]}


def number(text):
    """None where perf says that there is no value."""
    return None if text in ("", "none") or math.isnan(float(text)) else float(text)


def place_in(fields):
    return next((field for field in fields if re.fullmatch(r"CPU\d+|S\d+", field)), None)


def json_cells(lines, only):
    for row in map(json.loads, lines):
        if "note" in row:
            continue
        place = f"CPU{row['cpu']}" if "cpu" in row else row.get("socket")
        if only:
            named = {key.split()[-1]: value for key, value in row.items()}
            yield from ((place, row["cgroup"], name, named.get(name, "")) for name in METRICS)
        elif row.get("metric-unit"):
            yield place, row["cgroup"], row["metric-unit"].split()[-1], row["metric-value"]
        else:
            tap.equal("no metric", number(row.get("metric-value", "")), None)


def csv_cells(lines, only):
    rows = [line.split(",") for line in lines if not line.startswith("#")]
    tap.equal("widths of the rows", len({len(row) for row in rows}), 1)
    if only:
        header, *rows = rows
        for row in rows:
            yield from ((place_in(row), row[header.index("cgroup")], title.split()[-1], value)
                        for title, value in zip(header, row) if "rdt_" in title)
    else:
        yield from ((place_in(row), row[-5], row[-1].split()[-1], row[-2])
                    for row in rows if row[-1])


def text_cells(lines, only):
    if only:
        start = next(i for i, line in enumerate(lines) if "rdt_" in line)
        names = re.findall(r"rdt_\w+", lines[start])
        for row in (line.split() for line in lines[start + 1:] if "elapsed" not in line):
            yield from ((place_in(row), row[-len(names) - 1], name, value)
                        for name, value in zip(names, row[-len(names):]))
    else:
        for row in (line.split() for line in lines if "rdt_" in line):
            yield place_in(row), row[-5], row[-1], row[-3]


def table(output, options):
    """Map (place, cgroup, metric) to the value, whatever the format."""
    cells = json_cells if "-j" in options else csv_cells if "-x" in options else text_cells
    lines = [line for line in output.splitlines() if line.strip()]
    found = list(cells(lines, "--metric-only" in options))
    values = {cell[:3]: number(cell[3]) for cell in found}
    tap.equal("different cells", len(values), len(found))
    return values


def check_table(session, options, places):
    values = table(session.output, options)
    tap.equal("cells", set(values), set(itertools.product(places, ("web", "idle"), METRICS)))
    tap.check("duration_time" not in session.output, "a row for duration_time")
    for place, cgroup in itertools.product(places, ("web", "idle")):
        busy = cgroup == "web" and place != "CPU4"
        held = values[place, cgroup, "rdt_llc_occupancy"] * MIB
        tap.check(abs(held - busy * FILL) <= tap.TOLERANCE * FILL, f"{place} {cgroup}: {held}")
        tap.equal("any traffic", values[place, cgroup, "rdt_memory_bandwidth"] > 0, busy)
        tap.equal("has a share", values[place, cgroup, "rdt_remote_share"] is not None, busy)


def cgroup_rows():
    """Text, CSV and JSON name the cgroup of each metric, with -I, --metric-only and places"""
    runs = [(f"{form} {interval} {only}", "") for form, interval, only in
            itertools.product(FORMATS, ("", INTERVAL), ("", "--metric-only"))]
    runs += [("-x , --metric-only", "-A"), ("-j", "-A"), ("--metric-only", "-A"),
             (f"-x , --metric-only {INTERVAL}", "--per-socket"), ("-x ,", "--per-socket")]
    with system.cgroup("web") as web, system.cgroup("idle"), Workload(5) as load, \
            ExitStack() as stack:
        load.join_cgroup(web)
        sessions = [stat(f"{options} {split} -M {','.join(GROUPS)} -C 4,5 -G web,idle")
                    for options, split in runs]
        for session in sessions:
            stack.enter_context(session)
        load.stream(FILL)
    for session, (options, split) in zip(sessions, runs):
        try:
            check_table(session, options, PLACES[split])
        except Exception as error:
            raise tap.Failure(f"{options} {split}:\n{session.output}") from error


def further_columns():
    """A second metric's row has the columns of -r and --summary too"""
    for options in "-r 2", "--summary":
        output = stat(f"-x , {options} -M {GROUPS[1]} -C 4 -G / true").finish().output
        rows = [line.split(",") for line in output.splitlines()]
        tap.check(len(rows) == 3 and len({(len(row), row.index("/")) for row in rows}) == 1,
                  f"uneven rows:\n{output}")


def failed_metrics():
    """No format gives a number for a metric whose read failed, or moves the others"""
    runs = [f"{form} {only}" for form in FORMATS for only in ("", "--metric-only")]
    with system.resctrl(), system.resctrl_group("kept"), ExitStack() as stack:
        os.mkdir(f"{system.RESCTRL}/gone")
        sessions = [stat(f"{options} -o /run/{index} -M {','.join(GROUPS)} -C 4 "
                         "--task-group gone,kept") for index, options in enumerate(runs)]
        for session in sessions:
            stack.enter_context(session)
        os.rmdir(f"{system.RESCTRL}/gone")
    for index, options in enumerate(runs):
        output = system.read(f"/run/{index}")
        expected = {(None, group, name): None if group == "gone" or "share" in name else 0
                    for group in ("gone", "kept") for name in METRICS}
        tap.check(table(output, options) == expected, f"{options}:\n{output}")


def odd_names():
    """A thread's name cannot break a JSON row, and the root cgroup has a name"""
    matched = stat(f"-e {TOTAL} -C 4 --for-each-cgroup ^$ true").finish()
    tap.equal("cgroups", [row.group for row in matched.rows()], ["/"])
    with Workload(4) as load:
        # Only a process can name its own threads.
        name = 'a"b\\'
        system.write("/proc/self/comm", name)
        session = stat(f"-j -e {TOTAL} --per-thread -p {os.getpid()},{load.pid} true")
        output = session.finish().output
    names = {json.loads(line)["thread"].split("-")[0].strip() for line in output.splitlines()}
    tap.equal("threads", names, {name, "cqm_load"})


TESTS = [cgroup_rows, further_columns, failed_metrics, odd_names]

if __name__ == "__main__":
    main(TESTS)
