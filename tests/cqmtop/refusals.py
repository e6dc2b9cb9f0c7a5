# SPDX-License-Identifier: GPL-2.0
"""A failure is one line with the cause and the cure, and leaves the old file whole."""

import os
import subprocess
from contextlib import contextmanager
from tempfile import TemporaryDirectory

from tests.cqmtop.common import Json, cgroups, main, run
from tests.lib import system, tap

OLD = "cqm_old 1"


def check_line(status, printed, expected_status, cause, cure):
    tap.equal(f"the status of '{printed}'", status, expected_status)
    tap.check(printed.count("\n") == 1 and printed.startswith("cqmtop: ")
              and cause in printed and cure in printed.partition("; ")[2],
              f"expected '{cause}; {cure}' in one line: {printed!r}")


@contextmanager
def old_file():
    """A file, alone on a small file system, that must be as it was in the end."""
    with TemporaryDirectory() as folder:
        system.run("mount", "-t", "tmpfs", "-o", "size=16k", "tmpfs", folder)
        try:
            system.write(f"{folder}/c.prom", OLD)
            yield f"{folder}/c.prom"
            tap.equal("files", os.listdir(folder), ["c.prom"])
            tap.equal("the old file", system.read(f"{folder}/c.prom"), OLD)
        finally:
            system.run("umount", folder)


def refused(path, args, status, cause, cure, **options):
    done = run("-n", 1, "-d", 0.1, "--prometheus", path, *args, **options)
    check_line(done.returncode, done.stderr.decode(), status, cause, cure)
    tap.equal("standard output", done.stdout, b"")


def no_pmu():
    """with no PMU it names the module and the kernel option, and --help and --version still work"""
    with old_file() as path:
        for cure in "modprobe intel_cqm", "CONFIG_INTEL_RDT_M", "dmesg":
            refused(path, [], 1, "no intel_cqm PMU", cure)
    tap.equal("--help", run("--help").returncode, 0)
    tap.equal("--version", run("--version").stdout.split()[0], b"cqmtop")


def no_permission():
    """a user is told to be root or to have CAP_PERFMON, which is enough"""
    nobody = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    with TemporaryDirectory() as folder, old_file() as path:
        # The checkout may be in a private folder.
        os.chmod(folder, 0o755)
        system.run("cp", f"{os.environ['BUILD']}/bin/cqmtop", folder)
        command = [f"{folder}/cqmtop", "-n", "1", "-d", "0.1"]
        done = subprocess.run([*nobody, *command, "--prometheus", path],
                              capture_output=True, text=True)
        check_line(done.returncode, done.stderr, 1, "no permission", "CAP_PERFMON")
        printed = system.run(*nobody, "--inh-caps=+perfmon", "--ambient-caps=+perfmon",
                             *command, "--json")
        tap.check('"path":"/"' in printed and "error" not in printed, printed)


def wrong_flags():
    """a wrong flag or value is named"""
    with old_file() as path:
        for args, cause, cure in (
                (["--colour"], "--colour is no option", "--help"),
                (["-tx"], "-x is no option", "--help"),
                (["--depth"], "--depth needs a value", "--help"),
                (["-d", "1s"], "'1s' is no delay", "seconds"),
                (["-d", "nan"], "'nan' is no delay", "seconds"),
                (["-n", "0"], "'0' is no count", "from 1"),
                (["--depth", "-1"], "'-1' is no depth", "from 0"),
                (["--sort", "size"], "'size' is no column", "llc"),
                (["--l3", "9"], "no L3 9", "status"),
                (["--listen", "web"], "'web' is no address", "HOST:PORT"),
                (["--record-size", "big"], "'big' is no size", "200M"),
                (["--host-root", "/nothing"], "'/nothing' is no directory", "--host-root"),
                (["--replay", "x"], "a replay cannot be exported", "leave out"),
                (["a", "b"], "'b' is a second cgroup", "--filter")):
            refused(path, args, 2, cause, cure)


def wrong_paths():
    """a path that is no cgroup, or no file, is named"""
    with old_file() as path:
        for name in "nothing", "/etc", f"{system.CGROUP}/cgroup.procs", "/../../proc":
            refused(path, [name], 1, f"'{name}' is no cgroup", system.CGROUP)
        refused(path, ["new\nline\033[2J"], 1, r"'new\x0aline\x1b[2J'", system.CGROUP)
        folder = os.path.dirname(path)
        refused(f"{folder}/no/c.prom", [], 1, "No such file", "make its directory")
        refused(folder, [], 1, "not a regular file", "name a file")
        refused(path, ["--record", path], 1, "is not a recording", "name a new file")
        os.mkfifo(f"{folder}/pipe")
        refused(f"{folder}/pipe", [], 1, "not a regular file", "name a file")
        os.unlink(f"{folder}/pipe")


def full_disk():
    """a full disk stops it, whether it writes the file or standard output"""
    with old_file() as path:
        system.run("mount", "-o", "remount,size=4k", os.path.dirname(path))
        refused(path, [], 1, "No space left", "free some space")
        for option in "--json", "--batch":
            with open("/dev/full", "w") as full:
                done = subprocess.run(["cqmtop", option, "-d", "0.1"], stdout=full, text=True,
                                      stderr=subprocess.PIPE, timeout=tap.DEADLINE_SECONDS)
            check_line(done.returncode, done.stderr, 1, "No space left", "free some space")


def removed():
    """it stops when the cgroup that it watches is removed"""
    with cgroups("a"):
        top = Json("a", delay=0.1).__enter__()
    top.finish()
    check_line(top.returncode, top.output.splitlines(True)[-1], 1, "/a was removed", "parent")


if __name__ == "__main__":
    main([no_permission, wrong_flags, wrong_paths, full_disk, removed]
         if os.path.exists(system.PMU) else [no_pmu])
