/* An order session in OUCH 4.2 or 5.0, over SoupBinTCP. */
#include "venues/nasdaq/codecs.h"
#include "venues/nasdaq/nasdaq.h"
#include "venues/nasdaq/soup_client.h"

#include <zlib.h>

/* A venue may send a heartbeat before it begins its replay. So where the replay may hold answers
 * that we have never seen, no lull ends it until this long after the login.
 */
#define LATE_REPLAY_NS (2 * NS_PER_S)

#define MAX_SECONDS_42 (MARKET_HOURS - 1)
#define MAX_SECONDS_50 86399

struct ouch_session {
    struct soup_client client;
    const struct codec *codec;
    enum {
        CURRENT,
        REPLAYING,
        ASKING, /* for the next id */
        ANSWERED,
    } phase;
    uint64_t login_ns;
    bool has_failed_to_read;
    struct tokens tokens;
};

static struct ouch_session *ouch_of(struct session *session)
{
    return (struct ouch_session *)session;
}

static size_t footprint(void)
{
    return soup_client_footprint(sizeof(struct ouch_session));
}

static int open_with(const struct codec *codec, struct session **session, struct hp_arena *arena,
                     const struct session_options *options, struct hp_error *err)
{
    if (options->settings->count)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT,
                            "choose another --venue, or take it out",
                            "OUCH has no settings, so it would ignore %s in [venue]",
                            options->settings->items->name);
    int rc = soup_client_open(session, sizeof(struct ouch_session), arena, options, "SOUP_PASSWORD",
                              err);
    if (!rc)
        ouch_of(*session)->codec = codec;
    return rc;
}

static int open_42(struct session **session, struct hp_arena *arena,
                   const struct session_options *options, struct hp_error *err)
{
    return open_with(&ouch42_codec, session, arena, options, err);
}

static int open_50(struct session **session, struct hp_arena *arena,
                   const struct session_options *options, struct hp_error *err)
{
    return open_with(&ouch50_codec, session, arena, options, err);
}

static void start(struct session *session)
{
    soup_client_start(&ouch_of(session)->client);
}

static void read_reply(struct ouch_session *ouch, struct span message, struct reply *reply)
{
    if (HP_UNLIKELY(!ouch_read_reply(ouch->codec->version, &ouch->tokens, message, reply))) {
        if (!ouch->has_failed_to_read)
            HP_LOG_ERROR(ouch->client.session.log, "cannot read a reply of type %c and %zu bytes",
                         message.size ? message.data[0] : '?', message.size);
        ouch->has_failed_to_read = true;
        *reply = (struct reply){.kind = REPLY_UNREADABLE};
    }
    reply->session = ouch->client.session.name_hash;
    reply->number = ouch->client.wanted - 1;
    if (reply->kind == REPLY_NEXT_ID && ouch->phase == ASKING)
        ouch->phase = ANSWERED;
}

/* A heartbeat confirms that the replay has ended, and silence only suggests it. The answer to a
 * query settles the matter. The replay holds the answers to earlier runs' queries too, so our query
 * waits for one of those signs.
 */
static void on_lull(struct ouch_session *ouch, bool is_heartbeat, uint64_t now_ns)
{
    const struct session *session = &ouch->client.session;
    if (ouch->phase != REPLAYING || ouch->client.wanted <= session->known_replies ||
        (session->awaits_answers && now_ns < ouch->login_ns + LATE_REPLAY_NS))
        return;
    if (!ouch->codec->write_query) {
        ouch->phase = is_heartbeat ? ANSWERED : REPLAYING;
        return;
    }
    unsigned char *bytes = soup_client_reserve(&ouch->client);
    if (bytes && soup_client_commit(&ouch->client, ouch->codec->write_query(bytes)))
        ouch->phase = ASKING;
}

static enum session_event next(struct session *session, uint64_t now_ns, struct reply *reply)
{
    struct ouch_session *ouch = ouch_of(session);
    while (HP_LIKELY(ouch->phase != ANSWERED)) {
        struct span message;
        enum soup_event event = soup_client_next(&ouch->client, now_ns, &message);
        switch (event) {
        case SOUP_NO_EVENT:
            return SESSION_NO_EVENT;
        case SOUP_MESSAGE:
            read_reply(ouch, message, reply);
            return SESSION_REPLY;
        case SOUP_LOGGED_IN:
            ouch->phase = REPLAYING;
            ouch->login_ns = now_ns;
            session->must_log_in = true;
            session->name_hash =
                (uint32_t)crc32(0, ouch->client.login + LOGIN_SESSION, SOUP_SESSION_BYTES);
            return SESSION_LOGGED_IN;
        case SOUP_HEARTBEAT:
        case SOUP_QUIET:
            on_lull(ouch, event == SOUP_HEARTBEAT, now_ns);
            if (event == SOUP_HEARTBEAT)
                return SESSION_HEARTBEAT;
            break;
        case SOUP_CUT:
            return SESSION_CUT;
        case SOUP_ENDED:
            return SESSION_ENDED;
        }
    }
    ouch->phase = CURRENT;
    return SESSION_CAUGHT_UP;
}

/* Only a cancel can name an order that is not ours. */
static size_t write_request(const struct ouch_session *ouch, unsigned char *bytes,
                            const struct order *order)
{
    size_t size = ouch->codec->write[order->request](bytes, order);
    const unsigned char *token = token_of(&ouch->tokens, order->id);
    if (HP_UNLIKELY(token))
        memcpy(bytes + SOUP_HEADER_BYTES + ouch42.requests['X'].id, token, OUCH_TOKEN_BYTES);
    return size;
}

/* A note travels as a debug packet. */
static bool send_request(struct session *session, const struct order *order, struct span note)
{
    struct ouch_session *ouch = ouch_of(session);
    unsigned char *bytes = soup_client_reserve(&ouch->client);
    size_t size = note.size ? SOUP_HEADER_BYTES + note.size : 0;
    if (HP_UNLIKELY(!bytes))
        return false;
    if (size)
        memcpy(soup_begin(bytes, '+', note.size), note.data, note.size);
    if (HP_LIKELY(order))
        size += write_request(ouch, bytes + size, order);
    return !session->is_rehearsing && soup_client_commit(&ouch->client, size);
}

/* It looks again, so that a pause of this thread is not taken for a stall of the connection. */
static bool is_backed_up(struct session *session)
{
    struct soup_client *client = &ouch_of(session)->client;
    if (client->is_backed_up)
        soup_client_note_queued(client);
    return client->is_backed_up;
}

static bool stop(struct session *session)
{
    return soup_client_stop(&ouch_of(session)->client);
}

#define OUCH_PROTOCOL(name, max_id, max_seconds, open, explain)                                    \
    {                                                                                              \
        name, {max_id, OUCH_MAX_SHARES, OUCH_MAX_PRICE, max_seconds, true}, &nasdaq_feed, true,    \
            footprint, open, start, next, send_request, is_backed_up, stop, explain, NULL, NULL    \
    }

const struct order_protocol ouch42_protocol =
    OUCH_PROTOCOL("ouch42", FIRST_FOREIGN_ID - 1, MAX_SECONDS_42, open_42, ouch42_explain);
const struct order_protocol ouch50_protocol =
    OUCH_PROTOCOL("ouch50", UINT32_MAX, MAX_SECONDS_50, open_50, ouch50_explain);
