# SPDX-License-Identifier: GPL-2.0
"""The module refuses to load where it cannot count right. These need scripts/vm --no-module."""

import os
import subprocess

from tests.lib import system, tap


def insmod():
    return subprocess.run(["insmod", os.environ["CQM_MODULE"]], capture_output=True, text=True)


def check_refused(reason):
    system.run("dmesg", "--clear")
    done = insmod()
    log = system.run("dmesg")
    tap.note(log)
    tap.check(done.returncode and "No such device" in done.stderr, f"insmod: {done}")
    tap.equal(f"lines with '{reason}'",
              sum("intel_cqm:" in line and reason in line for line in log.splitlines()), 1)
    for path in system.PMU, system.MODULE, "/dev/intel_cqm":
        tap.check(not os.path.exists(path), f"{path} is left")


def no_rdt():
    """The module does not load on a processor with no RDT, and says why"""
    check_refused("neither Intel RDT nor AMD PQoS")


def clustered():
    """The module does not load in a clustering mode, and says why"""
    check_refused("supports no clustering mode")


def patched():
    """Built for a patched kernel, the module does not load, and says why"""
    os.environ["CQM_MODULE"] = f"{os.environ['BUILD']}/module-tests/as-for-patched/intel_cqm.ko"
    check_refused("has the patch series")


def mbm_event():
    """The module does not load in mbm_event mode, says why, and loads in the default mode"""
    mode = f"{system.RESCTRL}/info/L3_MON/mbm_assign_mode"
    with system.resctrl():
        system.write(mode, "mbm_event")
    check_refused("mbm_event")
    with system.resctrl():
        system.write(mode, "default")
    done = insmod()
    tap.check(not done.returncode and os.path.exists(system.PMU), f"insmod: {done}")


if __name__ == "__main__":
    tap.main([no_rdt, clustered, mbm_event, patched])
