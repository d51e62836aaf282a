"""The console's server in a thread of the test, and a real Chromium to look at it."""

import asyncio
import os
import shutil
import threading
from concurrent.futures import Future
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect, sync_playwright

from ess_daemon.client import Client
from ess_daemon.console.server import Console, Patience, listen
from support.cart import PATIENCE_S, until

TOKEN = "t" * 43
# A loaded machine must not look like a lost daemon. Tests of the limits choose their own.
PATIENT = Patience(silence_ms=60_000, late_ms=60_000, hold_ms=120_000)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextmanager
def chromium():
    path = shutil.which("chromium")
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on the PATH")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        # Chromium will not start its sandbox as root.
        browser = playwright.chromium.launch(
            executable_path=path, args=OFFLINE, chromium_sandbox=os.geteuid() != 0
        )
        yield browser
        browser.close()


@contextmanager
def serving(client, patience=PATIENT, port=0):
    """Yields the Console, with its event loop as `loop` and its port as `port`."""
    started = Future()

    async def main():
        task = asyncio.current_task()
        console.loop = asyncio.get_running_loop()
        with suppress(asyncio.CancelledError):
            await console.serve(lambda _: started.set_result(task))

    with listen(port) as listener:
        own = Client(client.publish, client.control, timeout_s=10)
        console = Console(own, listener, TOKEN, patience)
        console.port = listener.getsockname()[1]
        thread = threading.Thread(target=lambda: asyncio.run(main()), name="console")
        thread.start()
        task = started.result(PATIENCE_S)
        try:
            yield console
        finally:
            console.loop.call_soon_threadsafe(task.cancel)
            thread.join()


def shows(page, face):
    expect(page.locator("body")).to_have_attribute("data-face", face)


def choose(page, scene):
    button = page.locator(f'#scenes [value="{scene}"]')
    button.click()
    expect(button).to_have_attribute("aria-pressed", "true")


def press_on(page, scene, face):
    choose(page, scene)
    page.keyboard.press("Space")
    shows(page, face)


@contextmanager
def frozen(page):
    """The page's script stops, while its connection stays open."""
    devtools = page.context.new_cdp_session(page)
    paused = []
    devtools.on("Debugger.paused", lambda event: paused.append(event))
    devtools.send("Debugger.enable")
    devtools.send("Debugger.pause")
    until(lambda: page.wait_for_timeout(10) or paused)
    try:
        yield
    finally:
        devtools.detach()
