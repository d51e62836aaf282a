# make                          build
# make flash PORT=/dev/ttyACM0  build and flash; a Nano with the old bootloader needs BAUD=57600
# Pins, polarity and caps are in config.h.

BUILD = build
BAUD = 115200
AVR_FLAGS = -mmcu=atmega328p -DF_CPU=16000000UL -std=gnu11 -Os -Wall -Wextra -Wundef -Werror

.PHONY: all flash
.DELETE_ON_ERROR:

all: $(BUILD)/firmware.hex

$(BUILD)/firmware.elf: $(wildcard *.c *.h) Makefile
	mkdir -p $(BUILD)
	avr-gcc $(AVR_FLAGS) -o $@ $(filter %.c,$^)

$(BUILD)/firmware.hex: $(BUILD)/firmware.elf
	avr-objcopy -O ihex -j .text -j .data $< $@

flash: $(BUILD)/firmware.hex
	$(if $(PORT),,$(error Name the board's port: make flash PORT=/dev/ttyACM0))
	avrdude -p atmega328p -c arduino -P "$(PORT)" -b $(BAUD) -D -U flash:w:$<:i
