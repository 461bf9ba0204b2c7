/* The reasons for which OUCH rejects an order. Nasdaq adds new ones, so any code is accepted. */
#include "venues/nasdaq/codecs.h"

static const char *const reasons_42[OUCH_TYPES] = {
    ['C'] = "the market is closed",
    ['D'] = "invalid display type",
    ['H'] = "the symbol is halted",
    ['L'] = "the firm is not authorised",
    ['M'] = "outside the permitted hours",
    ['N'] = "invalid minimum quantity",
    ['O'] = "other",
    ['R'] = "not allowed in this cross",
    ['S'] = "invalid symbol",
    ['T'] = "test mode",
    ['X'] = "invalid price",
    ['Z'] = "too many shares",
    ['a'] = "the broker rejects all orders",
    ['b'] = "the symbol is not easy to borrow",
    ['c'] = "the symbol is restricted",
    ['i'] = "short sales are restricted",
    ['m'] = "the broker's limit on shares",
    ['n'] = "the broker's limit on value",
};

static const char *const reasons_50[OUCH_TYPES] = {
    [0x01] = "there is no quote",
    [0x02] = "the market is closed",
    [0x03] = "invalid display type",
    [0x06] = "fat finger",
    [0x07] = "the symbol is halted",
    [0x09] = "invalid side",
    [0x0A] = "processing error",
    [0x0C] = "the firm is not authorised",
    [0x0F] = "other",
    [0x13] = "invalid quantity",
    [0x15] = "it may not be replaced",
    [0x17] = "invalid symbol",
    [0x18] = "test mode",
    [0x1D] = "invalid price",
    [0x1E] = "too many shares",
    [0x1F] = "too high a value",
};

/* These run on the hot thread, so they do without printf. */
static char *begin(const char *const reasons[OUCH_TYPES], uint64_t reason, char *text)
{
    const char *words = reason < OUCH_TYPES && reasons[reason] ? reasons[reason] : "unlisted";
    return stpcpy(stpcpy(text, words), ", code ");
}

static void write_in_hex(uint64_t reason, char *text)
{
    unsigned char digits[HEX_BYTES + 1] = {0};
    hex_write(digits, reason);
    stpcpy(stpcpy(text, "0x"), (const char *)digits + HEX_BYTES - 4);
}

void ouch42_explain(const struct session *session, uint64_t reason, char text[MAX_REASON_BYTES])
{
    (void)session;
    char *code = begin(reasons_42, reason, text);
    if (reason > ' ' && reason <= '~')
        stpcpy(code, (const char[]){(char)reason, '\0'});
    else
        write_in_hex(reason, code);
}

void ouch50_explain(const struct session *session, uint64_t reason, char text[MAX_REASON_BYTES])
{
    (void)session;
    write_in_hex(reason, begin(reasons_50, reason, text));
}
