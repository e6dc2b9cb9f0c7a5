# SPDX-License-Identifier: GPL-2.0
"""make series and make apply, on a small copy of the files that the series touches."""

import filecmp
import os
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.lib import patchset
from scripts.lib.paths import VERSIONS
from tests.lib import system, tap

VERSION = "6.12"
PRISTINE = Path(f"build/linux-{VERSION}/pristine")
SERIES = patchset.patches(VERSION)

os.environ.update(GIT_CONFIG_GLOBAL=os.devnull, GIT_AUTHOR_NAME="A User",
                  GIT_AUTHOR_EMAIL="user@example.org", GIT_COMMITTER_NAME="A User",
                  GIT_COMMITTER_EMAIL="user@example.org")


def git(tree, *args):
    return system.run("git", "-C", str(tree), *map(str, args))


@contextmanager
def users_tree(in_git):
    with TemporaryDirectory(prefix="a user's tree ") as tmp:
        tree = Path(tmp)
        patchset.copy_existing(patchset.old_files(SERIES) | {"Makefile", "Kbuild"}, PRISTINE, tree)
        if in_git:
            git(tree, "init")
            git(tree, "add", ".")
            git(tree, "commit", "-m", "Linux")
        yield tree


def contents(tree):
    return {name: (tree / name).read_bytes() for name in patchset.files_in(tree)
            if name != ".git/index"}


def check_applied(tree):
    with TemporaryDirectory() as tmp:
        patchset.lay_out(VERSION, SERIES, PRISTINE, Path(tmp))
        _, different, absent = filecmp.cmpfiles(tmp, tree, patchset.files_in(Path(tmp)), False)
    tap.equal("files that are not as tested", different + absent, [])


def apply(tree):
    return subprocess.run(["make", "-s", "apply", f"LINUX_SRC={tree}/"],
                          text=True, capture_output=True)


def check_refused(tree, reason):
    before = contents(tree)
    done = apply(tree)
    tap.check(done.returncode and reason in done.stderr, f"expected '{reason}': {done}")
    tap.check(contents(tree) == before, "the tree changed")


def mails():
    """git am takes the mails, which have the user as author and no sign-off"""
    with users_tree(in_git=True) as tree, TemporaryDirectory() as out:
        system.run("scripts/series", "write", out)
        for folder in Path(out, "fixes"), Path(out):
            cover, *patches = sorted(folder.glob("*.patch"))
            tap.check("***" not in cover.read_text(), "the cover letter has a placeholder")
            tap.check(not (tree / "arch/x86/events/intel/cqm").exists(), "a fix adds the driver")
            git(tree, "am", *patches)
        check_applied(tree)
        tap.equal("authors", git(tree, "log", "--format=%an%(trailers:key=Signed-off-by)"),
                  "A User\n" * (len(SERIES) + 1))


def no_name_in_the_core():
    """the patches to the perf core and to resctrl do not name the driver"""
    for version in VERSIONS:
        for patch in patchset.patches(version):
            if patch.path.name < "03":
                tap.equal(patch.path.name,
                          re.findall(r"^\+.*(?:intel_cqm|INTEL_RDT_M).*", patch.diff,
                                     re.MULTILINE), [])


def makefile_in_step():
    """at each patch, the driver's Makefile names only sources that exist"""
    driver = "arch/x86/events/intel/cqm"
    with users_tree(in_git=True) as tree:
        tap.equal("errors", apply(tree).stderr, "")
        commits = git(tree, "rev-list", "HEAD", "--", f"{driver}/Makefile").split()
        tap.check(commits, "no patch has the Makefile")
        for commit in commits:
            makefile = git(tree, "show", f"{commit}:{driver}/Makefile")
            wanted = re.findall(r" (\w+)\.o\b", makefile)
            present = git(tree, "ls-tree", "--name-only", f"{commit}:{driver}").split()
            tap.equal("missing sources", [name for name in wanted if f"{name}.c" not in present],
                      [])


def apply_plain():
    """make apply patches a plain tree, once"""
    with users_tree(in_git=False) as tree:
        tap.equal("errors", apply(tree).stderr, "")
        check_applied(tree)
        check_refused(tree, "applied already")


def apply_git():
    """make apply commits each patch in a git tree"""
    with users_tree(in_git=True) as tree:
        tap.equal("errors", apply(tree).stderr, "")
        check_applied(tree)
        tap.equal("commits", int(git(tree, "rev-list", "--count", "HEAD")), len(SERIES) + 1)
        tap.equal("status", git(tree, "status", "--porcelain"), "")


def misfit():
    """make apply leaves a tree alone if a late patch does not fit"""
    with users_tree(in_git=False) as tree:
        (tree / "tools/testing/selftests/Makefile").write_text("something else\n")
        check_refused(tree, "does not apply")


def uncommitted():
    """make apply refuses to mix with uncommitted changes"""
    with users_tree(in_git=True) as tree:
        with (tree / "kernel/events/core.c").open("a") as file:
            file.write("/* mine */\n")
        check_refused(tree, "commit or stash")


def not_linux():
    """make apply refuses a folder that is not Linux"""
    with TemporaryDirectory() as tmp:
        check_refused(Path(tmp), "not a Linux source tree")


tap.main([mails, no_name_in_the_core, makefile_in_step, apply_plain, apply_git, misfit,
          uncommitted, not_linux])
