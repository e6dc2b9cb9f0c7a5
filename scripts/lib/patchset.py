# SPDX-License-Identifier: GPL-2.0
"""What the repository adds to a Linux tree: new files, and patches to old ones."""

import re
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .paths import ROOT

COMMON = ROOT / "patches/linux-common"
LITTER = ("*~", ".*.swp", "*.pyc", "*.orig", "*.rej")


class Error(Exception):
    """A failure that the user can act on."""


@dataclass
class Patch:
    """A file in patches/linux-*/: a message, '---', notes and a diff.

    A version's file that has the name of a common one continues that: it has no
    subject, and holds only what the version needs besides.
    """

    path: Path
    message: str
    notes: str
    diff: str

    @classmethod
    def read(cls, path: Path) -> "Patch":
        parts = re.fullmatch(r"(.*?)^---\n(.*?)(^(?:diff --git |--- a/).*)?",
                             path.read_text(), re.DOTALL | re.MULTILINE)
        if not parts:
            raise Error(f"{path}: expected a message and a line '---'")
        patch = cls(path, parts[1], parts[2], parts[3] or "")
        if patch.message.startswith("Subject: ") == patch.continues():
            raise Error(f"{path}: " + (f"its subject is in {COMMON.name}/" if patch.continues()
                                       else "expected 'Subject: '"))
        return patch

    def write(self) -> None:
        self.path.parent.mkdir(exist_ok=True)
        self.path.write_text(f"{self.message}---\n{self.notes}{self.diff}")

    def continues(self) -> bool:
        return self.path.parent != COMMON and (COMMON / self.path.name).exists()

    def position(self) -> tuple[str, bool]:
        """Patches apply in the order of this."""
        return self.path.name, self.path.parent != COMMON

    def edits(self) -> set[str]:
        """The files that the diff changes."""
        return set(re.findall(r"^(?:--- a|\+\+\+ b)/(\S+)", self.diff, re.MULTILINE))

    def adds(self) -> list[str]:
        """Globs for the new files that join this patch in the mailed series."""
        return " ".join(re.findall(r"^Adds: (.*)", self.notes, re.MULTILINE)).split()

    def adds_lines(self) -> list[str]:
        """Patterns for the lines of earlier new files that come only with this patch."""
        return re.findall(r"^Adds lines: (.*)", self.notes, re.MULTILINE)

    def apply(self, tree: Path) -> None:
        apply_diff(self.diff, tree, f"{self.path.parent.name}/{self.path.name} does not apply")


def apply_diff(diff: str, tree: Path, complaint: str) -> None:
    if not diff:
        return
    done = subprocess.run(
        ["patch", "-p1", "--force", "--no-backup-if-mismatch", "--reject-file=-"],
        input=diff, cwd=tree, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise Error(f"{complaint}:\n{done.stdout.rstrip()}")


def patches(version: str) -> list[Patch]:
    paths = [*COMMON.glob("*.patch"), *ROOT.glob(f"patches/linux-{version}/*.patch")]
    return sorted(map(Patch.read, paths), key=Patch.position)


def new_files(version: str) -> dict[str, Path]:
    """Map each new file's path in the kernel tree to its path here."""
    places = {name: name for name in ("arch", "include", "samples", "tools")}
    places["Documentation/x86"] = "Documentation/arch/x86"
    places[f"shim/linux-{version}"] = ""
    # Beside resctrl's file system code, which 6.12 still has under arch/
    has_fs = (ROOT / f"shim/linux-{version}/fs").exists()
    places["shim/common"] = "fs/resctrl" if has_fs else "arch/x86/kernel/cpu/resctrl"
    return {str(there / path.relative_to(ROOT / here)): path
            for here, there in places.items()
            for path in sorted((ROOT / here).rglob("*"))
            if path.is_file() and not any(map(path.match, LITTER))}


def copy(source: Path, dest: Path) -> None:
    dest.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, dest)


def copy_existing(names: Iterable[str], source: Path, dest: Path) -> None:
    for name in names:
        if (source / name).exists():
            copy(source / name, dest / name)


def add_maintainers_entry(tree: Path) -> None:
    """Put our entry in its alphabetical place in the kernel's MAINTAINERS."""
    entry = (ROOT / "MAINTAINERS").read_text()
    text = (tree / "MAINTAINERS").read_text()
    for title in re.finditer(r"(?<=\n\n)INTEL .*", text):
        if title[0].upper() > entry.upper():
            (tree / "MAINTAINERS").write_text(
                f"{text[:title.start()]}{entry}\n{text[title.start():]}")
            return
    raise Error("found no place for our entry in MAINTAINERS")


def old_files(series: list[Patch]) -> set[str]:
    """The kernel's own files that we change."""
    return {"MAINTAINERS"}.union(*(patch.edits() for patch in series))


def lay_out(version: str, series: list[Patch], pristine: Path, dest: Path) -> None:
    """Write into dest every file that we add or change, as it should be."""
    copy_existing(old_files(series), pristine, dest)
    for name, source in new_files(version).items():
        if (pristine / name).exists():
            raise Error(f"Linux {version} already has {name}: change it with a patch")
        copy(source, dest / name)
    for patch in series:
        patch.apply(dest)
    add_maintainers_entry(dest)


def files_in(tree: Path) -> set[str]:
    return {str(path.relative_to(tree)) for path in tree.rglob("*") if path.is_file()}
