# SPDX-License-Identifier: GPL-2.0
"""The lines of tests/plans/*.plan: NAME | WHERE | EXPECTED SKIPS | COMMAND."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from .paths import VERSIONS


@dataclass
class Line:
    name: str
    in_guest: bool
    options: list[str]
    skips: list[str]
    command: str

    def option(self, name: str, default: str) -> str:
        """The value that scripts/vm takes for an option: the last one given."""
        found = re.findall(rf"{name}[ =](\S+)", " ".join(self.options))
        return str(found[-1]) if found else default

    @property
    def linux(self) -> str:
        return self.option("--linux", VERSIONS[0])

    @property
    def kernel(self) -> str:
        return self.option("--kernel", "patched")


def parse(text: str) -> Line:
    fields = [field.strip() for field in text.split("|", 3)]
    if len(fields) != 4 or not all(fields):
        raise ValueError("expected NAME | WHERE | EXPECTED SKIPS | COMMAND")
    name, where, skips, command = fields
    place, *options = shlex.split(where)
    if not re.fullmatch(r"[\w.+-]+", name):
        raise ValueError("a name is made of letters, digits and '_.+-'")
    if where != "host" and place != "vm":
        raise ValueError("WHERE is 'host', or 'vm' and options")
    return Line(name, place == "vm", options, [] if skips == "-" else shlex.split(skips), command)


def read(folder: Path) -> list[Line]:
    lines: dict[str, Line] = {}
    for path in sorted(folder.glob("*.plan")):
        for text in path.read_text().replace("\\\n", " ").splitlines():
            if not text.strip() or text.lstrip().startswith("#"):
                continue
            try:
                line = parse(text)
                if lines.setdefault(line.name, line) is not line:
                    raise ValueError("the name is taken")
            except ValueError as error:
                raise ValueError(f"{path}: {error}: {text}") from None
    return list(lines.values())
