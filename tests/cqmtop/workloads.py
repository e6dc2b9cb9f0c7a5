# SPDX-License-Identifier: GPL-2.0
"""Places where a figure or a name would be plausible, but wrong."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from tests.cqmtop.common import (FAR_CPU, STREAM, Json, by_path, cgroups, let_module_catch_up,
                                 load_in, main, number, rows_of, series, snapshot, table)
from tests.cqmtop.pods import Pod
from tests.cqmtop.refusals import check_line
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap, workload
from tests.lib.program import Program

ONCE = "cqmtop -n 1 -d 0.1"


def shell_in(cgroup, script):
    return Program("sh", "-c", f"echo $$ >{system.CGROUP}/{cgroup}/cgroup.procs; {script}")


def cgroup_namespace():
    """in a cgroup namespace paths are the host's, and its own tree alone is not the node"""
    def inside(script):
        return subprocess.run(
            ["sh", "-c", f'echo $$ >{system.CGROUP}/pods/mine/cgroup.procs; '
             'exec unshare --cgroup --mount sh -ec "$0"', script], capture_output=True, text=True)

    with cgroups("db", "pods", "pods/mine"), TemporaryDirectory() as own:
        mount = f"mount -t cgroup2 none {own}"
        everything, mine = inside(f"{mount}; {ONCE} -j; {ONCE} -j {own}").stdout.splitlines()
        tap.equal("paths", list(by_path(json.loads(everything))),
                  ["/", "/db", "/pods", "/pods/mine"])
        tap.equal("its own", list(by_path(json.loads(mine))), ["/pods/mine"])

        done = inside(f"{mount}; umount {system.CGROUP}; {ONCE} -j {own}; {ONCE}")
        tap.equal("if it is named", list(by_path(json.loads(done.stdout))), ["/"])
        check_line(done.returncode, done.stderr, 1, "only this container's", "mount the host's")


def pid_namespace():
    """in a PID namespace a live hog's processes are not visible, and have not ended"""
    with cgroups("a"), load_in("a") as load:
        load.run()
        row = rows_of(system.run("unshare", "--pid", "--fork", "--mount-proc", "cqmtop", "-n1"))[0]
    tap.equal("the first row", (row["CGROUP"], row["COMMAND"]), ("/a", "(not_visible)"))


def empty_parent():
    """a parent that never had a task has nothing of its own, until one enters"""
    with ExitStack() as stack:
        stack.enter_context(cgroups("p", "p/0", "p/1", "p/2"))
        loads = [stack.enter_context(load_in(f"p/{i}", FAR_CPU - i % 2)) for i in range(3)]
        for load in loads:
            load.run()
        with Json(delay=0.1) as top:
            top.wait_for("ten refreshes", lambda: len(top.refreshes()) >= 10)
            refreshes = top.refreshes()
            for load in loads:
                load.stop()
            loads[0].join_cgroup(f"{system.CGROUP}/p")
            loads[0].stream(STREAM)
            tap.near("with a task", top.workloads()["/p"]["llc_occupancy_min"], system.l3_size())
    owns = [by_path(refresh)["/p"]["own"] for refresh in refreshes]
    tap.equal("its own", {value for own in owns for value in own.values()}, {0})
    tap.equal("its rows", [row for refresh in refreshes for row in refresh["workloads"]
                           if row["path"] == "/p"], [])


def virtual_machine():
    """a VM is one row, its vCPUs are its parts, and a vCPU's page has only its own thread"""
    top = r"machine.slice/machine-qemu\x2d3\x2dbuild\x2d01.scope"
    vcpus = [f"{top}/libvirt/vcpu{i}" for i in range(2)]
    with cgroups("machine.slice", top, f"{top}/libvirt", *vcpus):
        for vcpu in vcpus:
            system.write(f"{system.CGROUP}/{vcpu}/cgroup.type", "threaded")
        with load_in(f"{top}/libvirt", FAR_CPU, FAR_CPU - 1) as load:
            for vcpu, tid in zip(vcpus, load.tids):
                system.write(f"{system.CGROUP}/{vcpu}/cgroup.threads", tid)
            with Screen() as screen:
                total = load.stream(STREAM)
                page = screen.measure()
                tap.equal("the first row", page.rows[0]["WORKLOAD"], "build-01")
                tap.near("its traffic", number(page.rows[0]["TOTAL/s"]) * page.interval, total)
                page = screen.press("Enter", until="parts")
                tap.equal("parts", sorted(page.column("PART")[1:]), ["vcpu0", "vcpu1"])
                screen.press("/", *"vcpu1", "Enter", until="1 part with")
                screen.enter("thread")
                load.stream(STREAM)
                page = screen.measure()
    tap.equal("rows", page.column("TID"), ["build-01/vcpu1", str(load.tids[1])])
    tap.near("the thread", number(page.rows[1]["TOTAL/s"]) * page.interval, STREAM)


