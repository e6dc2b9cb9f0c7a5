# SPDX-License-Identifier: GPL-2.0
"""Install a new Debian 12 in a disk image, and boot it on an emulated machine."""

import glob
import os
import re
import subprocess
import sys

from tests.lib import system, tap

GUEST = "tests/release/debian-guest"
TAINT_WARNING = 1 << 9


def call(*argv, **options):
    subprocess.run(argv, stdout=sys.stderr, check=True, **options)


def install(work, script, hooks, options=()):
    """Make WORK/root.ext2, with WORK/debs in its /opt. Each boot runs script."""
    hooks = [f"copy-in {work}/debs {GUEST}/common.sh build/selftests/cqm_load /opt",
             f"upload {script} /opt/check", 'chmod +x "$1/opt/check"',
             f"copy-in {GUEST}/cqm-check.service /etc/systemd/system",
             *hooks, f"sync-out /boot {work}/boot"]
    os.mkdir(f"{work}/boot")
    call("mmdebstrap", "--variant=apt", "--include=systemd-sysv,udev,initramfs-tools", *options,
         *(f"--customize-hook={hook}" for hook in hooks), "bookworm", f"{work}/root.tar")
    # mmdebstrap's own image would have too few inodes for a kernel's headers.
    call("genext2fs", "--block-size=4096", f"--size-in-blocks={1 << 19}",
         "--number-of-inodes=131072", "--allow-holes", f"--tarball={work}/root.tar",
         f"{work}/root.ext2")


def boot(work, release, machine, *kernel_args):
    """Boot the kernel that the glob release names. Return the script's output, by part."""
    kernel, = glob.glob(f"{work}/boot/vmlinuz-{release}")
    call("build/bin/qemu-system-x86_64", "-nodefaults", "-display", "none", "-no-reboot",
         *system.run("build/bin/qemu-args", *machine.split()).splitlines(),
         "-accel", "tcg,thread=multi", "-L", "/usr/share/qemu", "-L", "/usr/share/seabios",
         "-drive", f"file={work}/root.ext2,format=raw,if=virtio",
         "-serial", f"file:{work}/console", "-serial", f"file:{work}/output",
         "-kernel", kernel, "-initrd", kernel.replace("vmlinuz", "initrd.img"),
         "-append", " ".join(["root=/dev/vda rootfstype=ext4 rw console=ttyS0 panic=-1",
                              "no_timer_check systemd.wants=cqm-check.service", *kernel_args]),
         timeout=3600)
    output = system.read(f"{work}/output")
    tap.note(output)
    printed = dict(re.findall(r"^== (\S+)\n?((?s:.*?))(?=^== |\Z)", output, re.MULTILINE))
    tap.check("end" in printed, f"see {work}/console")
    tap.check(not int(printed["tainted"]) & TAINT_WARNING, f"a warning: see {work}/console")
    return printed
