# SPDX-License-Identifier: GPL-2.0
"""Prometheus with our rules, on the guest's loopback. The guest has no other network."""

import json
import os
from http.client import HTTPConnection
from tempfile import mkdtemp
from urllib.parse import quote

from tests.cqmtop.common import unpacked
from tests.lib import system, tap
from tests.lib.program import Program

PROMETHEUS = "127.0.0.1:9090"


def request(address, path, method="GET"):
    """The status and the text, or None and "" if nobody listens."""
    connection = HTTPConnection(address, timeout=tap.DEADLINE_SECONDS)
    try:
        connection.request(method, path)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()
    except ConnectionRefusedError:
        return None, ""
    finally:
        connection.close()


def prometheus(target):
    folder = mkdtemp(dir="/run")
    system.write(f"{folder}/config.yml", json.dumps({
        "global": {"scrape_interval": "3s", "scrape_timeout": "3s", "evaluation_interval": "3s"},
        "rule_files": [os.path.abspath("tools/cqm/cqmtop.rules.yml")],
        "scrape_configs": [{"job_name": "node", "static_configs": [{"targets": [target]}]}]}))
    return Program(unpacked("prometheus"), f"--web.listen-address={PROMETHEUS}",
                   f"--config.file={folder}/config.yml", f"--storage.tsdb.path={folder}/data")


def query(expression):
    """Its result, which is empty until Prometheus has started."""
    status, text = request(PROMETHEUS, f"/api/v1/query?query={quote(expression)}")
    tap.check(status in (None, 200, 503), f"{expression}: {text}")
    return json.loads(text)["data"]["result"] if status == 200 else []
