# SPDX-License-Identifier: GPL-2.0
"""Build the packages from Debian's own configuration, install them on a new Debian, and boot it."""

import glob
import os
import re
import shutil

from tests.lib import system, tap
from tests.release import new_debian
from tests.release.new_debian import GUEST, call

LINUX = os.environ["LINUX"]
WORK = f"build/debian-{LINUX}"
printed = {}


def build():
    """make deb builds the configuration of Debian's kernel"""
    shutil.rmtree(WORK, ignore_errors=True)
    os.mkdir(WORK)
    call("make", "-s", f"build/linux-{LINUX}/debian/vmlinux")
    config = shutil.copy(f"build/linux-{LINUX}/debian/kbuild/.config", WORK)
    # A configuration for Secure Boot names a file that only its distribution has.
    call(f"build/linux-{LINUX}/pristine/scripts/config", "--file", config,
         "--set-str", "EFI_SBAT_FILE", "debian/sbat.csv")
    modules = "" if os.environ.get("ALL_MODULES") else f"{GUEST}/modules"
    call("make", "-s", "deb", f"LINUX={LINUX}", f"DEB_DIR={WORK}/debs", f"CONFIG={config}",
         f"MODULES={modules}")


def install():
    """apt installs the packages on a new Debian, which makes an initramfs"""
    new_debian.install(WORK, f"{GUEST}/check", [
        'chroot "$1" sh -c "apt-get install -y /opt/debs/[cp]*.deb /opt/debs/linux-image*"'])
    tap.check(glob.glob(f"{WORK}/boot/initrd.img-*-cqm"), "no initramfs")


def boot():
    """It boots with systemd, loads modules, and logs no warning"""
    printed.update(new_debian.boot(WORK, "*", "cascadelake"))
    tap.check(re.fullmatch(rf"{LINUX}\.\d+-cqm\n", printed["release"]), "another kernel")
    tap.check({"ext4", "msr", "kvm", "intel_uncore"} <= set(printed["modules"].split()), "modules")


def count(part, event):
    found = re.search(rf"^([\d.]+),\w*,{event}", printed[part], re.MULTILINE)
    tap.check(found, printed[part])
    return float(found[1])


def measure():
    """The packaged perf and cqmtop's service measure"""
    tap.near("total", count("measure", "intel_cqm/total_bytes/"), 16 * 64 * system.MIB)
    tap.check('{id="/' in printed["metrics"], printed["metrics"])


def features():
    """The packaged perf has a TUI, unwinds by DWARF and filters with BPF"""
    tap.check(re.search(r"libslang: .*on ", printed["tui"]), printed["tui"])
    tap.check("main" in printed["dwarf"].split(), printed["dwarf"])
    tap.equal("the sampled CPUs", printed["bpf"].split(), ["[001]"])


def paranoid():
    """At Debian's perf_event_paranoid, perf says that CAP_PERFMON is not enough, and what is"""
    tap.equal("the default", printed["paranoid"], "3\n")
    tap.check("CAP_SYS_ADMIN" in printed["perfmon-at-3"], printed["perfmon-at-3"])
    tap.check(count("perfmon-at-2", "intel_cqm/total_bytes/") > 0, printed["perfmon-at-2"])


tap.main([build, install, boot, measure, features, paranoid])
