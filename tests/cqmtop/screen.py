# SPDX-License-Identifier: GPL-2.0
"""The screen, in tmux."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory

from tests.cqmtop.common import (FAR_CPU, STREAM, Json, bounds, cgroups, load_in, main, monitors,
                                 number, on_module, output, series, table, unpacked)
from tests.cqmtop.tmux import Screen
from tests.lib import system, tap, workload
from tests.lib.program import Program
from tests.lib.system import MIB


def moved(page, row, heading="TOTAL/s"):
    return number(row[heading]) * page.interval


@contextmanager
def node():
    """A hog two levels down, whose memory is remote, and a modest neighbour."""
    with (cgroups("a.slice", "a.slice/hog.service", "web.service", "idle"),
          load_in("a.slice/hog.service", node=0) as hog, load_in("web.service") as web):
        yield hog, web


def first_page():
    """at 80x24 it has the culprit first, with its figures, and a bar of who fills each L3"""
    size, far = system.l3_size(), system.l3_of(FAR_CPU)
    with node() as (hog, web), Screen() as screen:
        web.stream(size // 4)
        page = screen.refresh()
        tap.near("untracked", number(re.findall(r"untracked +(\S+)", page.text)[far]), size * 3 / 4)

        hog.stream(STREAM)
        web.stream(size // 4)
        page = screen.measure()
        tap.note(page.text.strip())
        first, second = page.rows[0], page.row("WORKLOAD", "web.service")
        tap.equal("the first row", (first["WORKLOAD"], first["COMMAND"]),
                  ("hog.service", "cqm_load"))
        tap.check(page.footer.startswith("/a.slice/hog.service "), page.footer)
        tap.near("total", moved(page, first), STREAM)
        tap.near("remote", moved(page, first, "REMOTE/s"), STREAM)
        tap.negligible("the neighbour's remote", moved(page, second, "REMOTE/s"), size / 4)
        tap.near("occupancy", number(first["LLC"]), size * 3 / 4)
        tap.near("share of its L3", number(first["LLC%"]), 100 * 3 / 4)
        tap.equal("that L3", first["L3"], str(far))
        tap.equal("history", first["HISTORY"], "█")
        for row, share in (first, 3 / 4), (second, 1 / 4):
            drawn = page.bar(far).count(row["letter"])
            tap.check(abs(drawn - share * len(page.bar(far))) <= 1, f"{drawn} letters for {row}")


def keys():
    """keys give the tree, all cgroups, an order, a filter, one L3 and help; cgroups come and go"""
    with node() as (hog, web), Screen() as screen:
        hog.stream(STREAM)
        web.stream(system.l3_size())
        screen.measure()
        page = screen.press("t", until="descendants")
        tap.equal("the tree", page.column("CGROUP"),
                  ["/", "├─a.slice", "│ └─hog.service", "├─web.service", "└─idle"])
        tap.near("a parent", moved(page, page.rows[1]), STREAM)
        page = screen.press("c", "<", "<", until="LLC▾")
        tap.equal("by occupancy", page.rows[0]["CGROUP"], "web.service")
        page = screen.press(*">" * 6, "r", until="CGROUP▾")
        tap.equal("by name, reversed", page.column("CGROUP"),
                  ["web.service", "hog.service", "a.slice", "/idle", "/"])
        page = screen.press("/", "s", "e", "x", "BSpace", "r", "Enter", until="with ser,")
        tap.equal("filtered", page.column("CGROUP"), ["web.service", "hog.service"])
        screen.send("l")
        page = screen.wait_for("one L3", lambda page: "L3 1" not in page.text)
        tap.equal("in L3 0", page.column("TOTAL/s"), ["0", "0"])
        screen.press("Down", until="/a.slice/hog.service")
        with cgroups("zz.service"):
            page = screen.refresh()
            tap.equal("a new row", page.rows[0]["CGROUP"], "zz.service")
            tap.check(page.footer.startswith("/a.slice/hog"), "the selection moved")
        tap.equal("rows", len(screen.refresh().rows), 2)
        tap.check("quit" in screen.press("?", until="Keys").text, "the help lacks q")
        screen.press("x", "Escape", until="5 cgroups")
        screen.press("c", until="4 workloads")


def cpu_time():
    """among many cgroups, a row that comes into view gets its CPU use, and can be sorted by it"""
    # Only a subtree is watched, as the test, in the root, uses about as much CPU as the spinner.
    with (cgroups("a", *(f"a/{i:03}" for i in range(150)), "a/spin") as path,
          Screen("--sort", "name", "a") as screen,
          Program("sh", "-c", "while :; do :; done") as spinner):
        system.write(f"{path}/cgroup.procs", spinner.process.pid)
        screen.refresh()
        screen.press("End", until="/a/spin")
        # Interrupts may have filled it enough to be a victim, whose time is read wherever it is.
        first = screen.refresh().row("WORKLOAD", "/a/spin")["CPU%"]
        tap.check(first == "wait" or number(first) > 10, f"from afar: {first}")
        tap.check(number(screen.refresh().row("WORKLOAD", "/a/spin")["CPU%"]) > 10, "no CPU use")
        screen.press("Home", until="/a/000")
        screen.refresh()
        screen.press("<", until="CPU%▾")
        screen.refresh()
        tap.equal("the first row", screen.refresh().rows[0]["WORKLOAD"], "/a/spin")


def stepping_in():
    """Enter shows the processes and then the threads, each with its own figures"""
    # Beside the module, resctrl has no monitor groups.
    folder, shown = ("db", "db") if on_module() else ("mon_groups/db", "/db")
    with (cgroups("a"), load_in("a") as quiet, load_in("a", FAR_CPU, FAR_CPU - 1) as hog,
          system.resctrl(), system.resctrl_group(folder) as group, Screen() as screen):
        hog.join_resctrl(group)
        hog.stream(STREAM)
        screen.refresh()
        before = monitors()
        page = screen.enter("process")
        # It filled the L3 before its events were opened, so a bare 0 would be wrong.
        least, most = bounds(page.row("PID", hog.pid)["LLC"])
        tap.check(least < MIB and most >= 0.95 * system.l3_size(), page.text)

        quiet.stream(STREAM // 2)
        total = hog.stream(STREAM)
        page = screen.measure()
        tap.note(page.text.strip())
        tap.equal("rows", page.column("PID"), ["/a", str(hog.pid), str(quiet.pid)])
        tap.equal("resctrl groups", page.column("RESCTRL")[1:], [shown, "-"])
        tap.near("the hog", moved(page, page.rows[1]), total)
        tap.near("the other", moved(page, page.rows[2]), STREAM // 2)
        tap.near("the hog's lines", number(page.rows[1]["LLC"]), system.l3_size())

        screen.enter("thread")
        hog.stream(STREAM)
        page = screen.measure()
        tap.equal("threads", sorted(page.column("TID")[1:]), sorted(map(str, hog.tids)))
        for row in page.rows[1:]:
            tap.near("a thread", moved(page, row), STREAM)
        screen.press("Left", "Left", until="workloads")
        tap.wait_for("the tasks' monitors to go", lambda: monitors() == before)


def changing_process():
    """a process is followed through a set-user-ID exec, and into threads that it starts later"""
    with cgroups("a") as path, TemporaryDirectory() as folder:
        program = shutil.copy(workload.PROGRAM, folder)
        os.chown(program, 65534, 65534)
        os.chmod(program, 0o4755)
        for program in workload.PROGRAM, program:
            with subprocess.Popen(["sh", "-c", f"read go; exec {program} -i -t 2 -c {FAR_CPU}"],
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as load:
                def tell(line):
                    print(line, file=load.stdin, flush=True)
                    load.stdout.readline()

                system.write(f"{path}/cgroup.procs", load.pid)
                with Screen("a") as screen:
                    screen.enter("process")
                    tell("go")
                    # The kernel takes the events off at such an exec, and cqmtop opens new ones.
                    tell(f"stream {STREAM}")
                    field = screen.refresh().row("PID", load.pid)["TOTAL/s"]
                    tap.check(field == "wait" or number(field) > MIB, f"across the exec: {field}")
                    # Opening them takes time, so their first interval is not the title's.
                    screen.refresh()
                    screen.refresh()
                    tell(f"stream {STREAM}")
                    page = screen.measure()
                    tap.near(program, moved(page, page.row("PID", load.pid)), 2 * STREAM)


def cpu_ticks(pid):
    fields = system.read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


def few_fds():
    """short of fds it still measures the busiest process, and says why not the others"""
    with ExitStack() as stack:
        path = stack.enter_context(cgroups("a"))
        sleepers = [stack.enter_context(Program("sleep", "inf")).process.pid for _ in range(15)]
        for pid in sleepers:
            system.write(f"{path}/cgroup.procs", pid)
        hog = stack.enter_context(load_in("a"))
        # On a busy host, starting a program can take more CPU time than a short stream.
        while cpu_ticks(hog.pid) <= 2 * max(map(cpu_ticks, sleepers)):
            hog.stream(STREAM)
        screen = stack.enter_context(Screen("a", script="ulimit -n 56; {cqmtop}"))
        screen.enter("process")
        hog.stream(STREAM)
        page = screen.measure()
        tap.near("the hog", moved(page, page.row("PID", hog.pid)), STREAM)
        tap.equal("the last row", page.rows[-1]["TOTAL/s"], "no-fds")
        screen.press("End", until="raise ulimit -n")


def terminals():
    """it survives any size, and does without colour and UTF-8"""
    colour = re.compile(r"\033\[3[0-7]m")
    with node() as (hog, _):
        with Screen() as screen:
            hog.stream(STREAM)
            screen.refresh()
            tap.check(colour.search(screen.text("-e")), "no colour where there is some")
            for width, height in (1, 1), (20, 3), (45, 8), (200, 60):
                screen.tmux("resize-window", "-x", width, "-y", height)
                screen.wait_for(f"{width}x{height}", lambda page: len(page.lines) == height)
            page = screen.wait_for("the new size", lambda page: len(page.footer) == 200)
            tap.equal("the first row", page.rows[0]["WORKLOAD"], "hog.service")
        for setting in {"TERM": "vt100"}, {"NO_COLOR": "1"}:
            with Screen("--tree", LC_ALL="C", **setting) as screen:
                hog.stream(STREAM)
                page = screen.refresh()
                tap.check(page.text.isascii() and "| `-hog.service" in page.text, page.text)
                tap.check(not colour.search(screen.text("-e")), f"colour with {setting}")


def restored():
    """the terminal is as it was after q, Ctrl-C, a signal, a crash and a fatal error"""
    script = ('trap : INT; before=$(stty -g); {cqmtop}; status=$?; '
              '[ "$before" = "$(stty -g)" ] && echo "same, $status." || echo changed.')

    def remove(screen):
        os.rmdir(f"{system.CGROUP}/a")
        screen.send("Space")

    os.mkdir(f"{system.CGROUP}/a")
    for end, said in ((lambda screen: screen.send("q"), "same, 0."),
                      (lambda screen: screen.send("C-c"), "same, 0."),
                      (lambda screen: os.kill(screen.pid, signal.SIGTERM), "same, 0."),
                      (lambda screen: os.kill(screen.pid, signal.SIGSEGV), "same, 139."),
                      (remove, "was removed; watch its parent to outlast it\nsame, 1.")):
        with Screen("a", script=script) as screen:
            modes = "#{alternate_on} #{cursor_flag}"
            tap.equal("its own screen, and the cursor", screen.state(modes), "1 0")
            end(screen)
            tap.wait_for("the shell", lambda: re.search(r"same, \d+\.|changed\.", screen.text()))
            tap.check(said in screen.text(), f"expected '{said}'")
            tap.equal("afterwards", screen.state(modes), "0 1")


def odd_names():
    """quotes, backslashes, escape codes and broken UTF-8 stay text in every output"""
    # The bytes, then what the terminal, JSON and a label make of them
    cases = [(b'q"\\x', 'q"\\x', 'q"\\x', r'q\"\\x'),
             (b"e\033[2J\a", r"e\x1b[2J\x07", "e\033[2J\a", "e\ufffd1b[2J\ufffd07"),
             (b"c\xc2\x9b", r"c\xc2\x9b", "c\x9b", "c\ufffdc2\ufffd9b"),
             (b"b\xff", r"b\xff", "b\ufffdff", "b\ufffdff"),
             (b"b\\xff", r"b\xff", r"b\xff", r"b\\xff"),
             (b"s\xed\xa0\x80", r"s\xed\xa0\x80", *["s\ufffded\ufffda0\ufffd80"] * 2),
             ("b\ufffdff".encode(), "b\ufffdff", *["b\ufffdef\ufffdbf\ufffdbdff"] * 2),
             ("né %s".encode(), *["né %s"] * 3)]
    names, shown, in_json, labels = zip(*cases)
    utf8 = {**os.environ, "LC_ALL": "C.UTF-8"}

    with (cgroups("odd", *(f"odd/{os.fsdecode(name)}" for name in names)),
          TemporaryDirectory() as folder,
          Program(shutil.copy("/bin/sleep", f"{folder}/) \033]0;x\a\n\udcff"), "inf") as sleeper):
        system.write(f"{system.CGROUP}/odd/cgroup.procs", sleeper.process.pid)
        command = r") \x1b]0;x\x07\x0a\xff"

        # A cgroup has series once something has run in it.
        with load_in("odd") as load, Json("--prometheus", f"{folder}/c.prom", "odd") as top:
            for name in names:
                load.join_cgroup(f"{system.CGROUP}/odd/{os.fsdecode(name)}")
                load.stream(MIB)
            found = top.fresh()
        tap.equal("JSON", list(found)[1:], [f"/odd/{name}" for name in in_json])
        with open(f"{folder}/c.prom", encoding="utf-8") as file:
            exported = series(file.read())
            file.seek(0)
            subprocess.run([unpacked("prometheus", "promtool"), "check", "metrics"],
                           input=file.read().encode(), check=True)
        for label in labels:
            tap.check(any(f'{{id="/odd/{label}",' in name for name in exported), label)

        rows = table("--tree", "odd", env=utf8)
        tap.equal("the table", [row["CGROUP"] for row in rows[1:]],
                  [f"/odd/{name}" for name in shown])
        tap.equal("its command", rows[0]["COMMAND"], command.replace(" ", "_"))
        tap.check(output("odd", env={**utf8, "LC_ALL": "C"}).isascii(), "UTF-8 in the C locale")

        with Screen("--tree", "odd", size=(120, 24)) as screen:
            page = screen.wait_for_figures()
            tap.equal("the screen", [name[2:] for name in page.column("CGROUP")[1:]], list(shown))
            tap.equal("a process", screen.enter("process").rows[1]["COMMAND"], command)


if __name__ == "__main__":
    main([first_page, keys, cpu_time, stepping_in, changing_process, few_fds, terminals,
          restored, odd_names])
