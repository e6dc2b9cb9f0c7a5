# SPDX-License-Identifier: GPL-2.0
"""scripts/tree, in a toy repository with a toy kernel."""

import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.lib import tap

LINES = "".join(f"line {number}\n" for number in range(20))
PATCHES = "patches/linux-6.12"
COMMON = "patches/linux-common"
PRISTINE = "build/linux-6.12/pristine"
TREE = "build/linux-6.12/tree"


def tree(root, action, *args, status=0, version="6.12"):
    done = subprocess.run([root / "scripts/tree", action, version, *args], text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    tap.check(done.returncode == status, str(done))
    return done.stdout


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


@contextmanager
def repository():
    with TemporaryDirectory() as tmp:
        root = Path(tmp)
        shutil.copytree("scripts", root / "scripts")
        for name, text in {"MAINTAINERS": "INTEL B\n", "arch/new.c": "new\n",
                           f"{PATCHES}/0100-a.patch": "Subject: a\n\nWhy.\n---\n",
                           f"{PRISTINE}/MAINTAINERS": "\n\nINTEL A\n\nINTEL C\n",
                           f"{PRISTINE}/old.c": LINES,
                           "build/linux-7.3/pristine/MAINTAINERS": "\n\nINTEL C\n",
                           "build/linux-7.3/pristine/old.c":
                           "first\n" + LINES.replace("line 15", "other")}.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        tree(root, "sync")
        yield root


def sync():
    """sync writes what changed and nothing else, and follows a removal"""
    with repository() as root:
        tap.equal("MAINTAINERS", (root / TREE / "MAINTAINERS").read_text(),
                  "\n\nINTEL A\n\nINTEL B\n\nINTEL C\n")
        before = (root / TREE / "MAINTAINERS").stat().st_mtime_ns
        (root / "arch/new.c").rename(root / "arch/newer.c")
        tree(root, "sync")
        tap.equal("files", [path.name for path in (root / TREE / "arch").iterdir()], ["newer.c"])
        tap.equal("date", (root / TREE / "MAINTAINERS").stat().st_mtime_ns, before)


def keeps_edits():
    """sync never overwrites an edit in the tree"""
    with repository() as root:
        edit(root / TREE / "arch/new.c", "new", "mine")
        tap.check("keeping" in tree(root, "sync"), "no notice")
        edit(root / "arch/new.c", "new", "theirs")
        tap.check("arch/new.c" in tree(root, "sync", status=1), "the file is not named")
        tap.equal("the file", (root / TREE / "arch/new.c").read_text(), "mine\n")


def export():
    """export puts each edit in its patch, and a fresh tree then has them all"""
    with repository() as root:
        edit(root / TREE / "old.c", "line 18", "later")
        tap.check("PATCH=" in tree(root, "export", status=1), "it guessed a patch")
        tree(root, "export", "0200-b.patch")
        edit(root / TREE / "old.c", "line 2\n", "earlier\n")
        edit(root / TREE / "arch/new.c", "new", "mine")
        tree(root, "export", "0100-a.patch")

        first = (root / PATCHES / "0100-a.patch").read_text()
        tap.check("Why." in first and "+earlier" in first and "later" not in first, first)
        edited = (root / TREE / "old.c").read_text()
        shutil.rmtree(root / TREE)
        tree(root, "sync")
        tap.equal("old file", (root / TREE / "old.c").read_text(), edited)
        tap.equal("new file", (root / TREE / "arch/new.c").read_text(), "mine\n")


def common():
    """an edit to a common patch reaches each version, or is refused if it does not fit one"""
    with repository() as root:
        edit(root / TREE / "old.c", "line 2\n", "both\n")
        tree(root, "export", "linux-common/0200-b.patch")
        edit(root / TREE / "old.c", "line 8", "both too")
        tree(root, "export")

        saved = (root / COMMON / "0200-b.patch").read_text()
        edit(root / TREE / "old.c", "line 15", "mine")
        tap.check("PATCH=linux-6.12/" in tree(root, "export", status=1), "no cure is named")
        tree(root, "export", "linux-6.12/0200-b.patch")
        tap.equal("the common patch", (root / COMMON / "0200-b.patch").read_text(), saved)
        own = (root / PATCHES / "0200-b.patch").read_text()
        tap.check("+mine" in own and "+both" not in own and "Subject" not in own, own)

        shared = LINES.replace("line 2\n", "both\n").replace("line 8", "both too")
        shutil.rmtree(root / TREE)
        for version, text in (("6.12", shared.replace("line 15", "mine")),
                              ("7.3", "first\n" + shared.replace("line 15", "other"))):
            tree(root, "sync", version=version)
            tap.equal(version, (root / f"build/linux-{version}/tree/old.c").read_text(), text)


def bad_names():
    """export refuses a name that is no patch's, or another version's"""
    with repository() as root:
        edit(root / TREE / "old.c", "line 8", "mine")
        for name in "topic.patch", "0200-b", "linux-7.3/0200-b.patch":
            tap.check("PATCH= takes" in tree(root, "export", name, status=1), name)
        tap.check("already" in tree(root, "export", "linux-common/0100-a.patch", status=1),
                  "a common patch took a version's name")


tap.main([sync, keeps_edits, export, common, bad_names])
