# SPDX-License-Identifier: GPL-2.0
"""Read what profiler.c writes, and name its addresses."""

import bisect
import subprocess
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

USER_SPACE = "(user space)"


def functions_of(objects: list[Path]) -> set[str]:
    listing = subprocess.run(["objdump", "-t", *objects], check=True, text=True,
                             stdout=subprocess.PIPE).stdout
    return {line.split()[-1] for line in listing.splitlines() if " F .text\t" in line}


class Symbols:
    """A kernel's functions, and the range of addresses that the driver's fill."""

    def __init__(self, listing: Path, driver_objects: list[Path] | None = None) -> None:
        """listing is a System.map, or for the module, which has no objects, /proc/kallsyms."""
        rows = sorted((int(address, 16), name, module) for address, kind, name, *module
                      in map(str.split, listing.read_text().splitlines()) if kind in "tTW")
        self.table = [(address, name) for address, name, _ in rows]
        if driver_objects:
            # The objects are linked side by side. A static name may also occur elsewhere.
            ours, uses = functions_of(driver_objects), Counter(name for _, name in self.table)
            places = [index for index, (_, name) in enumerate(self.table)
                      if name in ours and uses[name] == 1]
        else:
            places = [index for index, row in enumerate(rows) if row[2] == ["[intel_cqm]"]]
        starts = [address for address, _ in self.table] + [2**64]
        self.driver = range(starts[places[0]], starts[places[-1] + 1])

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
