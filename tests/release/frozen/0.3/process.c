/* Calls what 0.3 added for a system of plugins and processes. */
#include "../0.1/check.h"

#include <hotpath/backoff.h>
#include <hotpath/housekeeper.h>
#include <hotpath/process.h>
#include <hotpath/ring.h>

#include <unistd.h>

static int count(void *runs, struct hp_error *error)
{
    (void)error;
    ++*(int *)runs;
    return 0;
}

int main(void)
{
    static struct hp_ring ring;
    struct hp_housekeeper keeper;
    struct hp_backoff backoff;
    int runs[2] = {0};
    char name[HP_RING_MAX_TYPE_BYTES];
    set_up((size_t)1 << 20);
    OK(hp_process_check(&err));

    OK(hp_backoff_init(&backoff, HP_BACKOFF_MAX_SLEEP_NS,
                       &(struct hp_backoff_opts){.spins = 1, .yields = 1}, &err));
    for (int turn = 0; turn < 4; turn++)
        hp_backoff_turn(&backoff, false);

    snprintf(name, sizeof name, "frozen-process.%d", (int)getpid());
    OK(hp_ring_open(&ring, name, HP_END_PRODUCER, 8, 2, &(struct hp_ring_opts){.type = "order/3"},
                    &err));
    OK(hp_ring_unlink(name, &err));
    hp_ring_close(&ring);

    OK(hp_housekeeper_create(&keeper, NULL, &err));
    OK(hp_housekeeper_add(&keeper, &(struct hp_task){.name = "one", .context = runs, .run = count},
                          &err));
    OK(hp_housekeeper_add(
        &keeper, &(struct hp_task){.name = "two", .context = runs + 1, .run = count}, &err));
    OK(hp_housekeeper_start(&keeper, NULL, STDERR_FILENO, &err));
    OK(hp_housekeeper_catch_crashes(&keeper, &err));
    hp_housekeeper_write_last_words();
    OK(hp_housekeeper_flush(&keeper, &err));
    OK(hp_housekeeper_remove(&keeper, runs, &err));
    OK(hp_housekeeper_remove_named(&keeper, "two", &err));
    CHECK(runs[0] >= 2 && runs[1] >= 2);
    OK(hp_housekeeper_destroy(&keeper, &err));
    return 0;
}
