# SPDX-License-Identifier: GPL-2.0
"""The benchmark's goals, and the table that holds the figures against them."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass

Figures = dict[str, float]
COMPARISONS = {"<=": operator.le, "<": operator.lt, ">=": operator.ge, "=": operator.eq}


@dataclass
class Row:
    """A figure, ours beside a peer's. A goal such as "<= 2" applies to the result."""

    work: str
    ours: float
    peer: float | None = None
    must: str = ""
    aim: str = ""
    # How the result follows from the two: "ours/peer", "peer/ours" or "ours-peer"
    relation: str = "ours/peer"

    @property
    def result(self) -> float:
        if self.peer is None:
            return self.ours
        if self.relation == "ours-peer":
            return self.ours - self.peer
        return self.ours / self.peer if self.relation == "ours/peer" else self.peer / self.ours

    def holds(self, goal: str) -> bool:
        if not goal:
            return True
        comparison, limit = goal.split()
        return bool(COMPARISONS[comparison](round(self.result, 2), float(limit)))

    def cells(self) -> list[str]:
        compared = ["", ""]
        if self.peer is not None:
            form = "{:+.1f}" if self.relation == "ours-peer" else "{:.2f}x"
            compared = [number(self.peer), form.format(self.result)]
        return [self.work, number(self.ours), *compared,
                *(goal and f"{goal} {'yes' if self.holds(goal) else 'NO':>3}"
                  for goal in (self.must, self.aim))]


def number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def switch_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    def added(figures: Figures, place: str, state: str) -> float:
        return figures[f"switch.{place}.{state}"] - figures[f"switch.{place}.plain"]

    yield "A switch, instructions"
    for work, state in ("no event open", "plain"), ("after the last close", "after"):
        yield Row(f"{work}, beside stock", ours[f"switch.tasks.{state}"],
                  stock["switch.tasks.plain"], "<= 2", "<= 0", "ours-peer")
    yield "A switch, added instructions, 3 events a target"
    cgroups = added(ours, "cgroups", "cqm")
    yield Row("2 cgroups, beside 2 resctrl groups", cgroups, added(stock, "tasks", "resctrl"),
              "<= 1.25", "<= 1")
    yield Row("2 cgroups, beside dummy events", cgroups, added(stock, "cgroups", "dummy"))
    for work, place in ("2 of 200", "nested"), ("all of 200", "nested_all"):
        yield Row(f"{work} cgroups, 8 deep, beside 2", added(ours, place, "cqm"), cgroups,
                  "<= 1.1", "<= 1")
    tasks = added(ours, "tasks", "cqm")
    yield Row("2 tasks", tasks, must="<= 150")
    yield Row("2 tasks, and another PMU watches a third", added(ours, "tasks", "hooked"),
              must="<= 150")
    yield Row("2 tasks, beside 2 resctrl groups", tasks, added(stock, "tasks", "resctrl"),
              aim="<= 2")
    yield Row("2 tasks, beside dummy events", tasks, added(stock, "tasks", "dummy"))
    yield Row("dummy events alone, beside stock", added(ours, "tasks", "dummy"),
              added(stock, "tasks", "dummy"), "<= 10", "<= 0", "ours-peer")
    yield "A switch beside pinned events and mixed groups, with 3000 cgroups watched and none"
    for work, state in ("those events opened first", "first"), ("opened last", "last"):
        yield Row(work, ours[f"switch.scheduled.{state}"], ours["switch.scheduled.alone"], "<= 1.2")
    yield "A switch, MSR accesses"
    changing = "cgroups.cqm", "nested.cqm", "nested_all.cqm", "tasks.cqm"
    steady = "tasks.plain", "one_cgroup.cqm", "tasks.merged"
    for work, names, counter, must in (
            ("writes if the RMID changes", changing, "pqr_writes", "= 1"),
            ("writes if it does not", steady, "pqr_writes", "= 0"),
            ("any other", changing + steady, "other_msrs", "= 0")):
        yield Row(work, max(ours[f"switch.{name}.{counter}"] for name in names), must=must)


def module_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    yield "The module on Debian's kernel: a switch between 2 cgroups, beside one without it"
    for work, state, must, aim in (("nothing watched", "plain", "<= 0", ""),
                                   ("under cqmtop", "cqm", "<= 150", "<= 60"),
                                   ("after cqmtop has quit", "after", "<= 0", "")):
        yield Row(f"{work}, instructions", ours[f"module.switch.top.{state}"],
                  stock["debian.switch.top.plain"], must, aim, "ours-peer")
    # They also show that each cgroup had an RMID of its own.
    yield Row("under cqmtop, writes of the RMID", ours["module.switch.top.cqm.pqr_writes"],
              must="= 1")
    yield Row("under cqmtop, other MSR accesses", ours["module.switch.top.cqm.other_msrs"],
              must="= 0")


def wakeup_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    def added(run: str) -> float:
        return ours[f"{run}wakeup.cqm.in_kernel"] - ours[f"{run}wakeup.plain.in_kernel"]

    yield "A wake-up among 200 cgroups on 64 RMIDs, instructions, workers included"
    yield Row("added, on milan", added(""), must="<= 2000", aim="<= 800")
    many, few = (f"{ours[f'{run}.wakeup.cpus']:.0f}" for run in ("cpus128", "cpus4"))
    yield Row(f"added, {many} CPUs beside {few}", added("cpus128."), added("cpus4."), "<= 1.1")
    yield Row(f"interrupts off, {many} CPUs beside {few}", ours["cpus128.wakeup.cqm.masked"],
              ours["cpus4.wakeup.cqm.masked"], "<= 1.1")


