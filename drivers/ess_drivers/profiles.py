"""What differs between the spectrometers that can be triggered, beyond what seabreeze knows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Profile:
    name: str
    edge_mode: int  # the number of the trigger mode in which a rising edge starts one exposure
    flash_delay_us: int = 100  # from the edge until the exposure has surely begun
    edge_exposure_ms: float | None = None  # if that mode ignores the integration time
    pixels: int = 2048  # a frame may be padded beyond these
    full_scale: int | None = None  # if seabreeze's figure is wrong
    interleaved: bool = False  # sent as 64 low bytes, then their 64 high bytes, and so on
    count_mask: int = 0xFFFF  # of an interleaved frame; the other bits float
    lead_bytes: int = 0  # the start of a frame that comes on an endpoint of its own
    wavelength_slots: tuple[int, ...] = (1,)  # EEPROM slots where the coefficients may start


# By seabreeze's name for the model.
PROFILES = {
    "ADC1000-USB": Profile(
        "S2000",
        edge_mode=3,
        edge_exposure_ms=2.1,
        full_scale=4095,
        interleaved=True,
        wavelength_slots=(1, 2),
    ),
    "USB2000": Profile(
        "USB2000", edge_mode=3, edge_exposure_ms=50, interleaved=True, count_mask=0x0FFF
    ),
    "USB2000PLUS": Profile("USB2000+", edge_mode=3),
    "FLAMES": Profile("Flame-S", edge_mode=4),
    "USB4000": Profile("USB4000", edge_mode=3, pixels=3648, lead_bytes=2048),
}
