# SPDX-License-Identifier: GPL-2.0
"""cqmtop on machines that lack events or RMIDs, or have many L3s."""

import re
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from tests.cqmtop.common import (FAR_CPU, STREAM, Json, bounds, by_path, cgroups, load_in, main,
                                 number, output, run, series, snapshot, table)
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap
from tests.lib.system import MIB

RATE = "total_bytes_per_sec"


def no_controller():
    """a cgroup with no perf_event controller is shown with the cure, and the cure works"""
    with cgroups("a"):
        for printed in snapshot()["/a"]["error"], run("a").stderr.decode():
            tap.check("write +pids to the root's cgroup.subtree_control" in printed, printed)
        system.write(f"{system.CGROUP}/cgroup.subtree_control", "+pids")
        tap.equal("afterwards", snapshot()["/a"]["llc_occupancy_max"], 0)


def haswell():
    """with no bandwidth events it says so, and puts the largest occupancy first"""
    with cgroups("a", "b"), load_in("b") as load:
        load.run()
        first, cgroup = table("-d", 1)[0], snapshot()["/b"]
    tap.equal("the first row", (first["WORKLOAD"], first["TOTAL/s"]), ("/b", "n/a"))
    tap.check(number(first["LLC"]) > MIB, str(first))
    tap.check(cgroup["total_bytes_per_sec"] is None and "does not count" in cgroup["error"]
              and cgroup["llc_occupancy_min"] is not None, str(cgroup))


@contextmanager
def crowd():
    """Loads in the cgroups /0, /1 and so on: more of them than there are RMIDs."""
    count = int(system.read(f"{system.PMU}/caps/rmids")) + 2
    with ExitStack() as stack:
        stack.enter_context(cgroups(*map(str, range(count))))
        yield [stack.enter_context(load_in(str(i))) for i in range(count)]


def crowd_on_screen():
    """in a crowd the screen marks estimates, ranks by them, has ranges, and measures a process"""
    fill = system.l3_size() // 16
    with crowd() as loads, Screen() as screen:
        for load in loads:
            load.stream(fill)
        loads[-1].stream(8 * fill)
        page = screen.measure()
        tap.note(page.text.strip())
        tap.equal("the first row", page.rows[0]["WORKLOAD"], f"/{len(loads) - 1}")
        rows = [page.row("WORKLOAD", f"/{i}") for i in range(len(loads))]
        tap.check(any("-" in row["LLC"] for row in rows), "no range of occupancy")
        for row in rows[:-1]:
            if not row["TOTAL/s"].startswith("~"):
                check_certain(row["WORKLOAD"], number(row["TOTAL/s"]) * page.interval, fill)

        guest = next(row for row in rows[:-1] if row["TOTAL/s"].startswith("~"))
        page = screen.press("/", *guest["WORKLOAD"], "Enter", until="1 workload with")
        least, most = bounds(page.footer.split()[-1])
        # The title has the root's interval, and each cgroup is read a little later.
        tap.check(0.95 * least <= fill / page.interval <= 1.05 * most, page.text)

        load = loads[int(guest["WORKLOAD"][1:])]
        screen.enter("process")
        load.stream(STREAM)
        page = screen.measure()
        moved = number(page.row("PID", load.pid)["TOTAL/s"].lstrip("~")) * page.interval
        tap.check(STREAM / 3 < moved < 3 * STREAM, page.text)


def check_certain(what, seen, truth):
    tolerance = int(system.read(f"{system.PMU}/caps/occupancy_tolerance"))
    tap.check(abs(seen - truth) <= tap.TOLERANCE * truth + tolerance,
              f"{what}: {seen:.0f} under a plain name, expected {truth}")


