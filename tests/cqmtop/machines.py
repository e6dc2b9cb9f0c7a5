# SPDX-License-Identifier: GPL-2.0
"""cqmtop on machines that lack events or RMIDs, or have many L3s."""

from contextlib import ExitStack

from tests.cqmtop.common import (FAR_CPU, STREAM, Json, bounds, cgroups, load_in, main, number,
                                 run, snapshot, table)
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap
from tests.lib.system import MIB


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
    tap.equal("the first row", (first["CGROUP"], first["TOTAL/s"]), ("/b", "n/a"))
    tap.check(number(first["LLC"]) > MIB, str(first))
    tap.check(cgroup["total_bytes_per_sec"] is None and "does not count" in cgroup["error"]
              and cgroup["llc_occupancy_min"] is not None, str(cgroup))


def few_rmids():
    """with more busy cgroups than RMIDs the bandwidth is right, and a wide range shows as one"""
    count = int(system.read(f"{system.PMU}/caps/rmids")) + 2
    fill = system.l3_size() // 16
    with ExitStack() as stack:
        stack.enter_context(cgroups(*map(str, range(count))))
        loads = [stack.enter_context(load_in(str(i))) for i in range(count)]
        screen = stack.enter_context(Screen())
        for load in loads:
            load.stream(fill)
        # This evicts half of those lines, and in a shared RMID nobody can tell whose.
        loads[0].stream(system.l3_size() - count // 2 * fill)
        page = screen.refresh()
        tap.note(page.text.strip())
        cells = [page.row("CGROUP", f"/{i}")["LLC"] for i in range(count)]
        tap.check(any("-" in cell for cell in cells), f"no range among {cells}")
        tolerance = int(system.read(f"{system.PMU}/caps/occupancy_tolerance"))
        for i, cell in enumerate(cells):
            stat = system.nested_keys(system.read(f"{system.CGROUP}/{i}/perf_event.cqm_stat"))
            known = [sum(l3[f"llc_occupancy_{end}"] for l3 in stat.values())
                     for end in ("min", "max")]
            least, most = bounds(cell)
            # A bare number is the minimum of a range that is within the tolerance.
            slack = 0 if "-" in cell else tolerance + 0.01 * most
            tap.check(least - slack <= known[0] and known[1] <= most + slack, f"{cell}: {known}")

        with Json() as top:
            for load in loads:
                load.stream(STREAM // 4)
            top.fresh()
        for i in range(count):
            tap.near(f"cgroup {i}", top.moved(f"/{i}"), STREAM // 4)


def many_l3s():
    """on a screen too short for every L3 it shows the busiest"""
    with cgroups("a"), load_in("a") as load, Screen(size=(80, 8)) as screen:
        load.stream(4 * STREAM)
        page = screen.refresh()
        tap.check(page.rows[0]["letter"] in page.bar(system.l3_of(FAR_CPU)), page.text)
        tap.check("and 3 L3s with less traffic" in page.text, page.text)


if __name__ == "__main__":
    main([no_controller, haswell, few_rmids, many_l3s])