def read_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    yield "A read of one L3, instructions, and times fewer than resctrl's pread"
    for target in "cgroup", "task", "task_group":
        for value, must, aim in (("occupancy", ">= 6", ">= 7"), ("bandwidth", ">= 6", ">= 7"),
                                 ("group", ">= 10", ">= 14")):
            if (target, value) != ("task", "group"):
                what = "3 values by a group read" if value == "group" else value
                yield Row(f"{target.replace('_', ' ')}, {what}", ours[f"read.{target}.{value}"],
                          stock[f"read.resctrl.{value}"], must, aim, "peer/ours")
    yield "A read, IPIs"
    others = f"<= {ours['remote.l3s'] - 1:.0f}"
    for work, name, must in (("another CPU of this L3", "same_l3", "= 0"),
                             ("a task that runs in this L3", "task_same_l3", "= 0"),
                             ("an fd that reports 0", "silent_fd", "= 0"),
                             ("another L3", "other_l3", "<= 1"),
                             ("another L3, group of 3", "other_l3_group", "<= 1"),
                             ("a cgroup, an fd per CPU", "every_cpu", others),
                             ("a task that ran in every L3", "task_every_l3", others)):
        yield Row(work, ours[f"remote.{name}.ipis"], must=must)


def size_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    yield "Cgroups watched at once, with estimates of bandwidth within 5%"
    exact = ours["capacity.exact.0"], ours["capacity.exact.1"]
    yield Row("in one L3, beside those watched", min(exact), ours["capacity.watched"], ">= 0",
              relation="ours-peer")
    yield Row("on two sockets, beside resctrl", sum(exact), ours["capacity.resctrl"], ">= 8")
    yield "Ten times as many, instructions or bytes, beside a tenth"
    for subject, what in (("monitors", "idle cgroups"), ("cgroups", "cgroups"),
                          ("tasks", "tasks"), ("threads", "merged threads")):
        for step in "open", "read", "close", "memory":
            yield Row(f"{ours[f'scale.{subject}.large.count']:.0f} {what}, {step}",
                      ours[f"scale.{subject}.large.{step}"], ours[f"scale.{subject}.small.{step}"],
                      "<= 10" if step == "memory" else "<= 12")
    yield "Memory, bytes"
    l3s = ours["memory.l3s"]
    yield Row("per monitor and L3", (ours["memory.watch.cqm"] - ours["memory.watch.dummy"]) / l3s,
              must="< 1024")
    yield Row("per RMID and L3",
              (ours["memory.heap"] - stock["memory.heap"]) / ours["memory.rmids"] / l3s,
              must="< 256")


def quiet_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    yield "Ten seconds with nothing watched"
    yield Row("instructions in the driver", ours["idle.in_driver"], must="= 0")
    yield Row("counter reads", ours["idle.reads"], must="= 0")
    yield "Longest time with interrupts off, instructions"
    cells = f"{ours['full.cells']:.0f} cells"
    for work, prefix in (("a switch", "switch."), ("a read", "read."),
                         ("wake-ups in a crowd", "wakeup."),
                         (f"filling {cells}", "full.fill"), (f"reading {cells}", "full.read"),
                         (f"workers over {cells}", "full.workers"),
                         (f"closing {cells}", "full.close"), ("the scaling runs", "scale."),
                         ("at the limits", "limits."), ("at the limits, on turin", "turin.")):
        yield Row(work, max(value for name, value in ours.items()
                            if name.startswith(prefix) and name.endswith(".masked")),
                  must="<= 20000", aim="<= 10000")
    yield Row("most counter reads in such a time",
              max(value for name, value in ours.items() if name.endswith(".masked_reads")),
              must="<= 16")


def top_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    outputs = "screen", "table", "json", "prometheus"
    count = ours["top.busy.count"]
    yield f"cqmtop, a refresh of {count:.0f} busy cgroups, beside reading as many resctrl groups"
    for output in outputs:
        yield Row(output, ours[f"top.busy.{output}"], count * stock["read.resctrl.group"],
                  "<= 1", "<= .33")
    yield "cqmtop, a refresh of 4000 cgroups, instructions or bytes, beside 400"
    for output in outputs:
        for work, part in ("time", ""), ("memory", ".memory"):
            yield Row(f"{output}, {work}", ours[f"top.large.{output}{part}"],
                      ours[f"top.small.{output}{part}"], "<= 12")
        # It has to work there. It then opens at each refresh the files that it cannot keep open.
        yield Row(f"{output}, time, ulimit -n 1024", ours[f"top.large_1024.{output}"],
                  ours[f"top.small_1024.{output}"], aim="<= 12")


def perf_stat_rows(ours: Figures, stock: Figures) -> Iterator[Row | str]:
    yield "perf stat --for-each-cgroup, 3 events, instructions for each print"
    large = ours["perf_stat.large.patched"]
    yield Row("3000 cgroups, beside 300", large, ours["perf_stat.small.patched"], "<= 12")
    for size, count in ("small", 300), ("large", 3000):
        yield Row(f"{count} cgroups, beside Debian's perf", ours[f"perf_stat.{size}.patched"],
                  ours[f"perf_stat.{size}.debian"], "<= 1")


def all_rows(ours: Figures, stock: Figures) -> list[Row | str]:
    """The table's rows, with a string before each part as its heading."""
    parts = (switch_rows, module_rows, wakeup_rows, read_rows, size_rows, quiet_rows, top_rows,
             perf_stat_rows)
    return [row for part in parts for row in part(ours, stock)]


def render(rows: list[Row | str]) -> str:
    form = "  {:<38}{:>11}{:>10}{:>8}{:>13}{:>11}"
    lines = [form.format("", "Ours", "Peer", "Result", "Must", "Aim")]
    lines += [row if isinstance(row, str) else form.format(*row.cells()).rstrip() for row in rows]
    return "\n".join(lines)