def crowd_in_json():
    """in a crowd a rate is right or null, and the bounds beside a null hold the truth"""
    with crowd() as loads, Json() as top:
        # With cqmtop stopped, all of the traffic falls into one interval.
        top.pause()
        for load in loads:
            load.stream(STREAM // 4)
        top.resume()
        top.fresh()
    unsure = 0
    for path in (f"/{i}" for i in range(len(loads))):
        least, best, most = (
            top.moved(path, lambda cgroup: cgroup.get(f"{RATE}_{end}", cgroup[RATE]))
            for end in ("min", "estimate", "max"))
        if least == most:
            check_certain(path, best, STREAM // 4)
        else:
            unsure += 1
            tap.check(0.95 * least <= STREAM // 4 <= 1.05 * most and STREAM / 12 < best < STREAM,
                      f"{path}: {least}, {best}, {most}")
    tap.check(unsure, "every rate was certain")


def crowd_in_prometheus():
    """in a crowd a traffic series is left out where JSON has null, and the others count on"""
    far = system.l3_of(FAR_CPU)
    with crowd() as loads, TemporaryDirectory() as folder:
        for load in loads:
            load.run()
        found = snapshot("--prometheus", f"{folder}/c.prom", "-d", 2)
        exported = series(system.read(f"{folder}/c.prom"))
    nulls = {path for path, cgroup in found.items() if cgroup["l3"][far][RATE] is None}
    tap.check(nulls, "every rate was certain")
    for name, expected in (("", nulls), ("_estimate", set()), ("_min", set()), ("_max", set())):
        tap.equal(f"without traffic{name}", expected, {
            path for path in found
            if f'cqm_memory_traffic{name}_bytes_total{{id="{path}",l3="{far}"}}' not in exported})


def lost_counter():
    """a lost counter costs one interval and is counted, and the figures go on"""
    far = system.l3_of(FAR_CPU)
    with (cgroups("a"), load_in("a") as load, TemporaryDirectory() as folder,
          Json("--prometheus", f"{folder}/c.prom", delay=0.2) as top):
        def exported(name, path):
            return series(system.read(f"{folder}/c.prom"))[
                f'cqm_memory_traffic_{name}_total{{id="{path}",l3="{far}"}}']

        load.stream(STREAM)
        top.fresh()
        tap.equal("losses at first", exported("losses", "/"), 0)
        top.pause()
        load.stream(STREAM)
        system.run("rdt-channel", "lose", "--l3", str(far))
        load.stream(MIB)
        top.resume()
        top.wait_for("the loss", lambda: "lost some traffic" in top.printed())
        top.fresh()
        before = {path: exported("bytes", path) for path in ("/", "/a")}
        load.stream(STREAM)
        top.fresh()
        for path in before:
            tap.check(exported("losses", path), f"no loss in {path}")
            tap.near(f"{path} afterwards", exported("bytes", path) - before[path], STREAM)
    tap.equal("intervals without a rate", 1,
              sum(by_path(refresh)["/a"][RATE] is None for refresh in top.refreshes()))


def many_l3s():
    """a hog has its share of its own L3, which is named, and the idle L3s fold away"""
    far = system.l3_of(FAR_CPU)
    with cgroups("a"), load_in("a") as load, Screen(size=(80, 8)) as screen:
        load.stream(4 * STREAM)
        page = screen.refresh()
        tap.check(page.rows[0]["letter"] in page.bar(far), page.text)
        tap.check(re.search("and 3 (idle L3s|L3s with less traffic)", page.text), page.text)
        tap.near("its share", number(page.rows[0]["LLC%"]), 100)
        tap.equal("its L3", page.rows[0]["L3"], str(far))


def no_remote():
    """on AMD, where write-backs would pass for remote traffic, no output has a remote figure"""
    with cgroups("a"), load_in("a") as load, TemporaryDirectory() as folder, Screen() as screen:
        load.run()
        tap.check("REMOTE" not in screen.refresh().text, "the screen has the column")
        tap.equal("the table", table()[0]["REMOTE/s"], "n/a")
        tap.check("remote" not in output("--json", "--prometheus", f"{folder}/c.prom"), "JSON")
        exported = system.read(f"{folder}/c.prom")
    tap.equal("series", [name for name in series(exported) if "remote" in name], [])
    tap.check("is not all remote" in exported, "the help of the local traffic does not warn")


if __name__ == "__main__":
    main([no_controller, haswell, crowd_on_screen, crowd_in_json, crowd_in_prometheus, lost_counter,
          many_l3s, no_remote])
