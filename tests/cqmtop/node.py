# SPDX-License-Identifier: GPL-2.0
"""A node as users have it: systemd, containers, node_exporter and Prometheus."""

import json
import os
import shutil
import subprocess
from http.client import HTTPConnection
from urllib.parse import quote

from tests.cqmtop.common import FAR_CPU, STREAM, monitors, number, series, unpacked
from tests.cqmtop.containers import LoadContainer, start_idle
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap
from tests.lib.program import Program

CONTAINERS = 200
TEXTFILES = "/var/lib/prometheus/node-exporter"
# The guest has no network but its own loopback.
EXPORTER, PROMETHEUS = "127.0.0.1:9100", "127.0.0.1:9090"
CULPRIT_QUERY = "topk(1, sum by (id) (id_l3:cqm_memory_own_traffic_bytes:rate2m))"


def culprit_on_screen():
    """a culprit that joins 200 containers is first at once, and its process one key later"""
    start_idle(CONTAINERS - 2)
    neighbour = LoadContainer(FAR_CPU)
    neighbour.tell(f"stream {STREAM}")
    with Screen() as screen:
        culprit = LoadContainer(FAR_CPU)
        name = f"crun-{culprit.id[:12]}"

        def work(seconds):
            neighbour.tell(f"stream {STREAM}")
            culprit.tell(f"stream {8 * STREAM}")
            return screen.measure(seconds)

        tap.equal("the first row", work(0).rows[0]["CGROUP"][:len(name)], name)
        page = work(6)
        tap.note(page.text)
        tap.equal("and then", (page.rows[0]["CGROUP"][:len(name)], page.rows[0]["COMMAND"]),
                  (name, "cqm_load"))
        tap.near("its figure", number(page.rows[0]["TOTAL/s"]) * page.interval, 8 * STREAM)
        tap.check(int(page.title.split()[4]) > 2 * CONTAINERS, page.title)

        tap.equal("its process", screen.enter("process").rows[1]["PID"], str(culprit.pid))
        page = work(6)
        tap.near("its figure", number(page.rows[1]["TOTAL/s"]) * page.interval, 8 * STREAM)


def query(expression):
    connection = HTTPConnection(PROMETHEUS, timeout=tap.DEADLINE_SECONDS)
    try:
        connection.request("GET", f"/api/v1/query?query={quote(expression)}")
        answer = connection.getresponse()
        return json.load(answer)["data"]["result"] if answer.status == 200 else []
    except ConnectionRefusedError:
        return []
    finally:
        connection.close()


def start_unit():
    shutil.copy(f"{os.environ['BUILD']}/bin/cqmtop", "/usr/bin")
    shutil.copy("tools/cqm/cqmtop.service", "/run/systemd/system")
    os.makedirs(TEXTFILES, exist_ok=True)
    system.write("/etc/default/cqmtop", 'OPTIONS="--delay 1"')
    system.run("systemctl", "start", "cqmtop")
    tap.wait_for("the unit's file", lambda: os.path.exists(f"{TEXTFILES}/cqmtop.prom"))


def culprit_in_prometheus():
    """the unit feeds node_exporter, and a query on our rules names the culprit"""
    start_unit()
    system.write("/run/prometheus.yml", json.dumps({
        "global": {"scrape_interval": "3s", "scrape_timeout": "3s", "evaluation_interval": "3s"},
        "rule_files": [os.path.abspath("tools/cqm/cqmtop.rules.yml")],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [EXPORTER]}]}]}))
    with (Program(unpacked("prometheus-node-exporter"), f"--web.listen-address={EXPORTER}",
                  "--collector.disable-defaults", "--collector.textfile",
                  f"--collector.textfile.directory={TEXTFILES}"),
          Program(unpacked("prometheus"), f"--web.listen-address={PROMETHEUS}",
                  "--config.file=/run/prometheus.yml", "--storage.tsdb.path=/run/tsdb") as server):
        culprit = LoadContainer(FAR_CPU)
        tap.equal("its cgroup", system.read(f"/proc/{culprit.pid}/cgroup"), f"0::{culprit.cgroup}")
        counter = (f'cqm_memory_own_traffic_bytes_total{{id="{culprit.cgroup}",'
                   f'l3="{system.l3_of(FAR_CPU)}"}}')
        server.wait_for("the new container", lambda: query(counter))
        total = culprit.tell(f"stream {32 * STREAM}")
        server.wait_for("its bytes", lambda: query(f"{counter} >= {total}"))
        tap.near("its bytes", float(query(counter)[0]["value"][1]), total + setup_traffic())
        server.wait_for("the culprit's name", lambda: [
            found["metric"]["id"] for found in query(CULPRIT_QUERY)] == [culprit.cgroup])
        tap.equal("node_exporter's errors", query("node_textfile_scrape_error")[0]["value"][1], "0")
        tap.check(query('node_textfile_mtime_seconds{file=~"(.*/)?cqmtop.prom"}'),
                  "the alert on a stale file would miss ours")

    text = system.read(f"{TEXTFILES}/cqmtop.prom") + "\n"
    tap.check(counter in series(text), text)
    subprocess.run([unpacked("prometheus", "promtool"), "check", "metrics"], input=text, text=True,
                   check=True)
    system.run("systemctl", "stop", "cqmtop")
    tap.equal("files after the stop", os.listdir(TEXTFILES), [])
    tap.wait_for("the monitors to go", lambda: not monitors())


def setup_traffic():
    """The load fills a buffer of four L3s: each line is fetched, and written back."""
    return 2 * 4 * system.l3_size()


if __name__ == "__main__":
    tap.main([culprit_in_prometheus, culprit_on_screen])
