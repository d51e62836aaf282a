#include "link.h"

#include <avr/interrupt.h>
#include <string.h>
#include <util/crc16.h>

#define BAUD 500000UL
enum { SIZE = 11, BODY = 8, COMMAND_START = 0xC3, REPLY_START = 0xA5, END = 0x5A };

/* The indexes wrap by themselves. An overrun loses bytes, which the host mends as it does noise. */
static volatile uint8_t received[256], head;
static uint8_t tail;

ISR(USART_RX_vect) { received[head++] = UDR0; }

void link_init(void)
{
    UCSR0A = 0; /* the bootloader leaves double speed on */
    UBRR0 = F_CPU / 16 / BAUD - 1;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

static uint16_t crc(const uint8_t *body)
{
    uint16_t sum = 0xFFFF;
    for (uint8_t i = 0; i < BODY; i++)
        sum = _crc_xmodem_update(sum, body[i]);
    return sum;
}

static uint16_t word(const uint8_t *bytes) { return (uint16_t)bytes[0] << 8 | bytes[1]; }

bool link_pending(void) { return head != tail; }

bool link_receive(struct command *command)
{
    /* The latest bytes. Sliding over the stream, it needs no timeout to find its step again. */
    static uint8_t window[SIZE];

    if (!link_pending())
        return false;
    memmove(window, window + 1, SIZE - 1);
    window[SIZE - 1] = received[tail++];
    if (window[0] != COMMAND_START || window[SIZE - 1] != END || word(window + BODY) != crc(window))
        return false;
    *command = (struct command){window[1], word(window + 2), window[4], window[5], word(window + 6)};
    memset(window, 0, SIZE);
    return true;
}

void link_send(const struct reply *reply)
{
    uint8_t message[SIZE] = {REPLY_START,   reply->status, reply->session >> 8, reply->session,
                             reply->number, reply->value,  reply->presses,      reply->pedals};
    uint16_t sum = crc(message);
    message[BODY] = sum >> 8;
    message[BODY + 1] = sum;
    message[BODY + 2] = END;
    for (uint8_t i = 0; i < SIZE; i++) {
        loop_until_bit_is_set(UCSR0A, UDRE0);
        UDR0 = message[i];
    }
}
