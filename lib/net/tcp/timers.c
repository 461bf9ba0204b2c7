/* The poll: gives times to what input noted, runs the timers, and sends what is owed. */
#include "base/bits.h"
#include "base/units.h"
#include "net/tcp/bypass.h"

#define INITIAL_RTO_NS NS_PER_S
#define MAX_RTO_NS (60 * NS_PER_S)
#define MAX_BACKOFFS 24
#define MAX_PROBE_GAP_NS NS_PER_S
#define SOLICIT_GAP_NS (100 * NS_PER_MS)
#define TIME_WAIT_NS (60 * NS_PER_S)

/* So that a pause of our own thread is not taken for the peer's silence. */
#define MIN_UNANSWERED 2

/* After a resend there is no telling which copy was acknowledged, so the back-off stays and no
 * sample is taken (Karn). An answer that comes at once is the exception: it is to the resend. A
 * peer that delays its acknowledgements gives such answers, and must not slow our next resend.
 */
static void sample_round_trip(struct bypass *self)
{
    uint64_t sample_ns = max_u64(self->now_ns - self->timed_ns, 1);
    bool counts = self->timing == TIMING || sample_ns < self->base.opts.min_resend_ns / 8;
    self->timing = UNTIMED;
    self->timed_is_acked = false;
    if (!counts)
        return;
    self->backoffs = 0;
    if (self->srtt_ns) {
        uint64_t error_ns = max_u64(sample_ns, self->srtt_ns) - min_u64(sample_ns, self->srtt_ns);
        self->rttvar_ns = (3 * self->rttvar_ns + error_ns) / 4;
        self->srtt_ns = max_u64((7 * self->srtt_ns + sample_ns) / 8, 1);
    } else {
        self->srtt_ns = sample_ns;
        self->rttvar_ns = sample_ns / 2;
    }
    /* On a steady link the variance falls to nothing, so RFC 6298's granularity is a share. */
    self->rto_ns = self->srtt_ns + max_u64(4 * self->rttvar_ns, self->srtt_ns / 4);
}

static uint64_t timeout_of(const struct bypass *self)
{
    const struct hp_tcp_opts *opts = &self->base.opts;
    uint64_t rto_ns = self->srtt_ns ? self->rto_ns : min_u64(INITIAL_RTO_NS, opts->timeout_ns / 4);
    rto_ns = min_u64(max_u64(rto_ns, opts->min_resend_ns), MAX_RTO_NS) << self->backoffs;
    bool probes = self->phase == SYNCHRONIZED && !self->snd_wnd;
    /* Several tries must fit before giving up. */
    return max_u64(
        min_u64(min_u64(rto_ns, opts->timeout_ns / 4), probes ? MAX_PROBE_GAP_NS : MAX_RTO_NS),
        opts->min_resend_ns);
}

static void solicit(const struct bypass *self)
{
    if (self->link->ops->solicit)
        self->link->ops->solicit(self->link, self->slot);
}

static bool knows_next_hop(const struct bypass *self)
{
    return __atomic_load_n(self->next_hop_mac, __ATOMIC_RELAXED);
}

static bool gives_up(struct bypass *self, uint64_t since_ns)
{
    if (self->now_ns - since_ns < self->base.opts.timeout_ns || self->unanswered < MIN_UNANSWERED) {
        if (++self->unanswered > MIN_UNANSWERED)
            solicit(self);
        return false;
    }
    if (self->phase != SYN_SENT)
        hp_priv_bypass_send_reset(self);
    bypass_end(self, CLOSED, knows_next_hop(self) ? -ETIMEDOUT : -EHOSTUNREACH);
    return true;
}

/* RFC 5681, 3.1. The first resend of a lone segment is RFC 8985's loss probe, and leaves the
 * window as it is: more often than not, the peer is only delaying its acknowledgement.
 */
static void resend_all(struct bypass *self)
{
    uint32_t flight = self->snd_max - self->snd_una;
    if (flight > self->mss || (flight && self->backoffs)) {
        if (self->cwnd > self->mss)
            self->ssthresh = (uint32_t)max_u64(flight / 2, 2 * (uint64_t)self->mss);
        self->cwnd = self->mss;
    }
    self->snd_nxt = self->snd_una;
    self->recover = self->snd_max;
    self->duplicate_acks = 0;
    self->recovering = self->owes_resend = false;
}

