# SPDX-License-Identifier: GPL-2.0
"""The guide's steps that confine, on the module. The guest needs the rdt= option that it names."""

from tests.clients.guide import POD, WEB, WORKING_SET, Shell, by_name, steps
from tests.cqmtop.common import FAR_CPU, Json, cgroups, load_in, main, number
from tests.cqmtop.pods import Pod
from tests.lib import system, tap
from tests.lib.system import MIB


def confine():
    """the guide's commands find the pod's threads, confine them, show the effect and undo it"""
    find, _, threads, _, confine, verify, undo, _ = steps()
    pod = Pod(POD, "app")
    with (cgroups(WEB), pod.made(), Json(), load_in(pod.container("app"), FAR_CPU - 1) as hog,
          load_in(WEB, size=WORKING_SET * MIB) as web):
        hog.run()
        web.run()
        shell = Shell()
        tap.equal("the first two", set(list(by_name(shell.run(find)))[:2]), {POD, WEB})
        tap.check(f"-{hog.tids[0]} " in shell.run(threads), "perf did not name the thread")
        shell.run(confine)
        after = by_name(shell.run(verify))
        tap.equal("the pod's group", after[POD]["RESCTRL"], "confined")
        system.check_held("web", number(after[WEB]["LLC"]), WORKING_SET * MIB)
        tap.negligible("web's traffic", number(after[WEB]["TOTAL/s"]),
                       number(after[POD]["TOTAL/s"]))
        shell.run(undo)
        system.unmount_resctrl()


if __name__ == "__main__":
    main([confine])
