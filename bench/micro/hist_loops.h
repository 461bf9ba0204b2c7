/* The loop that drives a histogram. A file defines SUBJECT, struct histogram, histogram_open(),
 * histogram_record() and histogram_count(), includes this, and calls add_cases().
 */
#define NARROW_VALUES 4096
#define WIDE_VALUES 65536

struct recording {
    struct histogram histogram;
    uint64_t values[WIDE_VALUES];
};

/* The variant is the number of values. hist.record has 256 ns to 65 us, as many in each octave.
 * hist.wide has 100 ns to 100 us, as many in each decade, and too many for a branch predictor.
 */
static void *open_recording(const struct bench_round *round)
{
    struct recording *recording = hp_arena_alloc(bench_arena(sizeof *recording, HP_PAGES_SMALL),
                                                 sizeof *recording, HP_CACHE_LINE_BYTES);
    uint64_t *values = recording->values;
    const double step = 1.000105409553; /* 1,000 to the power of 1 / WIDE_VALUES */
    double wide = 100;
    uint32_t random = 1;
    for (uint32_t i = 0; i < (uint32_t)round->variant; i++) {
        random = random * 1664525 + 1013904223;
        if (round->variant == NARROW_VALUES) {
            values[i] = (32768 + (random >> 8 & 32767)) >> (random >> 29);
            continue;
        }
        uint64_t other = (uint64_t)random * (i + 1) >> 32;
        values[i] = values[other];
        values[other] = (uint64_t)wide;
        wide *= step;
    }
    histogram_open(&recording->histogram);
    return recording;
}

static bool run_recording(struct bench_round *round)
{
    struct recording *recording = round->state;
    const uint64_t mask = (uint64_t)round->variant - 1;
    uint64_t before = histogram_count(&recording->histogram);
    bench_resume();
    for (uint64_t i = 0, count = round->operations; i < count; i++) {
        histogram_record(&recording->histogram, recording->values[i & mask]);
        BENCH_KEEP(recording);
    }
    bench_pause();
    return histogram_count(&recording->histogram) - before == round->operations;
}

static void add_cases(void (*close)(void *))
{
    struct bench_subject subject = {
        "hist.record",          SUBJECT,        .variant = NARROW_VALUES, .operations = 2000000,
        .open = open_recording, .close = close, .run = run_recording};
    bench_add(subject);
    subject.bench_case = "hist.wide";
    subject.variant = WIDE_VALUES;
    bench_add(subject);
}
