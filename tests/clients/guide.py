# SPDX-License-Identifier: GPL-2.0
"""Run the commands of docs/guide.md, and check what the guide says of their output.

Their output is printed as it goes, which is where the guide's comes from.
"""

import os
import re
import subprocess
from contextlib import ExitStack

from tests.cqmtop.common import Json, number, rows_of
from tests.cqmtop.pods import Pod
from tests.lib import system, tap, workload
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import TOTAL, main

GUIDE = os.path.abspath("docs/guide.md")
WORKING_SET = 8
HISTORY = "/var/lib/cqmtop/history.json"
POD, WEB = "shop/indexer-0", "web.service"
END = "end of step"


def steps():
    """The commands of each console block."""
    blocks = re.findall(r"```console\n(.*?)```", system.read(GUIDE), re.DOTALL)
    return [re.findall(r"^[#>] (.*)", block, re.MULTILINE) for block in blocks]


class Shell:
    """One shell for all steps, as a reader has. A failed command ends it."""

    def __init__(self):
        self.process = subprocess.Popen(["sh", "-e"], cwd="/run", text=True, stdin=subprocess.PIPE,
                                        stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def run(self, commands):
        # The shell's input is the script, which no command may read.
        print("{", *commands, f"}} </dev/null; echo {END}", sep="\n", file=self.process.stdin,
              flush=True)
        output = ""
        while (line := self.process.stdout.readline()) != f"{END}\n":
            tap.check(line, f"{commands} failed:\n{output}")
            output += line
        tap.note(output)
        return output


def by_name(output):
    return {row["WORKLOAD"]: row for row in rows_of(output)}


def start_in(cgroup, cpu, program):
    return Program("sh", "-c", f"echo $$ >{system.CGROUP}/{cgroup}/cgroup.procs; "
                   f"exec taskset -c {cpu} {program}")


def serve_once(victim, service):
    """Read the working set, and sleep until the service's next refresh.

    A busy host runs the guest's CPUs by turns, and one turn can refill the L3. So a victim
    that ran all the time would hold all of its lines at some refreshes, and none at others.
    """
    victim.stream(WORKING_SET * MIB)
    seen = service.printed()
    service.wait_for("a refresh", lambda: service.printed() != seen)


def walk_through():
    """The guide's commands find the pod, its victim, thread and function, confine it, and undo"""
    find, blame, thread, function, confine, verify, undo, _ = steps()
    pod = Pod(POD, "app", "loader")
    os.makedirs(os.path.dirname(HISTORY), exist_ok=True)
    with ExitStack() as stack:
        web = stack.enter_context(system.cgroup(WEB))
        stack.enter_context(pod.made())
        victim = stack.enter_context(Workload(4, size=WORKING_SET * MIB, flush=False))
        victim.join_cgroup(web)
        victim.run()
        service = stack.enter_context(Json("--record", HISTORY))
        service.wait_for_reading("\n")
        service.pause()
        victim.stop()
        neighbour = stack.enter_context(start_in(pod.container("app"), 6, "neighbour"))
        loader = stack.enter_context(start_in(pod.container("loader"), 5, workload.PROGRAM))
        neighbour.wait_for("its thread", neighbour.printed)
        service.resume()
        for _ in range(4):
            serve_once(victim, service)
        shell = Shell()
        tap.equal("notes and names",
                  [line.split()[-3:-1] for line in shell.run(blame).splitlines()],
                  [["culprit", POD], [f"victim_of_{POD}", WEB]])

        victim.run()
        before = by_name(shell.run(find))
        tap.equal("the first two", set(list(before)[:2]), {POD, WEB})

        threads = shell.run(thread)
        counts = dict(re.findall(rf"(\w+)-\d+ +(\d+) Bytes {TOTAL}", threads))
        tap.check(int(counts["cqm_load"]) > system.l3_size() > int(counts.get("listen", 0))
                  and "compact" in counts, str(counts))

        # The reader copies the thread's id from the last step.
        tid = re.search(r"compact-(\d+)", threads)[1]
        function = [re.sub(r"-t \d+", f"-t {tid}", command) for command in function]
        shares = {name: (float(time), float(traffic)) for time, traffic, name in
                  re.findall(r"([\d.]+)% +([\d.]+)% +\[\.\] (\w+)", shell.run(function))}
        tap.check(shares["checksum"][0] > 20 and shares["scan_table"][1] > 60, str(shares))

        shell.run(confine)
        after = by_name(shell.run(verify))
        tap.equal("the pod's group", after[POD]["RESCTRL"], "confined")
        system.check_held("web", number(after[WEB]["LLC"]), WORKING_SET * MIB)
        tap.negligible("web's traffic", number(after[WEB]["TOTAL/s"]),
                       number(before[WEB]["TOTAL/s"]))

        loader.stop()
        loader = stack.enter_context(start_in(pod.container("loader"), 5, workload.PROGRAM))
        loader.wait_for("the restart",
                        lambda: system.read(f"/proc/{loader.process.pid}/comm") == "cqm_load")
        look = verify[-1:]
        tap.equal("after a restart", by_name(shell.run(look))[POD]["RESCTRL"], "partly_confined")
        shell.run(undo)
        tap.equal("after the undo", by_name(shell.run(look))[POD]["RESCTRL"], "-")


def recipe():
    """The guide's recipe finds how much cache a program needs"""
    if not os.path.exists(f"{system.RESCTRL}/info"):
        system.run("mount", "-t", "resctrl", "none", system.RESCTRL)
    system.write("/run/my-program", f"#!/bin/sh\nexec {workload.PROGRAM} -s 5M -p 40 -c 4")
    os.chmod("/run/my-program", 0o755)
    traffic = {mask: int(mib)
               for mask, mib in re.findall(r"(\w+) (\d+) MiB", Shell().run(steps()[-1]))}
    tap.check(min(traffic["003"], traffic["00f"]) > 2 * max(traffic["03f"], traffic["fff"]),
              str(traffic))


if __name__ == "__main__":
    main([walk_through, recipe])
