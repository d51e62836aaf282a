"""Put the simulated bench under a daemon."""

from collections.abc import Iterator
from contextlib import contextmanager

from ess_daemon.config import Config, Simulation
from ess_daemon.daemon import Daemon, open_daemon
from ess_daemon.deployment import Deployment
from ess_drivers.sim.bench import Bench
from ess_models.errors import InputError


@contextmanager
def open_simulated(config: Config, deployment: Deployment) -> Iterator[tuple[Daemon, Bench]]:
    simulation = config.simulation or Simulation()
    lamp = config.spectrometer.lamp
    try:
        bench = Bench(simulation.seed, simulation.spectrometer, simulation.real_time, lamp)
    except ValueError as error:
        raise InputError(f"simulation.spectrometer: {error}") from None
    with bench:
        # A real cart's file may be tried here: its settings hold, but not its devices.
        given = config.spectrometer.model_dump(exclude_unset=True, exclude={"serial"})
        devices = {
            "spectrometer": bench.spectrometer_settings.model_copy(update=given),
            "controller": bench.controller_settings,
        }
        settings = config.model_copy(update=devices)
        with open_daemon(settings, deployment, bench, bench.usb_backend) as daemon:
            yield daemon, bench
