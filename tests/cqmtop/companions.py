# SPDX-License-Identifier: GPL-2.0
"""What ships beside the program: the rules, the manual page and the completion."""

import re
import subprocess

from tests.cqmtop.common import cgroups, unpacked
from tests.lib import system, tap


def long_options():
    return set(re.findall(r"--[\w-]+", system.run("cqmtop", "--help")))


def rules():
    """promtool finds that the alerts fire when they should, and not otherwise"""
    system.run(unpacked("prometheus", "promtool"), "test", "rules", "tests/cqmtop/rules.test.yml")


def manual():
    """the manual page formats cleanly, and has every option, series and word for a fault"""
    done = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n",
                           "tools/cqm/cqmtop.8"], capture_output=True, text=True, check=True)
    tap.equal("warnings", done.stderr, "")
    names = re.findall(r'"(cqm_\w+)', system.read("tools/cqm/prometheus.c"))
    words = re.findall(r'\[FAULT_\w+\]\s*= { "([^"]+)"', system.read("tools/cqm/figure.c"))
    tap.check(names and words, "found nothing to look for")
    tap.equal("missing", [word for word in [*long_options(), *names, *words]
                          if word not in done.stdout], [])


def complete(*words):
    script = ('. tools/cqm/cqmtop.bash; COMP_WORDS=(cqmtop "$@"); COMP_CWORD=$#; '
              '_cqmtop cqmtop "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; '
              'printf "%s\\n" "${COMPREPLY[@]}"')
    return set(system.run("bash", "-c", script, "bash", *words).splitlines())


def completion():
    """bash completes every option, the columns, the L3s and cgroups"""
    tap.equal("options", complete("--"), long_options())
    tap.equal("columns", complete("--sort", "=", "re"), {"remote", "resctrl"})
    tap.equal("L3s", complete("-l", ""), set(map(str, system.l3_cpus())))
    with cgroups("web", "web/a b"):
        tap.equal("a path", complete("/web/"), {"/web/a b/"})
        tap.equal("without its slash", complete("we"), {"web/"})
        tap.equal("a directory", complete(f"{system.CGROUP}/w"), {f"{system.CGROUP}/web"})


if __name__ == "__main__":
    tap.main([rules, manual, completion])
