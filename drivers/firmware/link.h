/* The serial line and its messages; docs/serial-protocol.md describes them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { VERSION = 1, NO_SESSION = 0, REPORT = 0, PERIOD_UNIT_US = 100, MAX_FLASHES = 16 };
enum kind { HELLO = 1, RENEW, SHUTTER, FIRE, FLASH, TRAIN, CLOSE };
enum status { OK, WRONG_SESSION, BAD_COMMAND, RATE_CAP, MINUTE_CAP, LAPSED };

struct command {
    uint8_t kind;
    uint16_t session;
    uint8_t number, value;
    uint16_t time_us;
};

struct reply {
    uint8_t status;
    uint16_t session;
    uint8_t number, value, presses, pedals;
};

void link_init(void);
bool link_pending(void);
/* Takes one waiting byte at most. True if it completed a command. */
bool link_receive(struct command *command);
void link_send(const struct reply *reply);
