# SPDX-License-Identifier: GPL-2.0
"""cqmtop's screen, seen and worked through tmux."""

import os
import re
import shlex
import subprocess
import time
from tempfile import TemporaryDirectory

from tests.lib import system, tap

# No refresh comes unless the test asks for one, or a page is new.
ON_REQUEST = "-d", "3600"


class Screen:
    """A shell in tmux that runs `script`, by default cqmtop with `args`."""

    def __init__(self, *args, size=(80, 24), script="{cqmtop}", **environment):
        self.folder = TemporaryDirectory()
        settings = [f"{name}={value}" for name, value in environment.items()]
        command = shlex.join(["sh", "-c", f'echo $$ >{self.folder.name}/pid; exec "$@"', "sh",
                              "env", *settings, "cqmtop", *ON_REQUEST, *args])
        self.tmux("-f", os.devnull, "new-session", "-d", "-x", size[0], "-y", size[1],
                  "sh", "-c", script.format(cqmtop=command) + "; read line",
                  ";", "set", "status", "off", ";", "set", "-s", "escape-time", "0")

    def __enter__(self):
        self.wait_for_figures()
        return self

    def __exit__(self, kind, *exception):
        if kind:
            tap.note(self.text())
        self.tmux("kill-server")
        self.folder.cleanup()

    def tmux(self, *args):
        return subprocess.run(["tmux", "-S", f"{self.folder.name}/socket", *map(str, args)],
                              env={**os.environ, "LANG": "C.UTF-8", "SHELL": "/bin/sh"},
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, encoding="utf-8",
                              check=True, timeout=tap.DEADLINE_SECONDS).stdout

    @property
    def pid(self):
        return int(system.read(f"{self.folder.name}/pid"))

    def text(self, *options):
        return self.tmux("capture-pane", "-p", *options)

    def state(self, form):
        return self.tmux("display-message", "-p", form).strip()

    def wait_for(self, what, condition):
        """Return the screen once it satisfies `condition`, and has been drawn whole."""
        seen = [None]

        def holds():
            idle = system.read(f"/proc/{self.pid}/stat").split()[2] == "S"
            before, seen[0] = seen[0], self.text()
            return idle and before == seen[0] and condition(Page(seen[0]))

        tap.wait_for(what, holds)
        return Page(seen[0])

    def wait_for_figures(self):
        tap.wait_for("the screen", lambda: "counters" in self.text())
        return self.wait_for("figures", lambda page: page.interval)

    def send(self, *keys):
        self.tmux("send-keys", *keys)

    def press(self, *keys, until):
        """Press keys, and return the screen once it has the text `until`."""
        self.send(*keys)
        return self.wait_for(f"'{until}'", lambda page: until in page.text)

    def enter(self, noun):
        """Step into the selected row, and return the page with its first rates."""
        self.send("Enter")
        return self.wait_for(noun, lambda page: noun in page.title and "wait" not in page.text)

    def refresh(self):
        title = Page(self.text()).title
        # Two refreshes in one second can have the same title.
        tap.wait_for("the next second", lambda: time.strftime("%H:%M:%S") not in title)
        self.send("Space")
        return self.wait_for("a refresh", lambda page: page.title != title)

    def measure(self, seconds=1.5):
        """Refresh after an interval that dwarfs the time between reading one row and the next."""
        time.sleep(seconds)
        return self.refresh()


class Page:
    """One screenful, taken apart."""

    def __init__(self, text):
        self.text = text
        self.lines = text.splitlines()
        self.title, self.footer = self.lines[0], self.lines[-1]
        interval = re.search(r"([\d.]+) s ", self.title)
        self.interval = float(interval[1]) if interval else None

    def bar(self, l3):
        return re.search(rf"^L3 {l3} .*\[(.*)\]", self.text, re.MULTILINE)[1]

    @property
    def rows(self):
        """Each by its headings. Figures end where their heading does, and names start there."""
        start = next(i for i, line in enumerate(self.lines) if "TOTAL/s" in line)
        words = list(re.finditer(r"\S+", self.lines[start]))
        names = [word[0].rstrip("v^▾▴") for word in words]
        first_text = names.index("CPU%") + 1
        edges = [1, *(word.end() for word in words[:first_text]),
                 *(word.start() for word in words[first_text + 1:]), None]
        return [{"letter": line[0], **{name: line[left:right].strip()
                                       for name, left, right in zip(names, edges, edges[1:])}}
                for line in self.lines[start + 1:-1] if line]

    def column(self, heading):
        return [row[heading] for row in self.rows]

    def row(self, heading, value):
        found = [row for row in self.rows if row[heading] == str(value)]
        tap.check(len(found) == 1, f"no one row with {value} in:\n{self.text}")
        return found[0]
