"""The [spectrometer] section of the config. What is left unset comes from the device's profile."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

MOST_CLEARING_FRAMES = 4


class SpectrometerSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)

    serial: str | None = Field(None, min_length=1)
    # The controller cannot time a slower flash train than one in 65 ms.
    integration_ms: float = Field(10, ge=1, le=60)
    lamp: Literal["xenon", "continuous"] = "xenon"
    trigger_wire: bool = True
    trigger_mode: int | None = Field(None, ge=1, le=255)
    flash_delay_us: int | None = Field(None, ge=0, le=50_000)
    full_scale: int | None = Field(None, ge=255, le=65_535)
    wavelength_coefficients: list[float] | None = Field(None, min_length=2, max_length=8)
    nonlinearity_coefficients: list[float] | None = Field(None, max_length=8)
    shutter_ms: float = Field(8, ge=0, le=200)
    stale_frames: int = Field(3, ge=1, le=20)
    clearing_frames: int = Field(0, ge=0, le=MOST_CLEARING_FRAMES)

    @property
    def can_trigger(self) -> bool:
        return self.trigger_wire and self.lamp == "xenon"

    @property
    def sets_trigger(self) -> bool:
        return self.trigger_mode is not None or self.flash_delay_us is not None

    @model_validator(mode="after")
    def _every_key_is_used(self) -> Self:
        if self.sets_trigger and not self.can_trigger:
            raise ValueError(
                "trigger_mode and flash_delay_us need a trigger wire and a xenon lamp; remove them"
            )
        return self
