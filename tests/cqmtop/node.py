# SPDX-License-Identifier: GPL-2.0
"""A node as users have it: systemd, containers, node_exporter and Prometheus."""

import os
import shutil
import subprocess

from tests.cqmtop.common import FAR_CPU, STREAM, monitors, number, series, unpacked
from tests.cqmtop.containers import LoadContainer, start_idle
from tests.cqmtop.servers import prometheus, query
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap
from tests.lib.program import Program

CONTAINERS = 200
TEXTFILES = "/var/lib/prometheus/node-exporter"
# The guest has no network but its own loopback.
EXPORTER = "127.0.0.1:9100"
CULPRIT_QUERY = "topk(1, sum by (id) (id_l3:cqm_memory_own_traffic_bytes:rate2m))"
HISTORY = "/var/lib/cqmtop/history.json"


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

        tap.equal("the first row", work(0).rows[0]["WORKLOAD"], name)
        page = work(6)
        tap.note(page.text)
        tap.equal("and then", (page.rows[0]["WORKLOAD"], page.rows[0]["COMMAND"]),
                  (name, "cqm_load"))
        tap.near("its figure", number(page.rows[0]["TOTAL/s"]) * page.interval, 8 * STREAM)
        tap.check(int(page.title.split()[4]) > CONTAINERS, page.title)

        tap.equal("its process", screen.enter("process").rows[1]["PID"], str(culprit.pid))
        page = work(6)
        tap.near("its figure", number(page.rows[1]["TOTAL/s"]) * page.interval, 8 * STREAM)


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
    with (Program(unpacked("prometheus-node-exporter"), f"--web.listen-address={EXPORTER}",
                  "--collector.disable-defaults", "--collector.textfile",
                  f"--collector.textfile.directory={TEXTFILES}"),
          prometheus(EXPORTER) as server):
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
        tap.check(query("cqm_refresh_timestamp_seconds and on (job, instance) up"),
                  "the alert on a stopped cqmtop would miss ours")

    text = system.read(f"{TEXTFILES}/cqmtop.prom") + "\n"
    tap.check(counter in series(text), text)
    subprocess.run([unpacked("prometheus", "promtool"), "check", "metrics"], input=text, text=True,
                   check=True)
    tap.equal("the file's place", os.path.realpath(f"{TEXTFILES}/cqmtop.prom"),
              "/run/cqmtop/cqmtop.prom")
    system.run("systemctl", "stop", "cqmtop")
    tap.check(f"crun-{culprit.id[:12]}" in system.run("cqmtop", "--replay", HISTORY),
              "the unit's recording lacks the culprit")
    tap.equal("files after the stop", os.listdir(TEXTFILES), [])
    tap.wait_for("the monitors to go", lambda: not monitors())


def setup_traffic():
    """The load fills a buffer of four L3s: each line is fetched, and written back."""
    return 2 * 4 * system.l3_size()


if __name__ == "__main__":
    tap.main([culprit_in_prometheus, culprit_on_screen])
