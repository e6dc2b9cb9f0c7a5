# SPDX-License-Identifier: GPL-2.0
"""Run the commands of docs/guide.md, and check what the guide says of their output.

Their output is printed as it goes, which is where the guide's comes from.
"""

import os
import re
import subprocess
from contextlib import ExitStack

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB
from tests.lib.workload import Workload
from tests.unpatched_perf.common import TOTAL, main

GUIDE = os.path.abspath("docs/guide.md")
WORKING_SET = 8
MASK = 2
END = "end of step"


def steps():
    """The commands of each console block."""
    blocks = re.findall(r"```console\n(.*?)```", system.read(GUIDE), re.DOTALL)
    return [re.findall(r"^# (.*)", block, re.MULTILINE) for block in blocks]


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


def metric_rows(output):
    """Map each group to its bandwidth and occupancy."""
    names = re.findall(r"rdt_\w+", output)
    rows = re.findall(r"^ (\S+) +([\d.]+) +([\d.]+) *$", output, re.MULTILINE)
    return {group.removeprefix(f"{system.CGROUP}/"): dict(zip(names, map(float, values)))
            for group, *values in rows}


def walk_through():
    """The guide's commands find the cgroup, its thread and its function, and confine it"""
    find, thread, function, confine, verify = steps()
    with ExitStack() as stack:
        web, batch, _ = (stack.enter_context(system.cgroup(name))
                         for name in ("web", "batch", "db"))
        victim = stack.enter_context(Workload(4, size=WORKING_SET * MIB, flush=False))
        victim.join_cgroup(web)
        neighbour = stack.enter_context(Program(
            "sh", "-c", f"echo $$ >{batch}/cgroup.procs; exec taskset -c 6 neighbour"))
        neighbour.wait_for("its thread", neighbour.printed)
        victim.run()
        shell = Shell()

        before = metric_rows(shell.run(find))
        tap.equal("cgroups", set(before), {"/", "web", "batch", "db"})
        for name in "web", "batch":
            tap.check(before[name]["rdt_memory_bandwidth"] > 0, f"no traffic in {name}")
        tap.check(before["batch"]["rdt_llc_occupancy"] > MASK, "batch holds little")

        threads = shell.run(thread)
        counts = dict(re.findall(rf"(\w+)-\d+ +(\d+) Bytes {TOTAL}", threads))
        tap.check(int(counts["compact"]) > system.l3_size() > int(counts["listen"]), str(counts))

        # The reader copies the thread's id from the last step.
        tid = re.search(r"compact-(\d+)", threads)[1]
        function = [re.sub(r"-t \d+", f"-t {tid}", command) for command in function]
        shares = {name: (float(time), float(traffic)) for time, traffic, name in
                  re.findall(r"([\d.]+)% +([\d.]+)% +\[\.\] (\w+)", shell.run(function))}
        tap.check(shares["checksum"][0] > 20 and shares["scan_table"][1] > 60, str(shares))

        shell.run(confine)
        after = metric_rows(shell.run(verify))
        held = {name: row["rdt_llc_occupancy"] for name, row in after.items()}
        system.check_held("web", held["web"] * MIB, WORKING_SET * MIB)
        tap.near("confined", held["confined"] * MIB, MASK * MIB)
        tap.check(held["batch"] >= held["confined"] * (1 - tap.TOLERANCE), str(held))
        tap.check(after["web"]["rdt_memory_bandwidth"] <
                  tap.TOLERANCE * before["web"]["rdt_memory_bandwidth"], "web still misses")


if __name__ == "__main__":
    main([walk_through])
