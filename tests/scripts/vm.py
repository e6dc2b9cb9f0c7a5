# SPDX-License-Identifier: GPL-2.0
"""What scripts/vm promises its caller."""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.lib import tap

VM = os.path.abspath("scripts/vm")


def vm(*args, **options):
    return subprocess.run([VM, "--no-build", "--cpus", "1", *args], capture_output=True, **options)


def streams():
    """Arguments, input, both outputs and the status pass through unchanged"""
    data = bytes(range(256)) * 1000
    words = ["a  b", "", "'\"$x\n", "--help"]
    done = vm("--", "sh", "-c", 'cat; printf "%s|" "$@" >&2; exit 7', "-", *words, input=data)
    tap.equal("standard error", done.stderr.decode(), "|".join(words) + "|")
    tap.check(done.stdout == data, "standard output differs from the input")
    tap.equal("status", done.returncode, 7)


def files():
    """The guest sees the current directory, and only a share keeps its writes"""
    with TemporaryDirectory(prefix="a, b ") as tmp:
        Path(tmp, "in").write_text("host")
        Path(tmp, "out").mkdir()
        done = vm("--share", "out/", "--", "sh", "-c", "cp in out/ && echo guest >in", cwd=tmp)
        tap.equal("result", (done.returncode, done.stderr), (0, b""))
        tap.equal("shared file", Path(tmp, "out/in").read_text(), "host")
        tap.equal("other file", Path(tmp, "in").read_text(), "host")


def warning():
    """A warning in the kernel's log fails a command that succeeded"""
    done = vm("--", "sh", "-c", "echo '<4>WARNING: on purpose' >/dev/kmsg")
    tap.equal("status", done.returncode, 125)
    tap.check(b"on purpose" in done.stderr, f"the warning is not shown: {done.stderr}")


def timeout():
    """A guest that outlives its time-out is stopped"""
    tap.equal("status", vm("--timeout", "1", "--", "sleep", "inf").returncode, 124)


def refusals():
    """Bad options are named, and boot nothing"""
    for option, value in (("--machine", "vax"), ("--rmids", "many"), ("--linux", "2.6"),
                          ("--linux", "6.1"), ("--timeout", "soon"), ("--share", "/no/such")):
        done = vm(option, value, "--", "echo", "booted")
        tap.check(done.returncode == 2 and not done.stdout and value.encode() in done.stderr,
                  f"{option} {value}: {done}")


tap.main([streams, files, warning, timeout, refusals])
