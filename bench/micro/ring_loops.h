/* The loops that drive a ring: see ring_item.h. Items count from 1, and both their ends are
 * checked. */
#define PACED_GAP_NS 5000
#define PACED_SAMPLES 2000

/* No ring is to pay for a call because the compiler thought its code long. */
#define LOOP __attribute__((flatten)) static bool

enum {
    WITH_PAUSE,
    WITHOUT_PAUSE
};

LOCAL(struct pair { struct queue *out, *back; })

static void *open_pair(const struct bench_round *round)
{
    struct pair *pair =
        (struct pair *)hp_arena_alloc(bench_arena(sizeof *pair, HP_PAGES_SMALL), sizeof *pair, 8);
    (void)round;
    pair->out = queue_open();
    pair->back = queue_open();
    return pair;
}

static void close_pair(void *state)
{
    queue_close(((struct pair *)state)->out);
    queue_close(((struct pair *)state)->back);
}

static inline struct item numbered(uint64_t number)
{
    struct item item;
    for (int i = 0; i < ITEM_WORDS; i++)
        item.words[i] = number;
    return item;
}

static inline bool is_numbered(const struct item *item, uint64_t number)
{
    return item->words[0] == number && item->words[ITEM_WORDS - 1] == number;
}

static inline void retry(int variant)
{
    if (variant == WITH_PAUSE)
        hp_cpu_relax();
}

static inline void put(struct queue *queue, uint64_t number, int variant)
{
    const struct item item = numbered(number);
    while (!try_push(queue, &item))
        retry(variant);
}

static inline struct item get(struct queue *queue, int variant)
{
    struct item item;
    while (!try_pop(queue, &item))
        retry(variant);
    return item;
}

#if ITEM_WORDS == 1
LOOP ping(struct bench_round *round)
{
    const struct pair pair = *(struct pair *)round->state;
    const int variant = round->variant;
    bool right = true;
    bench_resume();
    for (uint64_t number = 1, last = round->operations; number <= last; number++) {
        put(pair.out, number, variant);
        right &= get(pair.back, variant).words[0] == number;
    }
    bench_pause();
    return right;
}

LOOP pong(struct bench_round *round)
{
    const struct pair pair = *(struct pair *)round->state;
    const int variant = round->variant;
    for (uint64_t left = round->operations; left; left--)
        put(pair.back, get(pair.out, variant).words[0], variant);
    return true;
}
#else
/* Each item carries the tick at which it was sent. */
LOOP send_paced(struct bench_round *round)
{
    for (uint64_t left = round->operations; left; left--) {
        for (uint64_t due_ns = hp_clock_now_ns(round->clock) + PACED_GAP_NS;
             hp_clock_now_ns(round->clock) < due_ns;) {
        }
        put(((struct pair *)round->state)->out, hp_clock_ticks_ordered(round->clock),
            round->variant);
    }
    return true;
}

LOOP receive_paced(struct bench_round *round)
{
    static double delays_ns[PACED_SAMPLES];
    bool right = true;
    bench_resume();
    for (uint64_t i = 0; i < round->operations; i++) {
        struct item item = get(((struct pair *)round->state)->out, round->variant);
        delays_ns[i] = (double)hp_clock_span_ns(round->clock, hp_clock_ticks_ordered(round->clock) -
                                                                  item.words[0]);
        right &= is_numbered(&item, item.words[0]);
    }
    bench_pause();
    round->ns = bench_percentile(delays_ns, round->operations, 99);
    return right;
}
#endif

#ifndef LATENCY_ONLY
LOOP produce(struct bench_round *round)
{
    struct queue *queue = ((struct pair *)round->state)->out;
    const int variant = round->variant;
    for (uint64_t number = 1, last = round->operations; number <= last; number++)
        put(queue, number, variant);
    return true;
}

LOOP consume(struct bench_round *round)
{
    struct queue *queue = ((struct pair *)round->state)->out;
    const int variant = round->variant;
    bool right = true;
    bench_resume();
    for (uint64_t number = 1, last = round->operations; number <= last; number++) {
        struct item item = get(queue, variant);
        right &= is_numbered(&item, number);
    }
    bench_pause();
    return right;
}
#endif

#if defined(BATCHES) && ITEM_WORDS > 1
LOOP produce_batches(struct bench_round *round)
{
    struct queue *queue = ((struct pair *)round->state)->out;
    struct item items[BATCH];
    for (uint64_t number = 0, last = round->operations / BATCH * BATCH; number < last;) {
        for (size_t i = 0; i < BATCH; i++)
            items[i] = numbered(++number);
        for (size_t done = 0; (done += push_some(queue, items + done, BATCH - done)) < BATCH;)
            retry(round->variant);
    }
    return true;
}

LOOP consume_batches(struct bench_round *round)
{
    struct queue *queue = ((struct pair *)round->state)->out;
    struct item items[BATCH];
    bool right = true;
    bench_resume();
    for (uint64_t number = 0, last = round->operations / BATCH * BATCH; number < last;) {
        size_t count = pop_some(queue, items, BATCH);
        for (size_t i = 0; i < count; i++)
            right &= is_numbered(&items[i], ++number);
        if (!count)
            retry(round->variant);
    }
    bench_pause();
    return right;
}
#endif

#ifndef SETTING
#define SETTING ""
#endif

static void add_case(const char *name, uint64_t operations, bool (*run)(struct bench_round *),
                     bool (*partner)(struct bench_round *))
{
    struct bench_subject subject = {name, SUBJECT,   SETTING "pause", WITH_PAUSE, operations,
                                    0,    open_pair, close_pair,      run,        partner};
    bench_add(subject);
#ifndef BLOCKING
    subject.setting = SETTING "no pause";
    subject.variant = WITHOUT_PAUSE;
    bench_add(subject);
#endif
}

BENCH_SUBJECTS
{
#if ITEM_WORDS == 1
    add_case("ring.round_trip", 8192, ping, pong);
#else
    add_case("ring.paced_p99", PACED_SAMPLES, receive_paced, send_paced);
#endif
#ifndef LATENCY_ONLY
    add_case(ITEM_WORDS == 1 ? "ring.stream_8" : "ring.stream_56",
             ITEM_WORDS == 1 ? 400000 : 100000, consume, produce);
#endif
#if defined(BATCHES) && ITEM_WORDS > 1
    add_case("ring.batch_56", 400000, consume_batches, produce_batches);
#endif
}
