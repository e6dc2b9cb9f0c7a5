# SPDX-License-Identifier: GPL-2.0
"""What is seen from afar and afterwards: /metrics, the dashboard, the alert and the recording."""

import json
import os
import subprocess
from contextlib import ExitStack
from tempfile import TemporaryDirectory

from tests.cqmtop.common import (FAR_CPU, Json, cgroups, load_in, main, output, run, series,
                                 unpacked)
from tests.cqmtop.pods import Pod
from tests.cqmtop.refusals import check_line
from tests.cqmtop.servers import prometheus, query, request
from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB

PORT = 9723
ADDRESS = f"127.0.0.1:{PORT}"


def listening():
    """--listen serves /metrics alone, on loopback for a bare port, and names a port in use"""
    with Program("cqmtop", "--listen", PORT, "-d", 0.1) as top:
        top.wait_for("figures", lambda: request(ADDRESS, "/metrics")[0] == 200)
        subprocess.run([unpacked("prometheus", "promtool"), "check", "metrics"], text=True,
                       input=request(ADDRESS, "/metrics")[1], check=True)
        tap.equal("another path", request(ADDRESS, "/")[0], 404)
        tap.equal("another method", request(ADDRESS, "/metrics", "DELETE")[0], 405)
        tap.check(f" 0100007F:{PORT:04X} " in system.read("/proc/net/tcp"), "not on loopback")
        second = run("--listen", ADDRESS)
        check_line(second.returncode, second.stderr.decode(), 1, "already in use", "another port")
    tap.equal("after Ctrl-C", (top.returncode, top.output), (0, ""))


def dashboard_queries():
    dashboard = json.loads(system.read("tools/cqm/cqmtop.dashboard.json"))
    instance = dashboard["templating"]["list"][1]
    yield instance["query"].removeprefix("label_values(").partition(",")[0]
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            yield (target["expr"].replace("$instance", instance["allValue"])
                   .replace("$__rate_interval", "2m"))


def incident():
    """the alert names the pod, each of the dashboard's queries has data, and a replay shows it"""
    pod = Pod("shop/indexer-0", "a", "b", "c")
    with (cgroups("web.service"), load_in("web.service", FAR_CPU, FAR_CPU, size=9 * MIB) as web,
          pod.made(), system.resctrl(), system.resctrl_group("gold") as gold,
          TemporaryDirectory() as folder, ExitStack() as stack):
        loads = [stack.enter_context(load_in(pod.container(name))) for name in pod.ids]
        loads[0].join_resctrl(gold)
        top = stack.enter_context(Json("--listen", f":{PORT}", "--record", f"{folder}/history"))
        server = stack.enter_context(prometheus(ADDRESS))
        server.wait_for("a scrape", lambda: query("cqm_llc_size_bytes"))
        for _ in range(3):
            web.stream(4 * 9 * MIB)
            top.wait_for_reading("\n")

        def work_until(expression):
            def found():
                for load in web, *loads:
                    load.stream(9 * MIB)
                return query(expression)

            server.wait_for(expression, found)
            return query(expression)

        alerts = work_until('ALERTS{alertname="CqmNoisyNeighbour"}')
        tap.equal("named", [[alert["metric"][label] for label in ("workload", "namespace", "pod")]
                            for alert in alerts], [["shop/indexer-0", "shop", "indexer-0"]])
        for expression in dashboard_queries():
            work_until(expression)
        confined = [name for name in series(request(ADDRESS, "/metrics")[1]) if "partly" in name]
        tap.check(len(confined) == 1 and 'pod="indexer-0",resctrl="gold"' in confined[0],
                  str(confined))
        top.stop()
        replayed = output("--replay", f"{folder}/history", "-n", 9999)
    for words in "victim_of_shop/indexer-0 web.service", "culprit shop/indexer-0", "partly_gold":
        tap.check(words in replayed, f"the replay lacks '{words}'")


def same_table():
    """a replay of --json gives the table that was printed"""
    def figures(text):
        return [line.split() for line in text.splitlines()[1:] if line.endswith(("/a", "/a/b"))]

    with cgroups("a", "a/b"), load_in("a/b") as load, TemporaryDirectory() as folder:
        load.run()
        for number, view in enumerate([[], ["--tree"]]):
            live = output("-b", "-d", 1, "--record", f"{folder}/{number}", *view)
            tap.check(figures(live), live)
            tap.equal("rows", figures(output("--replay", f"{folder}/{number}", *view)),
                      figures(live))


def bounded():
    """a recording keeps its size, has one writer, and goes on after a crash in mid-line"""
    def times():
        return [json.loads(line)["time"]
                for line in output("--replay", path, "-j", "-n", 9999).splitlines()]

    with TemporaryDirectory() as folder:
        path = f"{folder}/history"
        options = "--record", path, "--record-size", "20K"
        with Json(*options, delay=0.01) as top:
            top.wait_for("many lines", lambda: top.printed().count("\n") > 40)
            second = run(*options)
            check_line(second.returncode, second.stderr.decode(), 1, "another cqmtop", "stop it")
        tap.equal("files", sorted(os.listdir(folder)), ["history", "history.1"])
        size = os.path.getsize(path) + os.path.getsize(f"{path}.1")
        tap.check(8000 < size <= 20000, f"{size} bytes")
        before = times()
        tap.equal("the last lines", before,
                  [refresh["time"] for refresh in top.refreshes()[-len(before):]])

        os.truncate(path, os.path.getsize(path) - 100)
        output("--record", path)
        tap.equal("after the crash", times()[:-1], before[:-1])


def dangling_links():
    """files that are yet to be made behind links are written there, and the links stay"""
    with TemporaryDirectory() as folder:
        os.mkdir(f"{folder}/disk")
        for name in "history", "c.prom":
            os.symlink(f"disk/{name}", f"{folder}/{name}")
        output("--record", f"{folder}/history", "--record-size", "10K", "-n", 20, "-d", 0.01,
               "--prometheus", f"{folder}/c.prom")
        tap.equal("behind the links", sorted(os.listdir(f"{folder}/disk")),
                  ["c.prom", "history", "history.1"])
        tap.equal("links", {entry.name: entry.is_symlink() for entry in os.scandir(folder)},
                  {"disk": False, "history": True, "c.prom": True})


def full_disk():
    """a full disk stops the recording at a whole line, is reported once, and stops nothing else"""
    with TemporaryDirectory() as folder:
        system.run("mount", "-t", "tmpfs", "-o", "size=8k", "tmpfs", folder)
        done = run("--record", f"{folder}/history", "--json", "-n", 20, "-d", 0.01)
        recorded = output("--replay", f"{folder}/history", "--json", "-n", 20)
        system.run("umount", folder)
    check_line(done.returncode, done.stderr.decode(), 0, "No space left", "it goes on")
    tap.equal("lines printed", done.stdout.count(b"\n"), 20)
    tap.check(0 < recorded.count("\n") < 20, recorded)


if __name__ == "__main__":
    main([listening, incident, same_table, bounded, dangling_links, full_disk])
