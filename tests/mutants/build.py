# SPDX-License-Identifier: GPL-2.0
"""Build one kernel that holds every break, in a private copy of the patched tree."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from scripts.lib.paths import BUILD, VERSIONS
from tests.mutants import table

DRIVER = "arch/x86/events/intel/cqm"
OBJTOOL = "obj-patched/tools/objtool"
SWITCH = """
int cqm_mutant;
core_param(cqm_mutant, cqm_mutant, int, 0);
"""


def make(tree: Path, target: str) -> None:
    subprocess.run(["make", f"-j{os.environ['JOBS']}", "O=obj-patched", target],
                   cwd=tree, check=True)


def copy_tree(source: Path, tree: Path) -> None:
    """Link what is only read, and copy what is edited or rebuilt."""
    shutil.rmtree(tree, ignore_errors=True)
    tree.mkdir(parents=True)
    sources = [path for path in source.iterdir() if not path.name.startswith("obj-")]
    subprocess.run(["cp", "-al", *sources, tree], check=True)
    subprocess.run(["cp", "-a", source / "obj-patched", tree], check=True)
    shutil.rmtree(tree / DRIVER)
    shutil.copytree(source / DRIVER, tree / DRIVER)

    # objtool is rebuilt for its new path. Keep its date, or every object follows.
    built = (source / OBJTOOL / "objtool").stat().st_mtime_ns
    make(tree, "tools/objtool")
    for path in (tree / OBJTOOL).rglob("*"):
        os.utime(path, ns=(built, built), follow_symlinks=False)


def mutate(driver: Path, mutants: list[table.Mutant]) -> None:
    texts = {name: (driver / name).read_text() for name in {m.file for m in mutants} | {"pmu.c"}}
    stale = []
    for mutant in mutants:
        if texts[mutant.file].count(mutant.old) != 1:
            stale.append(f"{mutant.name}: {mutant.file} must hold {mutant.old!r} exactly once")
        new = mutant.new.replace("BROKEN", f"(cqm_mutant == {mutant.number})")
        texts[mutant.file] = texts[mutant.file].replace(mutant.old, new)
    if stale:
        sys.exit("\n".join(stale))

    texts["pmu.c"] += SWITCH
    for name, text in texts.items():
        (driver / name).write_text("extern int cqm_mutant;\n" + text)


def main() -> None:
    tree = table.WORK / "tree"
    copy_tree(BUILD / f"linux-{VERSIONS[0]}/tree", tree)
    mutate(tree / DRIVER, table.load())
    make(tree, "bzImage")


if __name__ == "__main__":
    main()
