#include "../../library/tcp/fake_port.h"
#include "fuzz.h"
#include "orders/account.h"
#include "venues/nasdaq/codecs.h"
#include "venues/nasdaq/soup_client.h"

static void drop(struct fake_port *port, const unsigned char *frame, size_t size_bytes)
{
    (void)port, (void)frame, (void)size_bytes;
}

static struct tokens tokens;

static void book(struct account *account, const struct codec *codec, struct span bytes)
{
    struct reply reply;
    struct fate fate;
    if (ouch_read_reply(codec->version, &tokens, bytes, &reply))
        account_book(account, &reply, &fate);
}

static void check_open_shares(const struct account *account)
{
    uint64_t by_order = 0, by_symbol = 0;
    for (size_t i = 0; i < MAX_OPEN_ORDERS; i++)
        by_order += account->orders[i].handle
                        ? account->orders[i].shares + account->orders[i].extra_shares
                        : 0;
    for (size_t i = 0; i < account->holding_count; i++)
        by_symbol += account->holdings[i].open[BID] + (uint64_t)account->holdings[i].open[ASK];
    require(by_order == by_symbol);
    require(account->open_count || (!account->unanswered && !account->cancels_owed));
}

/* Each piece is one segment's bytes, and also a reply by itself. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct session *session = NULL;
    static struct fake_port port;
    const struct codec *codec = size % 2 ? &ouch42_codec : &ouch50_codec;
    struct hp_arena *arena = fresh_arena();
    const struct session_options options = {
        "session", "", {1, 9000}, &port.port, .log = fresh_log(arena)};
    struct span input = {data, size}, piece, message;
    struct account account;
    fake_port_init(&port, 2, 1500, drop);
    require(!account_init(&account, arena, 1, 4, NULL) &&
            !soup_client_open(&session, sizeof(struct soup_client), arena, &options,
                              "SOUP_PASSWORD", NULL));
    struct soup_client *client = (struct soup_client *)session;
    tokens.count = 0;
    account_note_replace(&account,
                         account_open(&account, account_find_or_add(&account, "AAPL    ", NULL),
                                      NULL, &(struct order){.shares = 100}),
                         &(struct order){.id = 1, .shares = 200});
    soup_client_start(client);
    soup_client_next(client, 0, &message);
    hp_tcp_poll(client->session.tcp, 0);
    struct segment segment = {options.server, client->session.tcp->local,
                              .ack = ((struct bypass *)client->session.tcp)->snd_max,
                              .window = 9000, .flags = SYN | ACK};
    fake_port_inject(&port, &segment);
    soup_client_next(client, 0, &message);
    require(client->state == SOUP_LOGGING_IN);
    client->state = size % 4 > 1 ? SOUP_UP : SOUP_LOGGING_IN;
    client->arriving = client->wanted;

    /* The clock stands still, so it never comes to a reconnect. */
    for (segment.seq = 1, segment.flags = ACK; next_piece(&input, &piece);
         segment.seq += segment.payload_bytes) {
        segment.payload = piece.data;
        segment.payload_bytes = (uint32_t)piece.size;
        fake_port_inject(&port, &segment);
        for (enum soup_event event; (event = soup_client_next(client, 0, &message));)
            if (event == SOUP_MESSAGE)
                book(&account, codec, message);
        book(&account, codec, piece);
    }
    check_open_shares(&account);
    hp_tcp_close(client->session.tcp);
    return 0;
}
