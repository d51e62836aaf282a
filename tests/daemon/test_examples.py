import os
import select
import subprocess
import sys
from pathlib import Path

import pytest

from support.cart import until

EXAMPLES = Path(__file__).parents[2] / "examples"


def first_line(cart, *command):
    cart.prepare()
    with subprocess.Popen([*command, cart.client.publish], stdout=subprocess.PIPE) as process:
        try:
            until(
                lambda: (
                    cart.measure("clear_neoplastic")
                    and select.select([process.stdout], [], [], 0.1)[0]
                )
            )
            return process.stdout.readline().decode()
        finally:
            process.kill()


def test_the_python_subscriber(cart):
    assert " neoplastic " in first_line(cart, sys.executable, EXAMPLES / "subscriber.py")


def test_the_c_subscriber(cart, tmp_path):
    if not Path("/usr/include/zmq.h").exists() and not os.environ.get("CI"):
        pytest.skip("libzmq3-dev is not installed")
    program = tmp_path / "subscriber"
    subprocess.run(["cc", EXAMPLES / "subscriber.c", "-lzmq", "-o", program], check=True)
    assert '"verdict":"neoplastic"' in first_line(cart, program)


def test_ess_watch(cart, monkeypatch):
    monkeypatch.setenv("ESS_CONTROL", cart.client.control)
    command = [sys.executable, "-m", "ess_daemon", "watch", "--publish"]
    assert "NEOPLASTIC" in first_line(cart, *command)
