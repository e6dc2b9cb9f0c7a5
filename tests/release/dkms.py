# SPDX-License-Identifier: GPL-2.0
"""Build the module's packages in a new checkout, and use them on a new Debian.

The emulator would take most of an hour over the compiler's work. So that is done on the
host, in a chroot of the same Debian, and the guest's DKMS finds its results in ccache.
"""

import json
import os
import re
import shutil
from tempfile import TemporaryDirectory

from tests.lib import system, tap
from tests.release import new_debian
from tests.release.new_debian import GUEST, call

WORK = "build/dkms-test"
TAINT_OUT_OF_TREE = 1 << 12
# Each depmod would read all of these.
UNUSED_MODULES = ("sound/", "drivers/[d-u]", "drivers/video/", "drivers/w", "fs/[b-dg-ikln-z]*/",
                  "net/")
printed = {}


def build():
    """make dkms takes a new checkout under two minutes, and fetches no source"""
    shutil.rmtree(WORK, ignore_errors=True)
    with TemporaryDirectory(prefix="a b") as tmp:
        call("rsync", "-a", "--exclude=/build", "./", f"{tmp}/checkout")
        with TemporaryDirectory() as cache:
            before = sum(os.times()[2:4])
            call("make", "dkms", cwd=f"{tmp}/checkout",
                 env=os.environ | {"XDG_CACHE_HOME": cache, "MAKEFLAGS": ""})
            seconds = sum(os.times()[2:4]) - before
            tap.check(not os.path.exists(f"{cache}/intel_cqm/downloads"), "it fetched something")
            shutil.copytree(f"{tmp}/checkout/build/dkms", f"{WORK}/debs")
    tap.note(f"{seconds:.0f} s of CPU time")
    tap.check(seconds < 120, "too slow")
    tap.equal("packages", sorted(name.split("_")[0] for name in os.listdir(f"{WORK}/debs")),
              ["cqmtop", "intel-cqm-dkms"])


def install():
    """apt installs the packages in a chroot, and then a second kernel"""
    new_debian.install(
        WORK, f"{GUEST}/check-dkms",
        ['chroot "$1" sh -c "DEBIAN_KERNEL_USE_CCACHE=1 CCACHE_DIR=/opt/ccache '
         'apt-get install -y /opt/debs/*.deb"',
         'chroot "$1" apt-get install -y linux-image-6.12-amd64 linux-headers-6.12-amd64'],
        ["--include=linux-image-amd64,linux-headers-amd64,ccache,openssl,zstd",
         *(f"--dpkgopt=path-exclude=/lib/modules/*/kernel/{name}*" for name in UNUSED_MODULES)])


def boot(stage, release, machine):
    printed.clear()
    printed.update(new_debian.boot(WORK, release, f"{machine} --cpus 2", "mitigations=off",
                                   f"systemd.setenv=STAGE={stage}"))


def succeeded(part, *words):
    text = printed[part]
    tap.check(text.endswith("status 0\n") and all(word in text for word in words), text)


def check_cqmtop():
    root = json.loads(printed["top"])["cgroups"][0]
    tap.check(root["total_bytes_per_sec"] > system.MIB, printed["top"])
    tap.check('{id="/' in printed["metrics"], printed["metrics"])


def without_rdt():
    """A machine without RDT boots as before, and the package says why it loads nothing"""
    boot("without_rdt", "6.12.*", "none")
    tap.check("ext4" in printed["loaded"].split(), printed["loaded"])
    tap.equal("taint by a module", int(printed["tainted"]) & TAINT_OUT_OF_TREE, 0)
    tap.equal("failed units", printed["failed"], "")
    succeeded("load", "no RDT")


def second_kernel():
    """DKMS has built the module for the second kernel, a boot loads it, and cqmtop measures"""
    boot("second_kernel", "6.12.*", "milan")
    tap.equal("DKMS's kernels", re.findall(r", (6\.\d+)\..*: installed$", printed["dkms"], re.M),
              ["6.1", "6.12"])
    tap.check("intel_cqm" in printed["loaded"].split(), "the boot did not load it")
    check_cqmtop()


def removal():
    """A purge while the service runs leaves no file, module or process"""
    succeeded("purge")
    tap.equal("left", printed["leftovers"], "")


def first_install():
    """apt install on a running machine makes cqmtop measure, with no reboot"""
    boot("first_install", "6.1.*", "icelake")
    tap.check("intel_cqm" not in printed["before"].split(), "it was loaded before")
    succeeded("install")
    check_cqmtop()


def upgrade():
    """An upgrade loads the module anew, and the service goes on"""
    succeeded("upgrade")
    tap.check(int(printed["new"]) != int(printed["old"]), printed["upgrade"])
    tap.equal("the service", printed["service"], "active\n")


def secure_boot():
    """DKMS signs the module, and the package says what to do if the kernel lacks the key"""
    tap.equal("signer", printed["signer"], "DKMS module signing key\n")
    succeeded("unknown-key", "mokutil --import")


tap.main([build, install, without_rdt, second_kernel, removal, first_install, upgrade, secure_boot])
