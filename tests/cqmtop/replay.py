# SPDX-License-Identifier: GPL-2.0
"""Layouts, names and --replay. They need no PMU, so these run on the host.

recorded-cgroups.json is from before --json had workloads, so never record it again.
"""

import json
import os
import shutil
from tempfile import TemporaryDirectory

from tests.cqmtop.common import number, output, rows_of, run, table
from tests.cqmtop.pods import Pod
from tests.cqmtop.refusals import check_line
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB

OLD = "tests/cqmtop/recorded-cgroups.json"
POD = Pod("shop/indexer-0", "app", "log-shipper")
UID, STATIC = "0a1b2c3d-0000-4000-8000-123456789abc", "5" * 32
DOCKER, PODMAN, NAMELESS = "d" * 64, "e" * 64, "f" * 64
VM = r"/machine.slice/machine-qemu\x2d7\x2danalytics.scope/libvirt"
USER = "/user.slice/user-1000.slice/user@1000.service"
SLURM = "/system.slice/node1_slurmstepd.scope"
# Each workload's kind, and its cgroups that have tasks with their names
LAYOUTS = {
    "shop/indexer-0": ("pod", {f"/{POD.container('app')}": "/app",
                               f"/{POD.container('log-shipper')}/container": "/log-shipper",
                               f"/{POD.cgroup}/crio-{NAMELESS}.scope": "/ffffffffffff"}),
    f"pod-{UID}": ("pod", {f"/kubepods/besteffort/pod{UID}/{NAMELESS}": "/ffffffffffff"}),
    "kube-system/etcd": ("pod", {f"/kubepods/pod{STATIC}": ""}),
    "redis": ("container", {f"/system.slice/docker-{DOCKER}.scope": ""}),
    "blog": ("container", {f"/machine.slice/libpod-{PODMAN}.scope/container": "/container"}),
    "ffffffffffff": ("container", {f"/docker/{NAMELESS}": ""}),
    "libpod-conmon-eeeeeeeeeeee": ("unit", {f"/machine.slice/libpod-conmon-{PODMAN}.scope": ""}),
    "analytics": ("vm", {f"{VM}/{part}": f"/{part}" for part in ("emulator", "vcpu0", "vcpu1")}),
    "qemu/100": ("vm", {"/qemu.slice/100.scope": ""}),
    "web1": ("container", {"/lxc.payload.web1/system.slice/nginx.service": "/nginx.service",
                           "/lxc.payload.web1/init.scope": "/init.scope"}),
    "lxc/101": ("container", {"/lxc/101/ns/system.slice/nginx.service": "/nginx.service"}),
    "job_42": ("job", {f"{SLURM}/job_42/step_0/user/task_{i}": f"/step_0/user/task_{i}"
                       for i in range(2)}),
    "node1_slurmstepd.scope": ("unit", {f"{SLURM}/system": "/system"}),
    "nginx.service": ("unit", {"/system.slice/nginx.service": "",
                               "/system.slice/nginx.service/workers": "/workers"}),
    "user@1000/sync.service": ("unit", {f"{USER}/app.slice/sync.service": ""}),
    "/plain": ("cgroup", {"/plain": ""}),
    "/plain/podium": ("cgroup", {"/plain/podium": ""}),
}


def line_of(rates, time=0, l3s=1):
    """A line in the old form, in which each cgroup's own tasks move `rates[path]` in each L3."""
    paths = {"/".join(path.split("/")[:end]) or "/"
             for path in rates for end in range(1, path.count("/") + 2)}

    def figures(rate):
        return {"llc_occupancy_min": 0, "llc_occupancy_max": 0, "total_bytes_per_sec": rate,
                "local_bytes_per_sec": rate}

    def cgroup(path):
        below = [other for other in rates if other.startswith(f"{path.rstrip('/')}/")]
        own = rates.get(path, 0)
        rate = own + sum(rates[other] for other in below)
        return {"path": path, **figures(rate * l3s),
                "l3": [{"id": l3, **figures(rate)} for l3 in range(l3s)],
                **({"own": {"llc_occupancy_min": 0, "llc_occupancy_max": 0,
                            "total_bytes_per_sec_min": own * l3s,
                            "total_bytes_per_sec_max": own * l3s}} if below else {})}

    return json.dumps({"time": time, "interval": 1, "cgroups": [*map(cgroup, sorted(paths))],
                       "l3": [{"id": l3, "size": 12 * MIB} for l3 in range(l3s)]})


class Node(TemporaryDirectory):
    """A recording of all the layouts, and the runtimes' files. Yields cqmtop's options."""

    def __enter__(self):
        def put(path, content):
            os.makedirs(os.path.dirname(f"{self.name}/{path}"))
            system.write(f"{self.name}/{path}", json.dumps(content))

        POD.write_logs(self.name)
        os.mkdir(f"{self.name}/var/log/pods/kube-system_etcd_{STATIC}")
        put(f"var/lib/docker/containers/{DOCKER}/config.v2.json", {"Name": "/redis"})
        put("var/lib/containers/storage/overlay-containers/containers.json",
            [{"id": NAMELESS}, {"id": PODMAN, "names": ["blog"]}])
        system.write(f"{self.name}/lines", line_of(
            {path: MIB for _, parts in LAYOUTS.values() for path in parts}))
        return "--replay", f"{self.name}/lines", "--host-root", f"{self.name}/"


