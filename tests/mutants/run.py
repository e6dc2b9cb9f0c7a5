# SPDX-License-Identifier: GPL-2.0
"""Run each break's test: it must pass with the break off, and fail with it on."""

import re
import subprocess
import sys
from fnmatch import fnmatch

from scripts.lib.paths import ROOT
from tests.mutants import table


def verdicts(mutants: list[table.Mutant], number: int) -> list[str]:
    """Boot once with break NUMBER, or none for 0, and give each test's TAP verdict."""
    script = "; ".join(mutant.test for mutant in mutants)
    log = table.WORK / f"{mutants[0].name}.{'on' if number else 'off'}.log"
    # The guest's two streams arrive apart, so in one file a message could split a verdict.
    with log.open("w") as output, log.with_suffix(".err").open("w") as errors:
        subprocess.run([ROOT / "scripts/vm", "--no-build", "--image", table.IMAGE, *mutants[0].vm,
                        "--append", f"cqm_mutant={number}", "--", "sh", "-c", script],
                       stdin=subprocess.DEVNULL, stdout=output, stderr=errors, check=False)
    return re.findall(r"^(ok|not ok) \d+ \S+$", log.read_text(), re.MULTILINE)


def main(globs: list[str]) -> int:
    mutants = [m for m in table.load() if any(fnmatch(m.name, glob) for glob in globs or ["*"])]
    if not mutants:
        sys.exit(f"no break matches {' '.join(globs)}")

    for options in sorted({tuple(mutant.vm) for mutant in mutants}):
        alike = [mutant for mutant in mutants if tuple(mutant.vm) == options]
        if verdicts(alike, 0) != ["ok"] * len(alike):
            sys.exit(f"a test fails with no break: see {table.WORK}/{alike[0].name}.off.log")

    print(f"1..{len(mutants)}")
    survivors = 0
    for index, mutant in enumerate(mutants, start=1):
        caught = verdicts([mutant], mutant.number) == ["not ok"]
        survivors += not caught
        print(f"{'ok' if caught else 'not ok'} {index} {mutant.name}", flush=True)
    print(f"# {len(mutants) - survivors} caught, {survivors} not; the logs are in {table.WORK}")
    return 1 if survivors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
