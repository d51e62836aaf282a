"""`ess demo`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from ess_daemon.client import Client

app = typer.Typer()

# What happens, the scene under the probe, and the fault on the bench.
STORY = (
    ("The probe is on Spectralon", "spectralon", None),
    ("An adenoma", "clear_neoplastic", None),
    ("A hyperplastic polyp, with blood on it", "blood", None),
    ("Rinsed, but the probe slips", "motion", None),
    ("Held still", "clear_non-neoplastic", None),
    ("A third polyp, and the lamp misfires", "borderline", "misfire"),
    ("It is a hard one", "borderline", None),
    ("A second spot", "borderline", None),
    ("A third spot", "borderline", None),
)


@app.command()
def demo() -> None:
    """Run a whole procedure on the simulated bench."""
    from ess_daemon.cli.launch import simulated_daemon

    with (
        tempfile.TemporaryDirectory(prefix="ess-demo-") as folder,
        simulated_daemon(Path(folder)) as (client, _),
    ):
        _tell_story(client)


def _tell_story(client: "Client") -> None:
    import time
    from statistics import median

    from ess_daemon.cli.lines import line_for
    from ess_daemon.messages import Answer

    print("A simulated procedure: simulated tissue, instrument and model. Research use only.\n")
    delays_ms = []
    with client.subscribe(silence_s=20) as messages:
        client.start_procedure("DEMO-001")
        for caption, scene, fault in STORY:
            print(f"{caption}. Pedal.", flush=True)
            client.request("sim", scene=scene, fault=fault, pedal=True)
            message = next(each for each in messages if line_for(each))
            if isinstance(message, Answer) and message.timing.last_frame_ns:
                delays_ms.append((time.monotonic_ns() - message.timing.last_frame_ns) / 1e6)
            print(f"    {line_for(message)}")
        client.end_procedure()
    print(f"\nFrom the last frame to this subscriber: {median(delays_ms):.1f} ms (median).")