def layouts():
    """every layout gives one row for each workload, by its name and with all of its cgroups"""
    with Node() as node:
        refresh = json.loads(output(*node, "--json"))
        rows = table(*node)
    tap.equal("rows", {row["WORKLOAD"]: number(row["TOTAL/s"]) for row in rows},
              {name: len(parts) * MIB for name, (_, parts) in LAYOUTS.items()})
    tap.equal("kinds", {row["name"]: row["kind"] for row in refresh["workloads"]},
              {name: kind for name, (kind, _) in LAYOUTS.items()})
    names = {cgroup["path"]: cgroup["name"] for cgroup in refresh["cgroups"]}
    for name, (_, parts) in LAYOUTS.items():
        for path, part in parts.items():
            tap.equal(path, names[path], name + part)


def filters():
    """a workload is found by its name, a container's name or id, or its UID as kubectl has it"""
    with Node() as node:
        for word in "shop/", "log-shipper", POD.uid, POD.ids["app"][:12], "index*-0":
            tap.equal(word, [row["WORKLOAD"] for row in table(*node, "--filter", word)],
                      ["shop/indexer-0"])


def hostile_names():
    """a name from a runtime's file stays text in the table and in JSON"""
    name = 'a"\\\033[2J\n'
    with Node() as node:
        system.write(f"{node[3]}/var/lib/docker/containers/{DOCKER}/config.v2.json",
                     json.dumps({"Name": name}))
        tap.equal("the table", table(*node, "--filter", DOCKER)[0]["WORKLOAD"],
                  r'a"\\x1b[2J\x0a')
        found = json.loads(output(*node, "--json", "--filter", DOCKER))
    tap.equal("JSON", [row["name"] for row in found["workloads"]], [name])


def long_names():
    """at 80 columns, long names that differ at the start, the middle or the end stay apart"""
    pattern = "/{}-a-namespace-of-some-length-and-more-{}-deployment-of-some-length-7d9f8c6b5-{}"
    words = [("prod", "api", "x2x4z"), ("test", "api", "x2x4z"), ("prod", "worker", "q7q7q"),
             ("prod", "worker", "b9b9b"), ("prod", "cron", "q7q7q")]
    with TemporaryDirectory() as folder:
        system.write(f"{folder}/lines", line_of({pattern.format(*three): MIB for three in words}))
        with Screen("--replay", f"{folder}/lines", "--sort", "name") as screen:
            shown = screen.wait_for_figures().column("WORKLOAD")
    tap.note("\n".join(shown))
    for name, word in zip(shown, ["api", "cron", "b9b9b", "q7q7q", "test"], strict=True):
        tap.check(word in name and "…" in name, f"{name} lacks {word}, or was not cut")


def many_l3s():
    """with 32 busy L3s the first rows still get through head"""
    with TemporaryDirectory() as folder:
        system.write(f"{folder}/lines", line_of({"/hog": MIB}, l3s=32))
        head = "\n".join(output("--replay", f"{folder}/lines").splitlines()[:10])
    tap.check("and 28 L3s with less traffic" in head and rows_of(head), head)


def stepping():
    """the screen steps through time, keeps the selection, and steps into a workload"""
    with TemporaryDirectory() as folder:
        system.write(f"{folder}/lines", "\n".join(
            line_of({"/a.service/x": minute * MIB, "/a.service/y": 0, "/b.service": 5 * MIB},
                    60 * minute) for minute in range(1, 31)))
        with Screen("--replay", f"{folder}/lines", TZ="UTC") as screen:
            screen.press("Down", until="/a.service")
            for key, minute in ("]", 2), ("}", 12), ("[", 11), (")", 30), ("]", 30), ("{", 20):
                page = screen.press(key, until=f"replay {minute}/30  1970-01-01 00:{minute:02}:00")
                row = page.row("WORKLOAD", "a.service")
                tap.equal("its rate", number(row["TOTAL/s"]), minute * MIB)
                tap.equal("its history", len(row["HISTORY"]), min(minute, 8))
                tap.check(page.footer.startswith("/a.service"), page.footer)
            page = screen.press("Enter", "(", until="replay 1/30")
            tap.equal("parts", page.column("PART"), ["a.service", "x", "y"])
            screen.press("Enter", until="A recording has no processes")


def absent_row():
    """the selection outlasts a refresh that left its row out"""
    rates = {"/a": 3 * MIB, "/b": 2 * MIB, "/c": MIB}
    with TemporaryDirectory() as folder:
        system.write(f"{folder}/lines", "\n".join(
            line_of({path: rates[path] for path in paths}, time)
            for time, paths in enumerate([rates, ["/a", "/c"], rates])))
        with Screen("--replay", f"{folder}/lines") as screen:
            for key, position, selected in ("Down", 1, "/b"), ("]", 2, "/c"), ("]", 3, "/b"):
                screen.send(key)
                page = screen.wait_for(key, lambda page: f"replay {position}/3" in page.title
                                       and not page.footer.startswith("/a"))
                tap.equal("selected", page.footer.split()[0], selected)


