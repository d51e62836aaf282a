"""A simulated daemon in a process of its own, for the demo, the tests and the benchmarks."""

import ctypes
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ess_daemon.client import Client, DaemonSilent

START_S = 60
_PR_SET_PDEATHSIG = 1


@contextmanager
def simulated_daemon(
    folder: Path, *options: object
) -> Iterator[tuple[Client, "subprocess.Popen[bytes]"]]:
    """Its state, sockets and log are in `folder`. Yields once it has tried its devices."""
    client = Client(f"ipc://{folder}/publish", f"ipc://{folder}/control", timeout_s=20)
    places = ["--state-dir", folder, "--publish", client.publish, "--control", client.control]
    command = [sys.executable, "-m", "ess_daemon", "run", "--simulate", *places, *options]
    log = folder / "daemon.log"
    prctl = ctypes.CDLL(None).prctl
    with (
        log.open("a") as errors,
        subprocess.Popen(
            list(map(str, command)),
            stderr=errors,
            # It must not outlive a parent that is killed.
            preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGTERM),
        ) as process,
    ):
        try:
            _await_start(Client(client.publish, client.control, timeout_s=0.3), process, log)
            yield client, process
        finally:
            process.terminate()


def _await_start(client: Client, process: "subprocess.Popen[bytes]", log: Path) -> None:
    deadline = time.monotonic() + START_S
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if client.status().state != "starting":
                return
            time.sleep(0.02)
        except DaemonSilent:
            continue
    raise DaemonSilent(f"the simulated daemon did not start: {log.read_text()}")
