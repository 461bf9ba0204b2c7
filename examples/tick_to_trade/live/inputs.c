#include "live/inputs.h"
#include "engine/settings_file.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

static bool append(struct inputs *inputs, const struct input *input)
{
    struct record_head head = {"", RECORDING_VERSION, input->kind,    input->detail,
                               0,  input->now_ns,     input->fresh_ns};
    void *room;
    if (hp_journal_reserve(&inputs->journal, sizeof head + input->bytes.size, &room) != HP_ROOM_OK)
        return false;
    memcpy(head.magic, RECORDING_MAGIC, sizeof head.magic);
    memcpy(room, &head, sizeof head);
    if (input->bytes.size)
        memcpy((char *)room + sizeof head, input->bytes.data, input->bytes.size);
    return hp_journal_commit(&inputs->journal, sizeof head + input->bytes.size);
}

static void record(struct inputs *inputs, const struct input *input)
{
    if (HP_LIKELY(!inputs->lost && append(inputs, input)))
        return;
    __atomic_store_n(&inputs->lost, inputs->lost + 1, __ATOMIC_RELAXED);
    if (!inputs->has_said_lost)
        inputs->has_said_lost = append(inputs, &(struct input){.kind = RECORD_LOST});
}

/* A section is a symbol and then the words of its limits, which are the first of the settings. */
static void record_settings(struct inputs *inputs, struct input input)
{
    const struct sections *sections =
        &((const struct settings *)(const void *)input.bytes.data)->sections;
    for (size_t i = 0; i < sections->count; i++)
        record(inputs,
               &(struct input){RECORD_SECTION, .bytes = {(const unsigned char *)&sections->items[i],
                                                         sizeof *sections->items}});
    input.bytes.size = SETTINGS_WORDS * sizeof(uint64_t);
    record(inputs, &input);
}

void inputs_record(struct inputs *inputs, const struct input *input)
{
    if (HP_UNLIKELY(input->kind == INPUT_SETTINGS))
        record_settings(inputs, *input);
    else
        record(inputs, input);
}

static char *describe_run(const struct engine_parts *parts)
{
    json_t *names = json_array();
    for (size_t word = 0; word < SETTINGS_WORDS; word++) {
        char name[SETTING_NAME_BYTES];
        json_array_append_new(names, settings_name(parts->strategy, word, name) ? json_string(name)
                                                                                : json_null());
    }
    json_t *run = json_pack(
        "{sb sb ss ss sb so sI sI sI sI sI sI sI}", "beats_each_second",
        parts->bounds.beats_each_second, "must_guess", parts->must_guess, "strategy",
        parts->strategy->name, "market", parts->format->name, "has_snapshots", parts->has_snapshots,
        "settings", names, "max_id", (json_int_t)parts->bounds.max_id, "max_shares",
        (json_int_t)parts->bounds.max_shares, "max_price", (json_int_t)parts->bounds.max_price,
        "max_seconds", (json_int_t)parts->bounds.max_seconds, "max_symbols",
        (json_int_t)parts->capacities.symbols, "max_orders", (json_int_t)parts->capacities.orders,
        "max_pages", (json_int_t)parts->capacities.pages);
    char *text = json_dumps(run, JSON_COMPACT);
    json_decref(run);
    return text;
}

static bool is_of_another_kind(const char *path)
{
    struct hp_journal_reader reader = {0};
    struct hp_journal_record first;
    bool is_other = !hp_journal_reader_open(&reader, path, NULL) &&
                    hp_journal_reader_next(&reader, &first, NULL) > 0 &&
                    (first.size_bytes < sizeof(struct record_head) ||
                     memcmp(first.bytes, RECORDING_MAGIC, strlen(RECORDING_MAGIC)) != 0);
    hp_journal_reader_close(&reader);
    return is_other;
}

int inputs_open(struct inputs *inputs, const char *path, struct hp_journal_opts opts,
                const struct engine_parts *parts, struct hp_error *err)
{
    if (is_of_another_kind(path))
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, "give --inputs a file of its own",
                            "%s is a journal of something other than inputs", path);
    opts.max_size_bytes = sizeof(struct record_head) + UINT16_MAX;
    int rc = hp_journal_open(&inputs->journal, path, &opts, err);
    char *run = rc ? NULL : describe_run(parts);
    if (!rc && !run)
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                          "the strategy's name and keys must be UTF-8 to be recorded");
    if (run)
        inputs_record(inputs,
                      &(struct input){RECORD_RUN, .bytes = {(unsigned char *)run, strlen(run)}});
    free(run);
    return rc;
}

int inputs_close(struct inputs *inputs, struct hp_error *err)
{
    uint64_t lost = inputs->lost;
    if (inputs->journal.sequence && !hp_journal_drain(&inputs->journal, NULL))
        inputs_record(inputs, &(struct input){.kind = RECORD_END});
    int rc = hp_journal_close(&inputs->journal, err);
    return rc || !lost
               ? rc
               : hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, "put it on a faster disk",
                              "the last %" PRIu64 " records are missing from --inputs", lost);
}
