/* Runs firmware on simavr's ATmega328P. Links against simavr (GPL-3), so it is for tests only.
 *
 * Time passes only on an order, so a busy machine changes no result. Orders, a line each:
 *   byte N      a byte arrives on the serial line    ground N / lift N   a switch on pin N
 *   run US      let time pass                        reset 0             pull the reset pin
 *   wedge 0     stop the firmware's millisecond clock
 *   sync 0      print "now 0 0 CYCLE" and flush
 * Events: "byte N 0 CYCLE" and "pin N LEVEL CYCLE", where level 2 is undriven.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <avr_uart.h>
#include <sim_avr.h>
#include <sim_elf.h>

enum { CYCLES_PER_US = 16, BYTE_US = 22 /* simavr counts 11 bits */, UNDRIVEN = 2, TIMSK0 = 0x6E };

/* Ports D, B and C: the address of PINx, which DDRx and PORTx follow, and the Arduino numbers. */
static const struct { int address, first, count; } ports[] = {{0x29, 0, 8}, {0x23, 8, 6}, {0x26, 14, 6}};

static avr_t *avr;
static FILE *events;
static uint32_t grounded;

static void event(const char *name, int which, int level)
{
    fprintf(events, "%s %d %d %" PRIu64 "\n", name, which, level, avr->cycle);
}

static void on_byte(avr_irq_t *irq, uint32_t byte, void *unused) { event("byte", byte, 0); }
static void never_sleep(avr_t *avr, avr_cycle_count_t cycles) {}
static avr_cycle_count_t wake(avr_t *avr, avr_cycle_count_t when, void *unused) { return 0; }

static void watch_pins(void)
{
    static uint8_t was_driven[3], was_high[3];
    for (int p = 0; p < 3; p++) {
        uint8_t *port = avr->data + ports[p].address, driven = port[1], high = port[2] & driven;
        port[0] = port[2] & ~(grounded >> ports[p].first); /* an input is high only by its pull-up */
        uint8_t changed = (driven ^ was_driven[p]) | (high ^ was_high[p]);
        for (int bit = 0; changed && bit < ports[p].count; bit++)
            if (changed >> bit & 1)
                event("pin", ports[p].first + bit, driven >> bit & 1 ? high >> bit & 1 : UNDRIVEN);
        was_driven[p] = driven;
        was_high[p] = high;
    }
}

static void run(uint64_t us)
{
    avr_cycle_count_t end = avr->cycle + us * CYCLES_PER_US;
    avr_cycle_timer_register(avr, end - avr->cycle, wake, NULL);
    while (avr->cycle < end) {
        if (avr->pc == 0) { /* a reset turns simavr's console echo and real sleeps back on */
            uint32_t flags = 0;
            avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &flags);
        }
        int state = avr_run(avr);
        if (state == cpu_Done || state == cpu_Crashed)
            exit(1);
        watch_pins();
    }
}

int main(int argc, char **argv)
{
    events = fdopen(dup(STDOUT_FILENO), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO); /* the loader prints */
    static elf_firmware_t firmware;
    if (argc != 2 || elf_read_firmware(argv[1], &firmware))
        return 2;
    firmware.frequency = CYCLES_PER_US * 1000000;
    avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_load_firmware(avr, &firmware);
    avr->sleep = never_sleep;
    avr_irq_t *uart = avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), 0);
    avr_irq_register_notify(uart + UART_IRQ_OUTPUT, on_byte, NULL);

    char order[8];
    uint64_t n;
    while (scanf("%7s %" SCNu64, order, &n) == 2) {
        if (!strcmp(order, "byte")) {
            avr_raise_irq(uart + UART_IRQ_INPUT, n);
            run(BYTE_US); /* at the line's own pace, so simavr's queue never fills */
        } else if (!strcmp(order, "run")) {
            run(n);
        } else if (!strcmp(order, "ground")) {
            grounded |= 1u << n;
        } else if (!strcmp(order, "lift")) {
            grounded &= ~(1u << n);
        } else if (!strcmp(order, "reset")) {
            avr_reset(avr);
        } else if (!strcmp(order, "wedge")) {
            avr->data[TIMSK0] = 0;
        } else if (!strcmp(order, "sync")) {
            event("now", 0, 0);
            fflush(events);
        } else {
            return 2;
        }
    }
    return 0;
}
