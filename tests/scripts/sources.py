# SPDX-License-Identifier: GPL-2.0
"""Sources that a user names in place of Debian's."""

import glob
import os
from tempfile import TemporaryDirectory

from tests.lib import system, tap

CACHE = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")


def qemu():
    """The patch fits QEMU's own 7.2.0, which lacks Debian's fixes"""
    with TemporaryDirectory() as tmp:
        # Debian's source package has that release in it.
        system.run("env", "QEMU_SRC=", "scripts/fetch", "qemu", f"{tmp}/debian")
        release, = glob.glob(f"{CACHE}/intel_cqm/downloads/qemu/*.orig.tar.*")
        system.run("env", f"QEMU_SRC={release}", "scripts/fetch", "qemu", f"{tmp}/release")
        tap.equal("version", system.read(f"{tmp}/release/VERSION"), "7.2.0")
        system.run("patch", "-p1", "-d", f"{tmp}/release",
                   "-i", os.path.abspath("emulator/qemu.patch"))


tap.main([qemu])
