# SPDX-License-Identifier: GPL-2.0
"""Build the packages from Debian's own configuration, install them on a new Debian, and boot it."""

import glob
import os
import re
import shutil
import subprocess
import sys

from tests.lib import system, tap

LINUX = os.environ["LINUX"]
WORK = f"build/debian-{LINUX}"
GUEST = "tests/release/debian-guest"
printed = {}


def call(*argv, **options):
    subprocess.run(argv, stdout=sys.stderr, check=True, **options)


def build():
    """make deb builds the configuration of Debian's kernel"""
    shutil.rmtree(WORK, ignore_errors=True)
    call("scripts/fetch", f"linux-headers-{LINUX}", f"{WORK}/headers")
    config, = glob.glob(f"{WORK}/headers/usr/src/*/.config")
    # A configuration for Secure Boot names a file that only its distribution has.
    call(f"build/linux-{LINUX}/pristine/scripts/config", "--file", config,
         "--set-str", "EFI_SBAT_FILE", "debian/sbat.csv")
    modules = "" if os.environ.get("ALL_MODULES") else f"{GUEST}/modules"
    call("make", "-s", "deb", f"LINUX={LINUX}", f"DEB_DIR={WORK}/debs", f"CONFIG={config}",
         f"MODULES={modules}")


def install():
    """apt installs the packages on a new Debian, which makes an initramfs"""
    hooks = [f"copy-in {WORK}/debs {GUEST}/check build/selftests/cqm_load /opt",
             f"copy-in {GUEST}/cqm-check.service /etc/systemd/system",
             'chroot "$1" sh -c "apt-get install -y /opt/debs/[cp]*.deb /opt/debs/linux-image*"',
             f"sync-out /boot {WORK}/boot"]
    os.mkdir(f"{WORK}/boot")
    call("mmdebstrap", "--variant=apt", "--include=systemd-sysv,udev,initramfs-tools",
         *(f"--customize-hook={hook}" for hook in hooks), "bookworm", f"{WORK}/root.ext2")
    tap.check(glob.glob(f"{WORK}/boot/initrd.img-*-cqm"), "no initramfs")


def boot():
    """It boots with systemd, loads modules, and logs no warning"""
    kernel, = glob.glob(f"{WORK}/boot/vmlinuz-*")
    call("build/bin/qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
         *system.run("build/bin/qemu-args", "cascadelake").splitlines(),
         "-accel", "tcg,thread=multi", "-L", "/usr/share/qemu", "-L", "/usr/share/seabios",
         "-drive", f"file={WORK}/root.ext2,format=raw,if=virtio",
         "-serial", f"file:{WORK}/console", "-serial", f"file:{WORK}/output",
         "-kernel", kernel, "-initrd", kernel.replace("vmlinuz", "initrd.img"),
         "-append", "root=/dev/vda rootfstype=ext4 rw console=ttyS0 panic=-1 no_timer_check "
         "systemd.wants=cqm-check.service", timeout=1800)
    output = system.read(f"{WORK}/output")
    tap.note(output)
    printed.update(re.findall(r"^== (\S+)\n?((?s:.*?))(?=^== |\Z)", output, re.MULTILINE))
    tap.check("end" in printed, f"see {WORK}/console")
    tap.check(re.fullmatch(rf"{LINUX}\.\d+-cqm\n", printed["release"]), "another kernel")
    tap.check({"ext4", "msr", "kvm", "intel_uncore"} <= set(printed["modules"].split()), "modules")
    tap.check(not int(printed["tainted"]) & 1 << 9, f"a warning: see {WORK}/console")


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
