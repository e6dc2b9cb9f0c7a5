# SPDX-License-Identifier: GPL-2.0
"""The test runner fails everything that is not a stated, planned pass."""

import os
import shlex
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.lib import tap

CASES = [
    # what, output, expected skips, exit status, the runner's last line
    ("two streams", "1..1\nok 1 a\nok 1 b\n1..1", "-", 0, "2 passed, 0 failed"),
    ("a failure", "1..2\nok 1 a\nnot ok 2 b", "-", 1, "1 passed, 1 failed"),
    ("a failure with status 0", "1..1\nnot ok 1 a", "-", 0, "0 passed, 1 failed"),
    ("silence", "", "-", 0, "0 passed, 1 failed"),
    ("no plan", "ok 1 a", "-", 0, "1 passed, 1 failed"),
    ("an early end", "1..2\nok 1 a", "-", 0, "1 passed, 1 failed"),
    ("a bad status", "1..1\nok 1 a", "-", 125, "1 passed, 1 failed"),
    ("a bail-out", "1..1\nok 1 a\nBail out! no", "-", 0, "1 passed, 1 failed"),
    ("an unplanned skip", "1..1\nok 1 a # SKIP no", "-", 0, "0 passed, 1 failed"),
    ("an empty plan", "1..0 # SKIP no", "-", 0, "0 passed, 1 failed"),
    ("a planned skip", "1..2\nok 1 a b # SKIP no\nok 2 c", "'a *'", 0, "1 passed, 0 failed"),
    ("a skip planned by its reason", "1..2\nok 1 a # SKIP no x\nok 2 b # SKIP no y", "'no x'", 0,
     "0 passed, 1 failed"),
    ("a planned skip that ran", "1..1\nok 1 a", "a", 0, "1 passed, 1 failed"),
]


def case(what, output, skips, status, verdict):
    def test():
        with TemporaryDirectory() as tmp:
            Path(tmp, "output").write_text(f"{output}\n")
            Path(tmp, "a.plan").write_text(
                f"runner-case | host | {skips} | cat {shlex.quote(tmp)}/output; exit {status}\n")
            done = subprocess.run(["scripts/run-tests", "--no-build", "--plans", tmp],
                                  text=True, stdout=subprocess.PIPE)
        for suffix in "tap", "err":
            os.unlink(f"build/logs/tests/runner-case.{suffix}")
        tap.equal("last line", done.stdout.splitlines()[-1], verdict)
        tap.equal("status", done.returncode, 0 if verdict.endswith(" 0 failed") else 1)

    test.__doc__ = f"{what} gives {verdict}"
    return test


def excepted():
    """--except leaves lines out, and refuses a name that matches none"""
    with TemporaryDirectory() as tmp:
        Path(tmp, "a.plan").write_text("one | host | - | true\none-debug | host | - | true\n")
        listed, typo = (
            subprocess.run(["scripts/run-tests", "--list", "--plans", tmp, "--except", glob],
                           text=True, capture_output=True) for glob in ("*-debug", "*-debgu"))
    tap.equal("lines", listed.stdout, "one\n")
    tap.check(typo.returncode and "no test matches" in typo.stderr, f"it said {typo.stderr!r}")


tap.main([*(case(*row) for row in CASES), excepted])
