# SPDX-License-Identifier: GPL-2.0
"""make series and make apply, on a small copy of the files that the series touches."""

import filecmp
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from scripts.lib import patchset
from scripts.lib.paths import VERSIONS
from tests.lib import system, tap

VERSION = "6.12"
PRISTINE = Path(f"build/linux-{VERSION}/pristine")
SERIES = patchset.patches(VERSION)
COMMITS = len({patch.path.name for patch in SERIES})
# Each folder of mails, what it may touch, and the folders that it needs
FOLDERS = {"fixes/perf-core": ("kernel/events/", []),
           "fixes/resctrl": ("arch/x86/kernel/cpu/resctrl/", []),
           ".": ("(?!tools/(perf|lib|cqm)/)", ["fixes/perf-core", "fixes/resctrl"]),
           "fixes/perf-tool": ("tools/(perf|lib)/", []),
           "perf": ("tools/(perf|lib)/", ["fixes/perf-tool"]),
           "cqmtop": ("tools/(cqm/|Makefile)", [])}

OUT = TemporaryDirectory()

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


@cache
def written():
    """Each folder's mails, without the cover letter."""
    stale = Path(OUT.name, "fixes/0001-from-an-earlier-run.patch")
    stale.parent.mkdir()
    stale.touch()
    system.run("scripts/series", "write", OUT.name)
    return {folder: [mail for mail in sorted(Path(OUT.name, folder).glob("*.patch"))
                     if not mail.name.startswith("0000")] for folder in FOLDERS}


def mails():
    """git am takes the mails, which have the user as author and no sign-off"""
    with users_tree(in_git=True) as tree:
        for folder, patches in written().items():
            cover = Path(OUT.name, folder, "0000-cover-letter.patch")
            tap.check("***" not in cover.read_text(),
                      f"the cover letter of {folder} has a placeholder")
            git(tree, "am", *patches)
        check_applied(tree)
        tap.equal("authors", git(tree, "log", "--format=%an%(trailers:key=Signed-off-by)"),
                  "A User\n" * (COMMITS + 1))
    tap.equal("files in fixes/", list(Path(OUT.name, "fixes").glob("*.patch")), [])


def apart():
    """each series keeps to its receivers' files, and applies with only those that it needs"""
    for folder, (allowed, needs) in FOLDERS.items():
        with users_tree(in_git=True) as tree:
            git(tree, "am", *(mail for each in [*needs, folder] for mail in written()[each]))
            names = git(tree, "diff", "--name-only", f"HEAD~{len(written()[folder])}").split()
            tap.equal(folder, [name for name in names if not re.match(allowed, name)], [])
            if folder.startswith("fixes/"):
                tap.check("PERF_EVENT_UPDATE__STAT" not in git(tree, "log", "-p", "HEAD", "--not",
                                                               f"HEAD~{len(written()[folder])}"),
                          "a fix adds a record type")


def write_toy(files):
    """Run scripts/series in a repository whose one patch adds these files."""
    with TemporaryDirectory() as tmp:
        for folder in ("scripts", "docs", "patches/cover-letters"):
            shutil.copytree(folder, Path(tmp, folder))
        for name, text in {"MAINTAINERS": "INTEL B\n", **files,
                           f"{PRISTINE}/MAINTAINERS": "\n\nINTEL A\n\nINTEL C\n",
                           "patches/linux-common/0010-a.patch":
                           "Subject: a\n\nWhy.\n---\nAdds: MAINTAINERS arch/*\n"}.items():
            Path(tmp, name).parent.mkdir(parents=True, exist_ok=True)
            Path(tmp, name).write_text(text)
        return subprocess.run([f"{tmp}/scripts/series", "write", f"{tmp}/out"],
                              text=True, capture_output=True)


def too_long():
    """a mail may add 1000 lines, and no more"""
    # The entry in MAINTAINERS takes two.
    tap.equal("errors", write_toy({"arch/a.c": "line\n" * 998}).stderr, "")
    done = write_toy({"arch/a.c": "line\n" * 999})
    tap.check(done.returncode and "0010-a.patch adds 1001 lines" in done.stderr, str(done))


def unclaimed():
    """a new file that no patch adds is named"""
    done = write_toy({"arch/a.c": "line\n", "tools/b.c": "line\n"})
    tap.check(done.returncode and "line for tools/b.c" in done.stderr, str(done))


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
            # obj-y names what the others are linked into.
            wanted = re.findall(r" (\w+)\.o\b", re.sub(r"(?m)^obj-y.*", "", makefile))
            present = re.findall(r"[\w.]+$", git(tree, "ls-tree", "-r", f"{commit}:{driver}"), re.M)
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
        tap.equal("commits", int(git(tree, "rev-list", "--count", "HEAD")), COMMITS + 1)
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


tap.main([mails, apart, too_long, unclaimed, no_name_in_the_core, makefile_in_step, apply_plain,
          apply_git, misfit, uncommitted, not_linux])
