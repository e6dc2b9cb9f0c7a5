# SPDX-License-Identifier: GPL-2.0
"""What `make demo` prints."""

import re

from tests.lib import system, tap
from tests.lib.program import Program
from tests.lib.system import MIB


def demo():
    """the demo's figures match the load and it finds the noisy neighbour"""
    # On a busy host the guest's own housekeeping takes as much of that core's L2.
    with Program("cqm_load", "--cpus=4", "--size=64K"):
        output = system.run("scripts/demo")
    rows = [line.split() for line in output.splitlines()
            if line.endswith(" MiB")]
    tap.equal("rows", len(rows), 9)
    for *name, measured, _, real, _ in rows:
        tap.near(" ".join(name), float(measured) * MIB, float(real) * MIB)
    tap.check("The noisy neighbour is batch" in output, output)
    tap.check(re.search(r"cqmtop puts (/jobs/\d+) first, and the noisy one really was \1\.",
                        output), output)


if __name__ == "__main__":
    tap.main([demo])
