# SPDX-License-Identifier: GPL-2.0
"""Build the Debian packages with the test configuration, and use them in the guest."""

import glob
import json
import os
import shutil
import subprocess
import sys

from tests.lib import perf, system, tap
from tests.lib.workload import Workload

DEBS = "build/deb-test"


def main_job():
    """The packaged perf measures a process on the packaged kernel"""
    tap.check(os.uname().release.endswith("-cqm"), f"booted {os.uname().release}")
    system.run("dpkg-deb", "--extract", *glob.glob(f"{DEBS}/perf-cqm_*.deb"), "/")
    with Workload(2) as load:
        with perf.Session("/usr/bin/perf-cqm", "stat", "-p", load.pid, "-e",
                          "intel_cqm/llc_occupancy/,intel_cqm/total_bytes/,"
                          "intel_cqm/local_bytes/") as stat:
            touched = load.stream(system.l3_size() // 2)
    for event in "llc_occupancy", "total_bytes", "local_bytes":
        check = system.check_held if event == "llc_occupancy" else tap.near
        check(event, stat.value(event=f"intel_cqm/{event}/"), touched)


def top_job():
    """The packaged cqmtop measures the root cgroup on the packaged kernel"""
    system.run("dpkg-deb", "--extract", *glob.glob(f"{DEBS}/cqmtop_*.deb"), "/run/cqmtop")
    with Workload(2) as load:
        load.run()
        refresh = json.loads(system.run("/run/cqmtop/usr/bin/cqmtop", "--json", "-n", "1"))
    tap.check(refresh["cgroups"][0]["total_bytes_per_sec"] > system.MIB, str(refresh))


def files(deb):
    listing = system.run("dpkg-deb", "--contents", deb).splitlines()
    return {line.split()[5][1:] for line in listing if not line.startswith("d")}


def build():
    """make deb writes packages of the kernel, of perf and of cqmtop"""
    shutil.rmtree(DEBS, ignore_errors=True)
    subprocess.run(["make", "-s", "deb", "LINUX=6.12", f"DEB_DIR={DEBS}",
                    "CONFIG=build/linux-6.12/patched/config"], stdout=sys.stderr, check=True)
    names = [os.path.basename(path).split("_")[0] for path in sorted(glob.glob(f"{DEBS}/*"))]
    tap.check(len(names) == 3 and names[1].startswith("linux-image-6.12.")
              and names[::2] == ["cqmtop", "perf-cqm"], f"wrote {names}")
    tap.equal("cqmtop's files", files(*glob.glob(f"{DEBS}/cqmtop_*.deb")), {
        "/usr/bin/cqmtop", "/usr/share/man/man8/cqmtop.8.gz", "/usr/share/doc/cqmtop/copyright",
        "/usr/share/bash-completion/completions/cqmtop", "/usr/share/cqmtop/cqmtop.rules.yml",
        "/usr/share/cqmtop/cqmtop.dashboard.json", "/usr/share/cqmtop/cqmtop.daemonset.yml",
        "/usr/share/cqmtop/Containerfile", "/lib/systemd/system/cqmtop.service"})


def beside_debians():
    """Our perf package shares no file with Debian's"""
    ours = files(*glob.glob(f"{DEBS}/perf-cqm_*.deb"))
    tap.check("/usr/bin/perf-cqm" in ours, f"it holds {ours}")
    tap.equal("shared", ours & set(system.run("dpkg", "-L", "linux-perf").split()), set())


def boot():
    """The packaged kernel boots, and the packaged perf and cqmtop measure on it"""
    system.run("dpkg-deb", "--extract", *glob.glob(f"{DEBS}/linux-image-*.deb"), f"{DEBS}/root")
    tap.note(system.run("scripts/vm", "--no-build",
                        "--image", *glob.glob(f"{DEBS}/root/boot/vmlinuz-*"), "--",
                        "/usr/bin/python3", "-S", "-m", __spec__.name, "main_job", "top_job"))


tap.main([main_job, top_job] if "main_job" in sys.argv else [build, beside_debians, boot])
