# SPDX-License-Identifier: GPL-2.0
"""scripts/check-layers, on a driver of two files."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.lib import system, tap

SOURCES = {"top": "void low(void); void top(void) { low(); }", "low": "void low(void) { }"}


def check(drawing):
    with TemporaryDirectory() as tmp:
        Path(tmp, "cqm.h").write_text("".join(f" *   {row}\tits job\n" for row in drawing))
        for name, text in SOURCES.items():
            Path(tmp, f"{name}.c").write_text(text)
            system.run("cc", "-c", f"{tmp}/{name}.c", "-o", f"{tmp}/{name}.o")
        done = subprocess.run(["scripts/check-layers", tmp, tmp], text=True, capture_output=True)
    tap.equal("a failure goes with a message", bool(done.returncode), bool(done.stderr))
    return done.stderr


def downward():
    """a call downward passes"""
    tap.equal("complaints", check(["top.c", "low.c"]), "")


def not_downward():
    """a call upward or sideways fails"""
    for drawing in ["low.c", "top.c"], ["low.c, top.c"]:
        tap.check("top.c uses low of low.c" in check(drawing), f"{drawing} passed")


def not_drawn():
    """a file that the drawing lacks fails"""
    tap.check("low.c must" in check(["top.c"]), "it passed")


tap.main([downward, not_downward, not_drawn])
