#include "outputs.h"

#include <avr/interrupt.h>
#include <util/atomic.h>
#include <util/delay.h>

#include "pins.h"

#define TICK_US 4 /* timer 1 runs free at F_CPU / 64 */
#define TICKS(us) ((uint16_t)((us) - 1) / TICK_US + 1)
#define MIN_DELAY_US 20 /* time to set the timer and finish the trigger pulse */
#define PULSE(pin, active) (PIN_WRITE(pin, active), _delay_us(PULSE_US), PIN_WRITE(pin, !(active)))

static bool shutter_open;
static volatile bool train, train_cut;
static volatile uint8_t flashes_left;
static volatile uint16_t period_ticks;

/* This second and the sixty before it, so that the cap holds for any minute. */
#define SECONDS 61
static volatile uint16_t spent[SECONDS], spent_total;
static volatile uint8_t second;

/* Call with interrupts off. */
static bool spend(uint8_t flashes)
{
    if (spent_total + flashes > FLASHES_PER_MINUTE)
        return false;
    spent_total += flashes;
    spent[second] += flashes;
    return true;
}

void outputs_each_ms(void)
{
    static uint16_t ms;
    if (++ms < 1000)
        return;
    ms = 0;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        second = second == SECONDS - 1 ? 0 : second + 1;
        spent_total -= spent[second];
        spent[second] = 0;
    }
}

/* The timer stays armed for one period after the last flash: that is the cap on rate. */
static bool armed(void) { return TIMSK1 & _BV(OCIE1A); }

static void arm(uint16_t delay_ticks)
{
    OCR1A = TCNT1 + delay_ticks;
    TIFR1 = _BV(OCF1A);
    TIMSK1 = _BV(OCIE1A);
}

ISR(TIMER1_COMPA_vect)
{
    if (train && !spend(1)) {
        train = false;
        train_cut = true;
    }
    if (!train && !flashes_left) {
        TIMSK1 = 0;
        return;
    }
    PULSE(LAMP_PIN, LAMP_ACTIVE);
    OCR1A += period_ticks;
    if (flashes_left)
        flashes_left--;
}

enum status fire(bool edge, uint8_t flashes, uint16_t delay_us)
{
    uint16_t delay_ticks = TICKS(delay_us < MIN_DELAY_US ? MIN_DELAY_US : delay_us);
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        /* A background is refused too while flashes are due, since they would light it. */
        if (flashes_left || (flashes && armed()))
            return RATE_CAP;
        if (!spend(flashes))
            return MINUTE_CAP;
        if (flashes) {
            flashes_left = flashes;
            period_ticks = TICKS(FLASH_PERIOD_US);
            arm(delay_ticks);
        }
        if (edge)
            PULSE(TRIGGER_PIN, TRIGGER_ACTIVE);
    }
    return OK;
}

enum status start_train(uint16_t period_us)
{
    if (period_us < FLASH_PERIOD_US || flashes_left)
        return RATE_CAP;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) {
        train = true;
        period_ticks = TICKS(period_us);
        if (!armed())
            arm(TICKS(MIN_DELAY_US));
    }
    return OK;
}

void stop_train(void) { train = false; }

void set_shutter(bool open)
{
    shutter_open = open;
    PIN_WRITE(SHUTTER_PIN, open == SHUTTER_ACTIVE);
}

bool outputs_leased(void) { return shutter_open || train; }

bool outputs_train_cut(void) { return train_cut; }

void outputs_make_safe(void)
{
    train = false;
    train_cut = false;
    flashes_left = 0;
    set_shutter(false);
}

void outputs_init(void)
{
    /* Levels before directions, or an active-low output would glitch on. */
    PIN_WRITE(LAMP_PIN, !LAMP_ACTIVE);
    PIN_WRITE(TRIGGER_PIN, !TRIGGER_ACTIVE);
    set_shutter(false);
    PIN_DRIVE(LAMP_PIN);
    PIN_DRIVE(TRIGGER_PIN);
    PIN_DRIVE(SHUTTER_PIN);
    TCCR1A = 0;
    TCCR1B = _BV(CS11) | _BV(CS10);
}
