# SPDX-License-Identifier: GPL-2.0
"""Who is marked as a victim, and who is not.

The mark depends on CPU time, so the guest needs --icount: otherwise a busy host adds to that.
"""

from contextlib import ExitStack, contextmanager

from tests.cqmtop.common import FAR_CPU, cgroups, load_in, main, number
from tests.cqmtop.pods import Pod
from tests.cqmtop.tmux import Screen
from tests.lib import tap
from tests.lib.system import MIB

WORKING_SET = 9 * MIB
POD = Pod("shop/indexer-0", "a", "b", "c")


@contextmanager
def web():
    with (cgroups("web.service"),
          load_in("web.service", FAR_CPU, FAR_CPU, size=WORKING_SET) as load):
        yield load


def work(screen, *jobs):
    """Each job is a load and the bytes that it reads at a turn. Returns the next refresh."""
    for _ in range(3):
        for load, count in jobs:
            load.stream(count)
    return screen.refresh()


def notes(page):
    return {row["WORKLOAD"]: row["NOTE"] for row in page.rows if row.get("NOTE", "-") != "-"}


def pod_and_victim():
    """a streaming pod is first within three refreshes, and web its victim until the pod stops"""
    with web() as victim, Screen() as screen, ExitStack() as stack:
        serve = victim, WORKING_SET
        for _ in range(2):
            tap.equal("notes at first", notes(work(screen, serve)), {})
        stack.enter_context(POD.made())
        stream = [(stack.enter_context(load_in(POD.container(name))), 8 * MIB) for name in POD.ids]
        for _ in range(3):
            page = work(screen, serve, *stream)
        tap.note(page.text.strip())
        tap.equal("rows", page.column("WORKLOAD")[:2], ["shop/indexer-0", "web.service"])
        marked = {"shop/indexer-0": "culprit", "web.service": "victim"}
        tap.equal("notes", notes(page), marked)
        tap.check("web.service is a victim of shop/indexer-0 in L3 1" in page.text, page.text)

        # For longer than the recent refreshes are remembered, and with more traffic than the pod
        for _ in range(5):
            page = work(screen, serve, *stream, serve, (stream[0][0], 8 * MIB), serve, *stream[:2])
        tap.equal("notes later", notes(page), marked)
        tap.equal("the first row", page.rows[0]["WORKLOAD"], "shop/indexer-0")

        parts = screen.press("Enter", until="3 parts of shop/indexer-0")
        tap.equal("containers", parts.column("PART")[1:], ["a", "b", "c"])
        tap.near("their sum", sum(number(row["TOTAL/s"]) for row in parts.rows[1:]),
                 number(parts.rows[0]["TOTAL/s"]))
        tap.equal("a process", screen.enter("process").rows[1]["PID"], str(stream[0][0].pid))
        screen.press("Left", "Left", until="workloads")

        for _ in range(3):
            page = work(screen, serve)
        tap.equal("notes in the end", notes(page), {})


def fitful_victim():
    """a victim that sleeps through some refreshes, before and during the trouble, is marked too"""
    with web() as victim, cgroups("hog"), load_in("hog") as hog, Screen() as screen:
        serve, stream = (victim, WORKING_SET), (hog, 16 * MIB)
        for jobs in [[serve]] * 2 + [[]] * 4 + [[stream, serve, stream], [stream]] * 2:
            page = work(screen, *jobs)
    tap.equal("notes", notes(page), {"/hog": "culprit", "web.service": "victim"})


def more_load():
    """more work makes no victim, neither of one that fits in the cache nor of one that streams"""
    with web() as load, Screen() as screen:
        for passes in 1, 1, 4, 4, 4:
            tap.equal("notes", notes(work(screen, (load, passes * WORKING_SET))), {})
    with cgroups("a", "b"), load_in("a") as a, load_in("b") as b, Screen() as screen:
        pages = [work(screen, (a, of_a * MIB), (b, of_b * MIB))
                 for of_a, of_b in [(8, 1)] * 2 + [(24, 10)] * 3]
    held = [number(page.row("WORKLOAD", "/a")["LLC"]) for page in pages]
    tap.check(held[-1] < held[1] / 2, f"it lost no cache: {held}")
    tap.equal("notes", [notes(page) for page in pages if notes(page)], [])


if __name__ == "__main__":
    main([pod_and_victim, fitful_victim, more_load])
