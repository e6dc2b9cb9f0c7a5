# SPDX-License-Identifier: GPL-2.0
"""The figures in JSON and in the plain table, against the bytes that loads really read."""

import json
import os
import signal
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from tests.cqmtop.common import (FAR_CPU, STREAM, Json, cgroups, let_module_catch_up, load_in, main,
                                 monitors, number, on_module, output, series, snapshot, table)
from tests.lib import system, tap
from tests.lib.system import MIB


def in_l3(l3, key):
    return lambda cgroup: next(part[key] for part in cgroup["l3"] if part["id"] == l3)


def own(key):
    return lambda cgroup: cgroup["own"][key]


def rates():
    """rates add up to the bytes read: in each L3, local or not, with descendants and without"""
    far = system.l3_of(FAR_CPU)
    with (cgroups("a", "a/b"), load_in("a") as parent, load_in("a/b", node=0) as child,
          Json() as top):
        parent.stream(STREAM)
        child.stream(2 * STREAM)
        top.fresh()
    tap.equal("exit status after Ctrl-C", top.returncode, 0)
    tap.near("the child", top.moved("/a/b"), 2 * STREAM)
    tap.near("the parent", top.moved("/a"), 3 * STREAM)
    tap.near("its L3", top.moved("/a", in_l3(far, "total_bytes_per_sec")), 3 * STREAM)
    tap.negligible("the other", top.moved("/a", in_l3(0, "total_bytes_per_sec")), STREAM)
    tap.near("local", top.moved("/a", lambda cgroup: cgroup["local_bytes_per_sec"]), STREAM)
    least, most = (top.moved("/a", own(f"total_bytes_per_sec_{end}")) for end in ("min", "max"))
    tap.check(least <= 1.05 * STREAM and 0.95 * STREAM <= most < 2 * STREAM,
              f"its own tasks: {least} to {most}, expected {STREAM}")


def occupancy():
    """occupancy is what was read while watching, and what was cached before is untracked"""
    size, fill = system.l3_size(), 4 * MIB
    with cgroups("a"), load_in("a") as load, Json(delay=0.2) as top:
        load.stream(fill)
        cgroup = top.fresh()["/a"]
    for key in "llc_occupancy_min", "llc_occupancy_max":
        system.check_held(key, cgroup[key], fill)
    l3 = top.refreshes()[-1]["l3"][system.l3_of(FAR_CPU)]
    tap.equal("size", l3["size"], size)
    tap.near("untracked", l3["unaccounted_min"], size - cgroup["llc_occupancy_max"])


def come_and_go():
    """a new cgroup is counted from its birth, and a removed one leaves, also if its name returns"""
    with cgroups("pool"), load_in("pool") as load, Json() as top:
        for _ in range(2):
            let_module_catch_up()
            with cgroups("pool/job", "pool/job/step") as step:
                let_module_catch_up()
                load.join_cgroup(step)
                load.stream(STREAM)
                top.fresh()
                load.join_cgroup(f"{system.CGROUP}/pool")
        tap.equal("what is left", [path for path in top.fresh() if "pool" in path], ["/pool"])
    tap.near("both lives", top.moved("/pool/job/step"), 2 * STREAM)


def no_inotify():
    """it follows new and removed cgroups also when inotify has no watches left"""
    path = "/proc/sys/fs/inotify/max_user_watches"
    limit = system.read(path)
    system.write(path, 1)
    try:
        come_and_go()
    finally:
        system.write(path, limit)


def two_copies():
    """two copies are both right, one outlives the other, and kill -9 leaves nothing monitored"""
    tap.wait_for("earlier monitors to go", lambda: not monitors())
    with cgroups("a") as path, load_in("a") as load, Json() as first:
        load.stream(STREAM)
        with Json("a") as second:
            load.stream(2 * STREAM)
            first.fresh()
            first.process.kill()
            first.finish()
            load.stream(STREAM)
            second.fresh()
            second.process.kill()
        tap.equal("their ends", (first.returncode, second.returncode), (-signal.SIGKILL,) * 2)
        tap.near("the first", first.moved("/a"), 3 * STREAM)
        tap.near("the second", second.moved("/a"), 3 * STREAM)
        tap.wait_for("the monitors to go", lambda: not monitors())
        for name in () if on_module() else ("cqm_monitor", "cqm_subtree"):
            tap.equal(name, system.read(f"{path}/perf_event.{name}"), "0")


