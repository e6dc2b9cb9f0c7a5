# SPDX-License-Identifier: GPL-2.0
"""Judge a test program's TAP output. A pass has to be stated, and planned."""

import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

PLAN = re.compile(r"1\.\.(\d+)\s*(#.*)?")
RESULT = re.compile(r"(not )?ok\b *\d* *(?:- )?(.*?)(?: *# *((?i:skip|todo|xfail))\S* *(.*))?")


@dataclass
class Verdict:
    passed: int = 0
    skipped: int = 0
    failures: list[str] = field(default_factory=list)


def judge(output: str, expected_skips: list[str]) -> Verdict:
    """Count the results of one or more TAP streams. Indented subtests are ignored."""
    verdict = Verdict()
    skips = []
    planned = results = 0
    for line in map(str.rstrip, output.splitlines()):
        if plan := PLAN.fullmatch(line):
            planned += int(plan[1])
            if not int(plan[1]):
                skips.append((line, ""))
        elif result := RESULT.fullmatch(line):
            results += 1
            failed, name, directive, reason = result.groups("")
            if failed or directive.lower() in ("todo", "xfail"):
                verdict.failures.append(line)
            elif directive:
                skips.append((name or reason, reason))
            else:
                verdict.passed += 1
        elif line.startswith("Bail out!"):
            verdict.failures.append(line)

    for name, reason in skips:
        if any(fnmatchcase(text, glob) for text in (name, reason) for glob in expected_skips):
            verdict.skipped += 1
        else:
            verdict.failures.append(f"unexpected skip: {name}")
    verdict.failures += [f"expected a skip that matches {glob}" for glob in expected_skips
                         if not any(fnmatchcase(text, glob) for skip in skips for text in skip)]
    if planned != results:
        verdict.failures.append(f"planned {planned} tests, but reported {results}")
    elif not results and not skips:
        verdict.failures.append("reported no tests")
    return verdict