def times_in(printed):
    return [json.loads(line)["time"] for line in printed.splitlines()]


def older_half_alone():
    """the older half opens with no newer one, as between two steps of a rotation, also by a link"""
    with TemporaryDirectory() as folder:
        system.write(f"{folder}/history.1", line_of({"/a": MIB}, 7))
        os.symlink("history", f"{folder}/link")
        for name in "history", "link":
            tap.equal(name, times_in(output("--replay", f"{folder}/{name}", "--json")), [7])
        done = run("--replay", f"{folder}/nothing")
    check_line(done.returncode, done.stderr.decode(), 1, "No such file", "--record")


def rotation():
    """a rotation while the older half is being read leaves no hole in the replay"""
    with TemporaryDirectory() as folder:
        path = f"{folder}/history"
        # A pipe holds cqmtop up in the older half.
        os.mkfifo(f"{path}.1")
        system.write(path, line_of({"/a": MIB}, 2))
        replay = Program("cqmtop", "--replay", path, "--json")
        with open(f"{path}.1", "w") as older:
            print(line_of({"/a": MIB}, 1), file=older, flush=True)
            os.rename(path, f"{path}.1")
            system.write(path, line_of({"/a": MIB}, 3))
        times = times_in(replay.finish().output)
    tap.check(times in ([1, 2], [2], [2, 3]), f"the times: {times}")


def next_victim():
    """v goes to the next refresh at which a victim appears"""
    lines = [json.loads(line_of({"/hog": MIB, "/web": 2 * MIB}, time)) for time in range(5)]
    for line in lines[2:4]:
        line["workloads"] = [{**line["cgroups"][-1], "victim_of": [
            {"path": "/hog", "l3": 0, "llc_occupancy_before": 9 * MIB}]}]
    with TemporaryDirectory() as folder:
        system.write(f"{folder}/lines", "\n".join(map(json.dumps, lines)))
        with Screen("--replay", f"{folder}/lines") as screen:
            page = screen.press("v", until="replay 3/5")
            tap.check("/web is a victim of /hog in L3 0: had 9.00M" in page.text, page.text)
            tap.equal("notes, though /web moves more", page.column("NOTE"), ["culprit", "victim"])
            screen.press("v", until="No victim appears after this")


def old_file():
    """a file from before there were workloads opens, and has the same rates"""
    recorded = json.loads(system.read(OLD).splitlines()[0])["cgroups"]
    rows = table("--replay", OLD)
    tap.equal("rows", [row["WORKLOAD"] for row in rows],
              [f"pod-{UID}", "web.service", *(row["WORKLOAD"] for row in rows[2:])])
    rates = {cgroup["path"]: cgroup["total_bytes_per_sec"] for cgroup in recorded}
    for row in rows[:2]:
        tap.near(row["WORKLOAD"], number(row["TOTAL/s"]), rates[row["CGROUP"]])
    tap.equal("what it lacks", {rows[0]["REMOTE/s"], rows[0]["CPU%"]}, {"n/a"})


def damaged():
    """CRLF, a BOM and blank lines do no harm, and a damaged line is named and left out"""
    first, second = system.read(OLD).splitlines()
    with TemporaryDirectory() as folder:
        def replayed(text):
            with open(f"{folder}/lines", "w", encoding="utf-8") as file:
                file.write(text)
            done = run("--replay", f"{folder}/lines")
            return done.returncode, done.stdout.decode(), done.stderr.decode()

        shutil.copy(OLD, f"{folder}/lines")
        whole = output("--replay", f"{folder}/lines", "-n", 2)
        tap.equal("from Windows", replayed(f"\ufeff{first}\r\n\r\n{second}"), (0, whole, ""))
        for text, status, cause in (
                (f"{first}\n{second}\n{first[:99]}", 0, "line 3 is cut short"),
                (f"{first}\n{first[:99]}\n{second}\n", 1, "line 2 is no refresh"),
                (f"{first}\n{second}\n[]\n", 1, "'time' is missing or wrong"),
                (first.replace('_sec":', '_sec":-', 1) + f"\n{first}\n{second}\n", 1,
                 "'total_bytes_per_sec' is missing or wrong")):
            seen, printed, complaint = replayed(text)
            check_line(seen, complaint, status, cause, "left out")
            tap.equal("the other lines", printed, whole)
        for text, cause in ("", "is empty"), ("LLC TOTAL/s\n", "line 1 is no refresh"):
            seen, _, complaint = replayed(text)
            check_line(seen, complaint, 1, cause, "--json")


if __name__ == "__main__":
    tap.main([layouts, filters, hostile_names, long_names, many_l3s, stepping, absent_row,
              older_half_alone, rotation, next_victim, old_file, damaged])
