# SPDX-License-Identifier: GPL-2.0
"""The table of breaks, and where the kernel that holds them is built."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from scripts.lib.paths import BUILD

WORK = BUILD / "mutants"
IMAGE = WORK / "tree/obj-patched/arch/x86/boot/bzImage"


@dataclass(frozen=True)
class Mutant:
    """One entry of mutants.toml. Booting with cqm_mutant=NUMBER switches it on."""

    number: int
    name: str
    file: str
    old: str
    new: str
    test: str
    vm: list[str] = field(default_factory=list)


def load() -> list[Mutant]:
    table = tomllib.loads(Path(__file__).with_name("mutants.toml").read_text())
    return [Mutant(number, name, **entry)
            for number, (name, entry) in enumerate(table.items(), start=1)]
