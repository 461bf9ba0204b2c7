/* The loops that drive a log. Compiles as C and as C++. A file defines these, includes this, and
 * calls add_cases() with a function that opens a log:
 *   SUBJECT
 *   log_write(log, number)  one call with three numbers
 *   log_read(log)           on the other CPU: formats some entries, and returns how many
 *   log_ends_with(log, number)  whether the last text was that of this call
 *
 * Each log is tried with a reader that never rests, and with one that looks every 100 us.
 */
#ifndef SETTING
#define SETTING ""
#endif

#define IDLE_NS 300000
#define READER_REST_NS 100000
#define RESTING_READER 0x10000 /* in a variant, above the number of calls in a burst */

static struct {
    HP_ALIGNED(HP_APART_BYTES) uint64_t count;
} formatted;

static uint64_t burst_of(const struct bench_round *round)
{
    return (uint64_t)round->variant % RESTING_READER;
}

/* Only the bursts are timed, and not the first, which finds what the last subject left in the
 * caches. The reader catches up after each, so that no ring is ever full.
 */
__attribute__((flatten)) static bool write_bursts(struct bench_round *round)
{
    void *log = round->state;
    const uint64_t burst = burst_of(round), total = burst + round->operations;
    __atomic_store_n(&formatted.count, 0, __ATOMIC_SEQ_CST);
    for (uint64_t written = 0; written < total;) {
        uint64_t end = written + burst < total ? written + burst : total;
        bench_resume();
        for (; written < end; written++)
            log_write(log, written);
        bench_pause();
        if (written == burst)
            bench_forget();
        bench_idle(round->clock, IDLE_NS);
        while (__atomic_load_n(&formatted.count, __ATOMIC_SEQ_CST) < written)
            hp_cpu_relax();
    }
    return true;
}

static bool read_bursts(struct bench_round *round)
{
    const uint64_t total = burst_of(round) + round->operations;
    for (uint64_t count = 0; count < total;) {
        uint64_t more = log_read(round->state);
        if (more)
            __atomic_store_n(&formatted.count, count += more, __ATOMIC_SEQ_CST);
        else
            bench_idle(round->clock, round->variant & RESTING_READER ? READER_REST_NS : 0);
    }
    return log_ends_with(round->state, total - 1);
}

static void add_cases(void *(*open)(const struct bench_round *))
{
    static const struct {
        const char *name;
        int burst;
        uint64_t operations;
    } cases[] = {{"log.burst", 20, 600}, {"log.single", 1, 30}, {"log.write", 1000, 5000}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        for (int rests = 0; rests < 2; rests++) {
            const struct bench_subject subject = {cases[i].name,
                                                  SUBJECT,
                                                  rests ? SETTING "resting reader"
                                                        : SETTING "busy reader",
                                                  cases[i].burst + rests * RESTING_READER,
                                                  cases[i].operations,
                                                  0,
                                                  open,
                                                  NULL,
                                                  write_bursts,
                                                  read_bursts};
            bench_add(subject);
        }
    }
}