static void run_resend_timer(struct bypass *self)
{
    uint64_t now_ns = self->now_ns;
    if (!self->deadline_ns) {
        self->waiting_ns = now_ns;
        self->deadline_ns = now_ns + timeout_of(self);
    }
    if (HP_LIKELY(now_ns < self->deadline_ns) || gives_up(self, self->waiting_ns))
        return;
    if (self->phase != SYNCHRONIZED)
        self->owes_resend = true;
    else if (self->snd_wnd)
        resend_all(self);
    else
        hp_priv_bypass_send_probe(self);
    self->backoffs += self->backoffs < MAX_BACKOFFS;
    self->deadline_ns =
        min_u64(now_ns + timeout_of(self), max_u64(self->waiting_ns + self->base.opts.timeout_ns,
                                                   now_ns + self->base.opts.min_resend_ns));
}

static void run_keepalive(struct bypass *self)
{
    uint64_t timeout_ns = self->base.opts.timeout_ns;
    uint64_t silent_ns = self->now_ns - self->heard_ns;
    /* RFC 5681, 4.1: a window that has lain unused is no longer known to fit the path. */
    if (silent_ns > self->rto_ns && silent_ns > self->base.opts.min_resend_ns)
        self->cwnd = (uint32_t)min_u64(self->cwnd, INITIAL_WINDOW_SEGMENTS * (uint64_t)self->mss);
    if (HP_LIKELY(silent_ns < timeout_ns / KEEPALIVE_IDLE_DIVISOR) ||
        (self->unanswered &&
         self->now_ns - self->waiting_ns < timeout_ns / KEEPALIVE_INTERVAL_DIVISOR) ||
        gives_up(self, self->heard_ns))
        return;
    self->waiting_ns = self->now_ns;
    hp_priv_bypass_send_probe(self);
}

static void take_notes(struct bypass *self)
{
    if (self->timed_is_acked)
        sample_round_trip(self);
    if (self->progressed)
        self->deadline_ns = 0;
    /* A peer that keeps its window shut, and says so, is alive. */
    if (self->progressed || !self->snd_wnd || !self->deadline_ns) {
        self->waiting_ns = self->now_ns;
        self->unanswered = 0;
    }
    self->heard_ns = self->now_ns;
    self->heard = self->progressed = false;
}

static void poll_handshake(struct bypass *self)
{
    run_resend_timer(self);
    if (self->phase == CLOSED)
        return;
    if (!knows_next_hop(self)) {
        if (self->now_ns - self->replied_ns >= SOLICIT_GAP_NS || !self->replied_ns) {
            self->replied_ns = self->now_ns;
            solicit(self);
        }
    } else if (self->owes_resend || self->snd_max == self->snd_una) {
        self->owes_resend = false;
        hp_priv_bypass_send_syn(self);
    }
}

void hp_priv_bypass_poll(struct hp_tcp *tcp, uint64_t now_ns)
{
    struct bypass *self = (struct bypass *)tcp;
    self->now_ns = max_u64(now_ns, self->now_ns);
    if (HP_UNLIKELY(self->link->has_stray))
        hp_priv_link_reset_stray(self->link, self->port);
    if (self->heard || self->progressed)
        take_notes(self);

    if (HP_LIKELY(self->phase == SYNCHRONIZED)) {
        if (unacked_length(self))
            run_resend_timer(self);
        else
            run_keepalive(self);
    } else if (self->phase == SYN_SENT || self->phase == SYN_RECEIVED) {
        poll_handshake(self);
    } else if (self->phase == TIME_WAIT && self->now_ns - self->heard_ns > TIME_WAIT_NS) {
        self->phase = CLOSED;
    }

    if (HP_LIKELY(self->phase == SYNCHRONIZED)) {
        if (HP_UNLIKELY(self->owes_resend))
            hp_priv_bypass_resend_first(self);
        if (HP_UNLIKELY(self->snd_nxt - self->snd_una < unacked_length(self)))
            hp_priv_bypass_output(tcp);
    }
    if (self->phase >= SYNCHRONIZED)
        hp_priv_bypass_send_acks(self);
}