def restarted(writes_before=0):
    """a count that somebody restarts gives no rate, even if it has passed its old value"""
    with cgroups("a") as path, load_in("a") as load, Json(delay=0.2) as top:
        load.stream(STREAM // 4)
        top.fresh()
        top.pause()
        for write in range(writes_before):
            system.write(f"{path}/cgroup.max.{'depth' if write % 2 else 'descendants'}", "max")
        system.write(f"{path}/perf_event.cqm_monitor", 1)
        load.stream(STREAM)
        top.resume()
        top.wait_for("the error", lambda: "restarted the count" in top.printed())
        top.wait_for("a rate", lambda: top.fresh()["/a"]["total_bytes_per_sec"] is not None)
    tap.check(top.moved("/a", lambda cgroup: cgroup["total_bytes_per_sec"] or 0) < STREAM / 2,
              "the restart gave a rate")


def restart_lost_in_overflow():
    """the same if inotify's queue was full, so that cqmtop never heard of the restart"""
    restarted(int(system.read("/proc/sys/fs/inotify/max_queued_events")) + 1)


def too_deep():
    """a cgroup that the kernel cannot watch is null, a word or a gap, with the cause"""
    limit = int(system.read(f"{system.PMU}/caps/max_monitors_per_thread"))
    names = ["/".join("d" * depth) for depth in range(1, limit + 3)]
    deepest = f"/{names[-1]}"
    with cgroups(*names), load_in(deepest) as load, TemporaryDirectory() as folder:
        load.run()
        found = snapshot("--prometheus", f"{folder}/c.prom")
        exported = series(system.read(f"{folder}/c.prom"))
        rows = {row["CGROUP"]: row for row in table()}
    tap.equal("values",
              {found[deepest][key] for key in found["/d"] if "llc" in key or "bytes" in key},
              {None})
    tap.check("deeper" in found[deepest]["error"] and "error" not in found["/d"], str(found))
    tap.equal("fields", (rows[deepest]["LLC"], rows[deepest]["TOTAL/s"]), ("too-deep",) * 2)
    tap.equal("series", [name for name in exported if f'"{deepest}",l3="0"' in name],
              [f'cqm_read_failed{{id="{deepest}",l3="0",cause="too-deep"}}'])


def hardware_error():
    """an error in one L3 nulls that L3 and the sum, and leaves the other L3"""
    far = system.l3_of(FAR_CPU)
    with cgroups("a"), load_in("a") as load, Json(delay=0.2) as top:
        load.stream(MIB)
        system.run("rdt-channel", "error", "--l3", str(far), "1")
        try:
            cgroup = top.fresh()["/a"]
        finally:
            system.run("rdt-channel", "error", "--l3", str(far), "0")
    for part in cgroup, cgroup["l3"][far]:
        tap.equal("the rate", part["total_bytes_per_sec"], None)
        tap.check("hardware" in part["error"], str(part))
    tap.equal("the other L3's", cgroup["l3"][0]["total_bytes_per_sec"], 0)


def plain_table():
    """in a pipe it prints a table, with the culprit first and not its parents"""
    with (cgroups("a", "a/b", "a/b/hog", "a/idle"), load_in("a/b/hog") as hog, system.resctrl(),
          system.resctrl_group("gold") as gold):
        hog.join_resctrl(gold)
        hog.run()
        flat, tree = table("-d", 1), table("--tree", "a")
        by_name = table("--sort", "name", "--reverse", "--filter", "a/*[ge]")
        near = table("--l3", 0, "a/b/hog")
    tap.equal("the first row", [flat[0][key] for key in ("CGROUP", "COMMAND", "RESCTRL")],
              ["/a/b/hog", "cqm_load", "gold"])
    tap.check(number(flat[0]["CPU%"]) > 10, str(flat[0]))
    tap.equal("the tree", [row["CGROUP"] for row in tree], ["/a", "/a/b", "/a/b/hog", "/a/idle"])
    tap.check(number(tree[0]["TOTAL/s"]) > MIB, f"the parent in the tree: {tree[0]}")
    tap.equal("by name", [row["CGROUP"] for row in by_name], ["/a/idle", "/a/b/hog"])
    tap.equal("in the other L3", near[0]["TOTAL/s"], "0")


def choices():
    """a cgroup may be spelled in any usual way, and -n, --depth and --filter bound the output"""
    with cgroups("a", "a/b", "a/b/c") as path, TemporaryDirectory() as folder:
        for name in "a/b", "/a/b/", "//a//b", f"{system.CGROUP}/a/b/", "..", "../../b":
            tap.equal(name, list(snapshot(name, cwd=path)), ["/a/b", "/a/b/c"])
        tap.equal("--depth", list(snapshot("--depth", 1, "a")), ["/a", "/a/b"])
        tap.equal("-n", output("--json", "-n", 3).count("\n"), 3)
        with load_in("a/b/c") as load:
            load.run()
            tap.equal("printed", output("--prometheus", "c.prom", "--depth", 2, "--filter", "b",
                                        "--l3", 1, "-d", 1, cwd=folder), "")
        exported = [name for name in series(system.read(f"{folder}/c.prom")) if "id=" in name]
        tap.equal("labels", {name[name.index("{"):] for name in exported},
                  {'{id="/a/b",l3="1"}', '{id="/a/b",workload="/a/b",kind="cgroup",l3="1"}'})
        tap.equal("files", os.listdir(folder), ["c.prom"])


def few_fds():
    """under ulimit -n 1024 it reads 4000 cgroups, and finds the one at work"""
    with ExitStack() as stack:
        stack.enter_context(cgroups("many", *(f"many/{i}" for i in range(4000))))
        load = stack.enter_context(load_in("many/3999"))
        with TemporaryDirectory() as folder:
            with Json("--prometheus", f"{folder}/c.prom", "many",
                      prefix=("prlimit", "--nofile=1024:1024")) as top:
                load.stream(STREAM)
                top.wait_for_reading("\n")
            exported = series(system.read(f"{folder}/c.prom"))
    last = top.output.splitlines()[-1]
    tap.equal("cgroups, errors", (len(json.loads(last)["cgroups"]), last.count('"error"')),
              (4001, 0))
    labels = f'{{id="/many/3999",l3="{system.l3_of(FAR_CPU)}"}}'
    for name in "traffic", "own_traffic":
        tap.near(name, exported[f"cqm_memory_{name}_bytes_total{labels}"], STREAM)


def version_1():
    """on cgroup v1 it measures, follows a rename, and takes CPU time from cpuacct"""
    system.use_cgroup_v1()
    with cgroups("a", "a/b"), load_in("a/b") as load:
        with Json() as top:
            os.rename(f"{system.CGROUP}/a", f"{system.CGROUP}/z")
            load.stream(STREAM)
            paths = list(top.fresh())
            os.rename(f"{system.CGROUP}/z", f"{system.CGROUP}/a")
        tap.equal("paths", paths, ["/", "/z", "/z/b"])
        tap.near("bytes", top.moved("/z/b"), STREAM)

        load.run()
        tap.equal("with no cpuacct", table()[0]["CPU%"], "n/a")
        os.mkdir("/run/cpuacct")
        system.run("mount", "-t", "cgroup", "-o", "cpuacct", "cgroup", "/run/cpuacct")
        os.makedirs("/run/cpuacct/a/b")
        load.join_cgroup("/run/cpuacct/a/b")
        row = table("-d", 1)[0]
        tap.equal("the first row", (row["CGROUP"], row["COMMAND"]), ("/a/b", "cqm_load"))
        tap.check(number(row["CPU%"]) > 10, str(row))


if __name__ == "__main__":
    # The module has no file by which to restart a count.
    restarts = [] if on_module() else [restarted, restart_lost_in_overflow]
    main([rates, occupancy, come_and_go, no_inotify, two_copies, *restarts, too_deep,
          hardware_error, plain_table, choices, few_fds, version_1])
