/* Pins by their Arduino numbers, and the checks that refuse an unsafe config.h. */
#pragma once

#include <avr/io.h>

#include "config.h"

#define REGISTER(name, pin) (*((pin) < 8 ? &name##D : (pin) < 14 ? &name##B : &name##C))
#define MASK(pin) (1 << ((pin) < 14 ? (pin) % 8 : (pin) - 14))

#define PIN_WRITE(pin, level) \
    ((level) ? (REGISTER(PORT, pin) |= MASK(pin)) : (REGISTER(PORT, pin) &= ~MASK(pin)))
#define PIN_READ(pin) ((REGISTER(PIN, pin) & MASK(pin)) != 0)
#define PIN_DRIVE(pin) (REGISTER(DDR, pin) |= MASK(pin))

#define USED(join)                                                               \
    ((1UL << MEASURE_PIN) join (1UL << NEXT_LESION_PIN) join (1UL << TRIGGER_PIN) \
     join (1UL << LAMP_PIN) join (1UL << SHUTTER_PIN))

_Static_assert(USED(|) == USED(+), "config.h: each signal needs a pin of its own");
_Static_assert(!(USED(|) & 1UL << 13), "config.h: the bootloader blinks D13, so choose another pin");
_Static_assert(!(USED(|) & 3), "config.h: D0 and D1 are the serial line, so choose another pin");
_Static_assert(USED(|) < 1UL << 20, "config.h: the last pin is 19 (A5)");
_Static_assert(((TRIGGER_ACTIVE | LAMP_ACTIVE | SHUTTER_ACTIVE | PEDAL_ACTIVE) & ~1) == 0,
               "config.h: an active level is 0 or 1");
_Static_assert(FLASH_PERIOD_US >= 500 && FLASH_PERIOD_US <= 25500 && FLASH_PERIOD_US % 100 == 0,
               "config.h: FLASH_PERIOD_US is a multiple of 100 from 500 to 25500");
_Static_assert(FLASHES_PER_MINUTE >= 1 && FLASHES_PER_MINUTE <= 60000,
               "config.h: FLASHES_PER_MINUTE is 1 to 60000");
/* Interrupts are off during a pulse, and a serial byte comes every 20 us. */
_Static_assert(PULSE_US >= 1 && PULSE_US <= 15, "config.h: PULSE_US is 1 to 15");
_Static_assert(LEASE_MS >= 500 && LEASE_MS <= 10000, "config.h: LEASE_MS is 500 to 10000");
_Static_assert(PRESS_MS >= 1 && PRESS_MS <= 250 && RELEASE_MS >= 1 && RELEASE_MS <= 250,
               "config.h: PRESS_MS and RELEASE_MS are 1 to 250");
