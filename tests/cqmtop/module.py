# SPDX-License-Identifier: GPL-2.0
"""What only the module has: its device, and giving way while resctrl monitors."""

import json
import subprocess
from tempfile import TemporaryDirectory

from tests.cqmtop.common import (FAR_CPU, STREAM, Exporter, by_path, cgroups, load_in, main,
                                 number, output, rows_of, series)
from tests.cqmtop.refusals import check_line
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap
from tests.lib.program import Program

RATE = "total_bytes_per_sec"


def check_explained(what, text):
    for words in "resctrl is monitoring", "rdt=!cmt,!mbmtotal,!mbmlocal", "intel_cqm patches":
        tap.check(words in " ".join(text.split()), f"{what} lacks '{words}':\n{text}")


def rates(top, path):
    return [by_path(refresh)[path][RATE] for refresh in top.refreshes()]


def wait_for_rate(top):
    top.wait_for("a rate", lambda: top.fresh()["/"][RATE] is not None)


def no_device():
    """in a container that lacks the device, it says how to pass that in"""
    done = subprocess.run(["unshare", "--mount", "sh", "-c", "mount -t tmpfs none /dev; cqmtop"],
                          capture_output=True, text=True, timeout=tap.DEADLINE_SECONDS)
    check_line(done.returncode, done.stderr, 1, "cannot open /dev/intel_cqm", "--device")


def every_output():
    """while resctrl monitors, each output has the cause and the cure, and no figure"""
    with cgroups("a"), load_in("a") as load, system.resctrl(), TemporaryDirectory() as folder:
        load.run()
        live = output("-b", "--prometheus", f"{folder}/c.prom", "--record", f"{folder}/history")
        replayed = output("--replay", f"{folder}/history")
        for what, text in ("the table", live), ("a replay", replayed):
            check_explained(what, text)
            tap.equal(what, {row[key] for row in rows_of(text) for key in ("LLC", "TOTAL/s")},
                      {"resctrl"})
        refresh = json.loads(output("--json"))
        exported = system.read(f"{folder}/c.prom")
    for part in *refresh["cgroups"], *refresh["workloads"]:
        check_explained("JSON", part["error"])
        tap.equal("its figures", {part[RATE], part["llc_occupancy_max"]}, {None})
    check_explained("the series", exported)
    tap.equal("those of /a", [name for name in series(exported) if '"/a"' in name],
              [f'cqm_read_failed{{id="/a",l3="{l3}",cause="resctrl"}}' for l3 in system.l3_cpus()])


def service():
    """a service that starts while resctrl monitors logs why once, and counts after the umount"""
    with cgroups("a"), load_in("a") as load, TemporaryDirectory() as folder:
        def traffic():
            return series(system.read(f"{folder}/c.prom")).get(
                f'cqm_memory_traffic_bytes_total{{id="/a",l3="{system.l3_of(FAR_CPU)}"}}', 0)

        with system.resctrl():
            top = Program("cqmtop", "--prometheus", f"{folder}/c.prom", "-d", 0.1)
            top.wait_for("its log", top.printed)
            load.stream(STREAM)
        with top:
            top.wait_for("the resumption", lambda: "figures are back" in top.printed())
            load.stream(STREAM)
            top.wait_for("the bytes", lambda: traffic() >= (1 - tap.TOLERANCE) * STREAM)
        tap.near("the counter", traffic(), STREAM)
    check_explained("the log", top.output)
    tap.equal("status and lines", (top.returncode, top.output.count("\n")), (0, 2))


def no_wrong_interval():
    """no interval that a mount touched has a rate, even for a copy that slept through it"""
    with (cgroups("a", "b"), load_in("a") as load, load_in("b") as late,
          Exporter() as top, Exporter() as sleeper):
        load.stream(STREAM)
        sleeper.fresh()
        top.fresh()
        sleeper.pause()
        with system.resctrl():
            top.wait_for("the cause", lambda: "resctrl is monitoring" in top.printed())
            late.stream(STREAM)
        wait_for_rate(top)
        # Past its old count, so that a difference would look right
        load.stream(2 * STREAM)
        late.stream(STREAM)
        sleeper.resume()
        wait_for_rate(sleeper)
        load.stream(STREAM)
        sleeper.fresh()
        held = top.fresh()["/a"]["llc_occupancy"]
    tap.near("the first copy", top.counted("/a"), 4 * STREAM)
    tap.near("occupancy", held, system.l3_size())
    tap.near("the sleeper", sleeper.counted("/a"), 2 * STREAM)
    tap.negligible("a cgroup that it last saw at 0", sleeper.counted("/b"), STREAM)
    tap.equal("its intervals without a rate", rates(sleeper, "/a").count(None), 2)


def on_screen():
    """the screen has the cause and the cure at 80 columns, and a process's figures come back"""
    with cgroups("a"), load_in("a") as load, Screen("a") as screen:
        screen.enter("process")
        with system.resctrl():
            tap.wait_for("the module", lambda: system.status()["module"]["resctrl_monitoring"])
            for _ in range(2):
                page = screen.refresh()
                check_explained("the screen", page.text)
                tap.equal("rates", page.column("TOTAL/s"), ["resctrl"] * 2)
            tap.note(page.text.strip())
        tap.wait_for("the module", lambda: not system.status()["module"]["resctrl_monitoring"])
        tap.equal("after the umount", screen.refresh().column("TOTAL/s"), ["wait"] * 2)
        # Opening events takes time, so their first interval is not the title's.
        screen.refresh()
        load.stream(STREAM)
        page = screen.measure()
    for row in page.rows:
        tap.near(row["PID"], number(row["TOTAL/s"]) * page.interval, STREAM)


if __name__ == "__main__":
    main([no_device, every_output, service, no_wrong_interval, on_screen])
