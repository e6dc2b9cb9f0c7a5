# SPDX-License-Identifier: GPL-2.0
"""Run suspend_test under scripts/vm with these options, and wake the guest each time.

An alarm that the guest sets for itself could ring before a slow guest is asleep.
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading

RUN = 'cp "$BUILD/driver/suspend_test" /run && exec /run/suspend_test'


def wake(server):
    """Answer each SUSPEND event on QEMU's monitor."""
    with server.accept()[0] as monitor:
        monitor.sendall(b'{"execute": "qmp_capabilities"}\n')
        for line in monitor.makefile():
            if json.loads(line).get("event") == "SUSPEND":
                monitor.sendall(b'{"execute": "system_wakeup"}\n')


def main():
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as server:
        path = f"{folder}/qmp"
        server.bind(path)
        server.listen()
        threading.Thread(target=wake, args=(server,), daemon=True).start()
        address = "unix:" + path.replace(",", ",,")
        return subprocess.call(["scripts/vm", "--qemu-arg=-qmp", f"--qemu-arg={address}",
                                *sys.argv[1:], "--", "sh", "-c", RUN])


if __name__ == "__main__":
    sys.exit(main())
