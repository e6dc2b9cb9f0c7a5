# SPDX-License-Identifier: GPL-2.0
"""Run test functions and print TAP.

A test is a function that raises when it fails. The first line of its
docstring is its name in the output. From the top of the repository:

    /usr/bin/python3 -S -m tests.unpatched_perf.tasks [FUNCTION...]

Starting an interpreter in the emulated guest takes seconds, so one process
runs many tests.
"""

import sys
import time
from collections.abc import Callable, Sequence

TOLERANCE = 0.05
# Reached only when something is broken, however busy the host is.
DEADLINE_SECONDS = 300

Test = Callable[[], None]


class Failure(Exception):
    """A check did not hold."""


def note(text: str) -> None:
    """Print text as TAP comments."""
    for line in text.splitlines():
        print("#", line, flush=True)


def check(condition: object, problem: str) -> None:
    if not condition:
        raise Failure(problem)


def equal(what: str, seen: object, expected: object) -> None:
    check(seen == expected, f"{what}: {seen!r}, expected {expected!r}")


def near(what: str, seen: float, expected: float) -> None:
    """Check that seen is within TOLERANCE of expected."""
    report = f"{what}: {seen:.0f}, expected {expected:.0f}"
    check(abs(seen - expected) <= TOLERANCE * expected, report)
    note(report)


def negligible(what: str, seen: float, load: float) -> None:
    """Check that seen holds no more than TOLERANCE of somebody else's load."""
    report = f"{what}: {seen:.0f}, expected none of {load:.0f}"
    check(0 <= seen <= TOLERANCE * load, report)
    note(report)


def wait_for(what: str, condition: Callable[[], object]) -> None:
    """Poll until condition() is true."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    while not condition():
        check(time.monotonic() < deadline, f"timed out waiting for {what}")
        time.sleep(0.02)


def main(tests: Sequence[Test]) -> None:
    """Run the tests named on the command line, or all of them, and exit."""
    wanted = set(sys.argv[1:])
    unknown = wanted - {test.__name__ for test in tests}
    if unknown:
        sys.exit(f"no such test: {', '.join(sorted(unknown))}")
    chosen = [test for test in tests if not wanted or test.__name__ in wanted]

    print(f"TAP version 13\n1..{len(chosen)}", flush=True)
    results = [_run(number, test) for number, test in enumerate(chosen, 1)]
    sys.exit(0 if all(results) else 1)


def _run(number: int, test: Test) -> bool:
    name = (test.__doc__ or test.__name__).splitlines()[0]
    try:
        test()
    except Exception:
        # Imported late: it is slow to load in the guest.
        import traceback
        note(traceback.format_exc())
        print(f"not ok {number} {name}", flush=True)
        return False
    print(f"ok {number} {name}", flush=True)
    return True
