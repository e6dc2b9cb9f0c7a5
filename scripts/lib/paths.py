# SPDX-License-Identifier: GPL-2.0
"""Where things are."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = (ROOT / "build").resolve()
# The first is the default.
VERSIONS = ("6.12", "7.3")
# Those of Debian's own kernels that the module is tested on
MODULE_VERSIONS = ("6.1", *VERSIONS)
# The flavours of kernel that get the driver as a module
MODULE_KERNELS = ("debian", "stock-debug")


def guest_kernel(version: str, flavour: str) -> list[str]:
    """The make targets for a guest's kernel: its image, then the module if it takes one."""
    if flavour != "debian" and version not in VERSIONS:
        raise ValueError(f"Linux {version} is only for --kernel debian")
    files = ["vmlinux" if flavour == "debian" else "bzImage"]
    if flavour in MODULE_KERNELS:
        files.append("intel_cqm.ko")
    return [f"build/linux-{version}/{flavour}/{name}" for name in files]
