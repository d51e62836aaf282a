/* The lamp and shutter controller: the session with the host, its lease, and the pedals. */
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>

#include "link.h"
#include "outputs.h"
#include "pins.h"

static struct session {
    uint16_t id;
    uint8_t number, status, value; /* the latest command's, kept to answer a resend */
    uint8_t tripped;               /* why the outputs fell safe, until a reply has said so */
    uint8_t presses, pedals;
    uint16_t silent_ms;
} session;

static volatile uint8_t clock_ms;

ISR(TIMER0_COMPA_vect) { clock_ms++; }

static void send(uint8_t status, uint8_t number, uint8_t value)
{
    link_send(&(struct reply){status, session.id, number, value, session.presses, session.pedals});
}

static void report(void) { send(session.tripped, REPORT, 0); }

static void begin(uint16_t id)
{
    outputs_make_safe();
    session = (struct session){.id = id};
}

static void trip(enum status why)
{
    outputs_make_safe();
    session.tripped = why;
    report();
}

static enum status execute(const struct command *command)
{
    switch (command->kind) {
    case HELLO:
        return command->value == VERSION ? OK : BAD_COMMAND;
    case RENEW:
        return OK;
    case SHUTTER:
        if (command->value > 1)
            return BAD_COMMAND;
        set_shutter(command->value);
        return OK;
    case FIRE:
    case FLASH:
        if (command->value > MAX_FLASHES)
            return BAD_COMMAND;
        return fire(command->kind == FIRE, command->value, command->time_us);
    case TRAIN:
        if (command->value)
            return command->value == 1 ? start_train(command->time_us) : BAD_COMMAND;
        stop_train();
        return OK;
    case CLOSE:
        begin(NO_SESSION);
        return OK;
    default:
        return BAD_COMMAND;
    }
}

static void answer(const struct command *command)
{
    if (command->kind == HELLO && command->session != session.id)
        begin(command->session);
    if (command->session != session.id || session.id == NO_SESSION) {
        send(WRONG_SESSION, command->number, 0);
        return;
    }
    session.silent_ms = 0;
    if (command->number == REPORT) {
        report();
        return;
    }
    if (command->number != session.number) { /* else it is a resend, and is only answered again */
        session.number = command->number;
        session.status = session.tripped;
        session.tripped = OK;
        if (session.status == OK || command->kind == CLOSE)
            session.status = execute(command);
        uint8_t done = command->kind == HELLO ? FLASH_PERIOD_US / PERIOD_UNIT_US : command->value;
        session.value = session.status == OK ? done : 0;
    }
    send(session.status, command->number, session.value);
}

static void debounce(uint8_t pedal, bool level)
{
    /* Both start as down, so that a pedal that is stuck or stood on at reset is no press. */
    static bool down[2] = {true, true};
    static uint8_t changed_ms[2];

    if ((level == PEDAL_ACTIVE) == down[pedal]) {
        changed_ms[pedal] = 0;
        return;
    }
    if (++changed_ms[pedal] < (down[pedal] ? RELEASE_MS : PRESS_MS))
        return;
    changed_ms[pedal] = 0;
    down[pedal] = !down[pedal];
    if (down[pedal]) {
        session.pedals = session.pedals << 1 | pedal;
        session.presses++;
        report();
    }
}

static void each_ms(void)
{
    wdt_reset(); /* only here, so the watchdog also guards the clock that ends the lease */
    outputs_each_ms();
    debounce(0, PIN_READ(MEASURE_PIN));
    debounce(1, PIN_READ(NEXT_LESION_PIN));
    if (outputs_leased() && ++session.silent_ms > LEASE_MS)
        trip(LAPSED);
}

int main(void)
{
    MCUSR = 0;
    wdt_enable(WDTO_60MS);
    outputs_init();
    PIN_WRITE(MEASURE_PIN, 1); /* pull-ups */
    PIN_WRITE(NEXT_LESION_PIN, 1);
    TCCR0A = _BV(WGM01);
    TCCR0B = _BV(CS01) | _BV(CS00);
    OCR0A = F_CPU / 64 / 1000 - 1;
    TIMSK0 = _BV(OCIE0A);
    link_init();
    sleep_enable();
    sei();
    report(); /* without a session: a host that had one learns of the reset at once */

    for (uint8_t served_ms = 0;;) {
        struct command command;
        if (served_ms != clock_ms) {
            served_ms++;
            each_ms();
        }
        if (outputs_train_cut())
            trip(MINUTE_CAP);
        if (link_receive(&command))
            answer(&command);
        cli();
        if (served_ms == clock_ms && !link_pending()) {
            sei(); /* takes effect after the next instruction, so no wake-up is missed */
            sleep_cpu();
        }
        sei();
    }
}