def short_lived():
    """what processes did that lived under a refresh is in a row for the rest"""
    with cgroups("a"), shell_in("a", "exec sleep inf"), Screen("a") as screen:
        screen.enter("process")
        screen.refresh()
        for _ in range(2):
            shell_in("a", f"exec {workload.PROGRAM} -p 1 -c {FAR_CPU}").finish()
        page = screen.measure()
    tap.equal("the first row", page.rows[1]["COMMAND"], "(the rest)")
    tap.equal("its traffic", *(round(number(row["TOTAL/s"].lstrip("~")) /
                                     number(page.rows[0]["TOTAL/s"]), 1) for row in page.rows[:2]))


def remade():
    """a counter goes on adding up when its cgroup is removed and made again between refreshes"""
    with (cgroups("web.service") as path, load_in("web.service") as load,
          TemporaryDirectory() as folder, Json("--prometheus", f"{folder}/c.prom") as top):
        load.stream(STREAM)
        top.fresh()
        top.pause()
        load.join_cgroup(system.CGROUP)
        os.rmdir(path)
        let_module_catch_up()
        os.mkdir(path)
        let_module_catch_up()
        load.join_cgroup(path)
        load.stream(2 * STREAM)
        top.resume()
        top.fresh()
        found = {name: value for name, value in series(system.read(f"{folder}/c.prom")).items()
                 if '_traffic_bytes_total{id="/web.service"' in name and "remote" not in name}
    tap.equal("series, none of them for the L3 where it never ran", len(found), 4)
    for name, value in found.items():
        tap.near(name, value, 3 * STREAM)


def busy_now():
    """the command is the one that is busy now, not the one that has run longest, in any row"""
    with (cgroups("a", "b", "c") as path, load_in("c") as old,
          shell_in("c", "kill -STOP $$; while :; do :; done") as young):
        def state():
            return system.read(f"/proc/{young.process.pid}/stat").split()[2]

        def command():
            return screen.refresh().row("WORKLOAD", "/c")["COMMAND"]

        tap.wait_for("the shell", lambda: state() == "T")
        old.stream(8 * STREAM)
        young.process.send_signal(signal.SIGCONT)
        tap.equal("at first", table("-d", 0.3, path)[0]["COMMAND"], "sh")
        with Screen("--sort", "name") as screen:
            tap.equal("in the last row", command(), "sh")
            young.process.send_signal(signal.SIGSTOP)
            command()
            old.stream(4 * STREAM)
            tap.equal("after a change", command(), "cqm_load")
        young.process.kill()


def other_mount():
    """a walk does not go into a file system that is mounted on a cgroup"""
    with cgroups("a") as path:
        system.run("mount", "-t", "tmpfs", "tmpfs", path)
        os.mkdir(f"{path}/folder")
        found = snapshot()
        system.run("umount", path)
    tap.equal("paths", list(found), ["/", "/a"])
    tap.check("mounted" in found["/a"]["error"], str(found))


def late_name():
    """a pod whose log folder comes after its cgroup gets its name then, and is found by it"""
    pod = Pod("late/comer", "app")
    with (cgroups("kubepods.slice", os.path.dirname(pod.cgroup), pod.cgroup, pod.container("app")),
          load_in(pod.container("app")), Json(delay=0.1) as top):
        tap.check(f"pod-{pod.uid}" in top.workloads(), "no row under its UID")
        pod.write_logs()
        top.wait_for("its name", lambda: "late/comer" in top.workloads())
        tap.equal("by its command", [row["WORKLOAD"] for row in table("--filter", "cqm_l")],
                  ["late/comer"])


if __name__ == "__main__":
    main([cgroup_namespace, pid_namespace, empty_parent, virtual_machine, short_lived, remade,
          busy_now, other_mount, late_name])
