# SPDX-License-Identifier: GPL-2.0
"""Read what profiler.c writes, and name its addresses."""

import bisect
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

USER_SPACE = "(user space)"


class Symbols:
    """A kernel's functions, and the range of addresses that the driver's fill."""

    def __init__(self, system_map: Path, driver_objects: list[Path]) -> None:
        rows = [line.split() for line in system_map.read_text().splitlines()]
        self.table = sorted((int(address, 16), name) for address, kind, name in rows
                            if kind in "tTW")
        listing = subprocess.run(["objdump", "-t", *driver_objects], check=True, text=True,
                                 stdout=subprocess.PIPE).stdout
        ours = {line.split()[-1] for line in listing.splitlines() if " F .text\t" in line}
        # The objects are linked side by side. A static name may also occur elsewhere.
        uses = Counter(name for _, name in self.table)
        places = [index for index, (_, name) in enumerate(self.table)
                  if name in ours and uses[name] == 1]
        self.driver = range(self.table[places[0]][0], self.table[places[-1] + 1][0])

    def name(self, address: int) -> str:
        index = bisect.bisect(self.table, address, key=lambda symbol: symbol[0])
        return self.table[index - 1][1] if index else USER_SPACE


@dataclass
class Section:
    operations: int
    functions: Counter[str] = field(default_factory=Counter)
    in_driver: int = 0
    # The longest stretch with interrupts off, and where it entered the driver
    masked: tuple[int, str] = (0, "")
    # The most MSR reads in one such stretch
    masked_reads: int = 0

    def in_kernel_each(self) -> float:
        """The kernel's instructions for one operation, on all CPUs and in all threads."""
        return (self.functions.total() - self.functions[USER_SPACE]) / self.operations

    def describe(self, name: str, lines: int = 25) -> str:
        text = (f"{name}: {self.functions.total() / self.operations:.1f} instructions each, "
                f"{self.in_driver / self.operations:.1f} of them in the driver; "
                f"interrupts off for at most {self.masked[0]} {self.masked[1]}\n")
        return text + "".join(f"{count / self.operations:14.1f}  {function}\n"
                              for function, count in self.functions.most_common(lines))


def read_sections(output: str, profile: str, symbols: Symbols) -> dict[str, Section]:
    """Pair the "# section" lines of cqm_bench's output with the profile's records."""
    headers = [line.split()[2:] for line in output.splitlines() if line.startswith("# section ")]
    sections = {}
    for (operations, name), records in zip(headers, profile.split("end\n")[:-1], strict=True):
        section = sections[name] = Section(int(operations))
        for kind, place, number in map(str.split, records.splitlines()):
            address, count = int(place, 16), int(number)
            if kind == "masked":
                section.masked = max(section.masked, (count, symbols.name(address)))
            elif kind == "reads":
                section.masked_reads = count
            else:
                section.functions[symbols.name(address)] += count
                section.in_driver += count if address in symbols.driver else 0
    return sections
