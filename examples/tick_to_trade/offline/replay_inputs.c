#include "common/journals.h"
#include "engine/recording.h"
#include "engine/settings_file.h"
#include "offline/desk.h"
#include "offline/replay.h"
#include "venues/table.h"

#include <hotpath/journal.h>

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

struct answer {
    struct answered_request request;
    uint64_t now_ns;
    uint8_t sending;
};

struct rerun {
    struct desk desk;
    const char *path;
    const char *strategy; /* that the user named, or NULL */
    uint64_t record;      /* its number in the file */
    uint64_t runs, runs_cut_short;
    bool is_running, has_settings, has_parted;

    /* Where each word of the recorded settings lies in ours, or -1. */
    struct settings settings;
    json_t *setting_places;
    struct overrides overrides; /* of the sections that have come since the last settings */

    /* The answers that have been read and not yet given, oldest first. */
    struct answer *answers;
    size_t first, end, capacity;
};

static uint64_t read_time(struct order_driver *driver)
{
    const struct rerun *rerun = (struct rerun *)driver;
    return rerun->first < rerun->end ? rerun->answers[rerun->first].now_ns : 0;
}

static unsigned give_answer(struct rerun *rerun, const struct order *order)
{
    const struct answered_request request = answered_request_of(order);
    rerun->has_parted |=
        rerun->first == rerun->end ||
        memcmp(&request, &rerun->answers[rerun->first].request, sizeof request) != 0;
    return rerun->has_parted ? NOT_SENT : rerun->answers[rerun->first++].sending;
}

static enum sending send_request(struct order_driver *driver, const struct order *order)
{
    struct rerun *rerun = (struct rerun *)driver;
    unsigned answer = give_answer(rerun, order);
    rerun->has_parted |= answer > NOT_CONNECTED;
    if (answer == SENT)
        desk_write_decision(&rerun->desk, order);
    return rerun->has_parted ? NOT_SENT : answer;
}

static void note_refused(struct order_driver *driver, const struct order *order)
{
    struct rerun *rerun = (struct rerun *)driver;
    bool agrees = give_answer(rerun, order) == ANSWER_REFUSED;
    rerun->has_parted |= !agrees;
}

/* What the live run's requests brought is among the inputs. */
static void ask_again(struct feed_driver *driver, const struct session_name *session,
                      uint64_t first, uint64_t count)
{
    (void)driver, (void)session, (void)first, (void)count;
}

static void take_snapshot(struct feed_driver *driver, uint64_t now_ns)
{
    (void)driver, (void)now_ns;
}

static int refuse(const struct rerun *rerun, const char *why, struct hp_error *err)
{
    return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s: record %" PRIu64 " %s",
                        rerun->path, rerun->record, why);
}

static int refuse_parting(const struct rerun *rerun, struct hp_error *err)
{
    return hp_error_set(
        err, -EDOM, HP_CAUSE_FORMAT,
        "replay it with the program that recorded it; a strategy must take the time "
        "only from strategy_now_ns()",
        "%s: by record %" PRIu64 ", after %" PRIu64
        " decisions, this program has decided otherwise than the live run",
        rerun->path, rerun->record, rerun->desk.decision_count);
}

/* Settings are matched by name, since a later program may have more. */
static void place_settings(struct rerun *rerun, const struct strategy *strategy,
                           const json_t *names)
{
    sections_free(rerun->settings.sections);
    rerun->settings = settings_initial(strategy);
    rerun->overrides.count = 0;
    json_array_clear(rerun->setting_places);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *recorded = json_string_value(json_array_get(names, i));
        json_int_t place = -1;
        char name[SETTING_NAME_BYTES];
        for (size_t word = 0; recorded && word < SETTINGS_WORDS; word++)
            if (settings_name(strategy, word, name) && !strcmp(name, recorded))
                place = (json_int_t)word;
        json_array_append_new(rerun->setting_places, json_integer(place));
    }
}

static int begin_run(struct rerun *rerun, const json_t *run, struct hp_error *err)
{
    static struct feed_driver feed_driver = {ask_again, take_snapshot};
    struct engine_parts parts = {.feed_driver = &feed_driver};
    const char *strategy, *market;
    json_t *names;
    json_int_t sizes[7] = {[6] = SYSTEM_HOURS};
    int has_snapshots, must_guess = false, beats_each_second = false;
    if (json_unpack((json_t *)run, "{s?b s?b ss ss sb so sI sI sI sI sI sI s?I}",
                    "beats_each_second", &beats_each_second, "must_guess", &must_guess, "strategy",
                    &strategy, "market", &market, "has_snapshots", &has_snapshots, "settings",
                    &names, "max_id", &sizes[0], "max_shares", &sizes[1], "max_price", &sizes[2],
                    "max_symbols", &sizes[3], "max_orders", &sizes[4], "max_pages", &sizes[5],
                    "max_seconds", &sizes[6]))
        return refuse(rerun, "does not describe a run", err);
    for (const struct feed_format *const *format = feed_formats; *format; format++)
        parts.format = strcmp((*format)->name, market) != 0 ? parts.format : *format;
    if (!parts.format)
        return refuse(rerun, "names a market that this program lacks", err);
    if (rerun->strategy && strcmp(rerun->strategy, strategy) != 0)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, "leave --strategy out",
                            "%s is a run of the strategy %s", rerun->path, strategy);
    int rc = strategy_find(&parts.strategy, strategy, err);
    if (rc)
        return rc;
    parts.bounds = (struct order_bounds){(uint64_t)sizes[0], (uint32_t)sizes[1], (uint32_t)sizes[2],
                                         (uint32_t)sizes[6], beats_each_second};
    parts.capacities =
        (struct capacities){(uint64_t)sizes[3], (uint64_t)sizes[4], (uint64_t)sizes[5]};
    parts.has_snapshots = has_snapshots;
    parts.must_guess = must_guess;
    place_settings(rerun, parts.strategy, names);
    rerun->runs++;
    rerun->runs_cut_short += rerun->is_running;
    rerun->is_running = true;
    rerun->has_settings = false;
    rerun->first = rerun->end = 0;
    return desk_open(&rerun->desk, parts, err);
}

static int keep_answer(struct rerun *rerun, const struct input *input, struct hp_error *err)
{
    if (rerun->first == rerun->end)
        rerun->first = rerun->end = 0;
    if (rerun->end == rerun->capacity) {
        struct answer *answers =
            reallocarray(rerun->answers, 2 * rerun->capacity + 64, sizeof *answers);
        if (!answers)
            return file_error(err, "read", rerun->path);
        rerun->answers = answers;
        rerun->capacity = 2 * rerun->capacity + 64;
    }
    struct answer *answer = &rerun->answers[rerun->end++];
    *answer = (struct answer){.now_ns = input->now_ns, .sending = input->detail};
    memcpy(&answer->request, input->bytes.data, sizeof answer->request);
    return 0;
}

static json_int_t place_of(const struct rerun *rerun, size_t recorded_word)
{
    const json_t *place = json_array_get(rerun->setting_places, recorded_word);
    return place ? json_integer_value(place) : -1;
}

/* Its words are named as the first of the settings are. False if there is no memory. */
static bool read_section(struct rerun *rerun, struct span recorded)
{
    for (size_t i = 0; SYMBOL_BYTES + (i + 1) * sizeof(uint64_t) <= recorded.size; i++) {
        struct override override = {.offset = (size_t)place_of(rerun, i) * sizeof(uint64_t)};
        memcpy(override.symbol, recorded.data, SYMBOL_BYTES);
        memcpy(&override.value, recorded.data + SYMBOL_BYTES + i * sizeof(uint64_t),
               sizeof override.value);
        if (override.offset < sizeof(struct symbol_limits) &&
            !overrides_add(&rerun->overrides, override))
            return false;
    }
    return true;
}

/* Turns the recorded bytes into our settings. False if there is no memory. */
static bool read_settings(struct rerun *rerun, struct span *bytes)
{
    struct settings *settings = &rerun->settings;
    for (size_t i = 0; i < json_array_size(rerun->setting_places); i++)
        if (place_of(rerun, i) >= 0)
            memcpy((uint64_t *)settings + place_of(rerun, i), bytes->data + i * sizeof(uint64_t),
                   sizeof(uint64_t));
    *bytes = (struct span){(unsigned char *)settings, sizeof *settings};
    sections_free(settings->sections);
    overrides_sort(&rerun->overrides);
    rerun->has_settings =
        sections_make(&settings->sections, &rerun->overrides, &settings->limits.usual);
    rerun->overrides.count = 0;
    return rerun->has_settings;
}

static bool is_sound(const struct rerun *rerun, const struct input *input)
{
    size_t size = input->bytes.size;
    switch (input->kind) {
    case INPUT_SETTINGS:
        return size == json_array_size(rerun->setting_places) * sizeof(uint64_t);
    case INPUT_PACKET:
        return input->detail < LINE_COUNT;
    case INPUT_SNAPSHOT:
        return input->detail != SNAPSHOT_ENDED || size == sizeof(uint64_t);
    case INPUT_REPLY:
        return size == sizeof(struct reply) &&
               input->bytes.data[offsetof(struct reply, side)] <= ASK;
    case INPUT_HALT:
        return input->detail < HALT_KINDS;
    case INPUT_RESUME:
        return size == sizeof(uint32_t);
    case INPUT_POSITION:
    case INPUT_MARK:
        return size == sizeof(struct position);
    case RECORD_SECTION:
        return size >= SYMBOL_BYTES;
    case RECORD_ANSWER:
        return size == sizeof(struct answered_request);
    default:
        return input->kind < INPUT_KINDS || input->kind == RECORD_END;
    }
}

static int take_record(struct rerun *rerun, struct input *input, struct hp_error *err)
{
    if (input->kind == RECORD_RUN) {
        json_t *run = json_loadb((const char *)input->bytes.data, input->bytes.size, 0, NULL);
        int rc = begin_run(rerun, run, err);
        json_decref(run);
        return rc;
    }
    if (input->kind == RECORD_LOST)
        return refuse(rerun, "says that the recording fell behind, and lacks the rest of the run",
                      err);
    if (!rerun->is_running || !is_sound(rerun, input))
        return refuse(rerun, "is malformed", err);
    if (input->kind == RECORD_ANSWER)
        return keep_answer(rerun, input, err);
    if (input->kind == RECORD_SECTION)
        return read_section(rerun, input->bytes) ? 0 : file_error(err, "read", rerun->path);
    if (input->kind == INPUT_SETTINGS && !read_settings(rerun, &input->bytes))
        return file_error(err, "read", rerun->path);
    rerun->is_running = input->kind != RECORD_END;
    if (rerun->is_running && !rerun->has_settings)
        return refuse(rerun, "comes before the run's settings", err);
    if (rerun->is_running)
        engine_take(&rerun->desk.engine, input);

    /* Only the packets of one burst share their answers. */
    bool left_answers = rerun->first < rerun->end && input->kind != INPUT_PACKET;
    return rerun->has_parted || left_answers ? refuse_parting(rerun, err) : 0;
}

static int take_records(struct rerun *rerun, struct hp_journal_reader *reader, struct hp_error *err)
{
    int rc;
    for (struct hp_journal_record found;
         (rc = journal_next(reader, rerun->path, &found, err)) > 0;) {
        struct record_head head = {0};
        rerun->record = found.sequence;
        if (found.size_bytes >= sizeof head)
            memcpy(&head, found.bytes, sizeof head);
        if (memcmp(head.magic, RECORDING_MAGIC, sizeof head.magic) != 0)
            return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT,
                                "`tick-to-trade journal` prints a trader's journal",
                                "%s is a journal, but not one that --inputs recorded", rerun->path);
        if (head.version > RECORDING_VERSION)
            return refuse(rerun, "is of a newer version than this program", err);
        struct input input = {head.kind, head.detail, head.now_ns, head.fresh_ns,
                              .bytes = {(const unsigned char *)found.bytes + sizeof head,
                                        found.size_bytes - sizeof head}};
        if ((rc = take_record(rerun, &input, err)))
            return rc;
    }
    return rc || rerun->runs
               ? rc
               : hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s holds no run", rerun->path);
}

int replay_inputs(const struct engine_options *options, const char *path, struct hp_error *err)
{
    static struct rerun rerun;
    const struct engine *engine = &rerun.desk.engine;
    struct hp_journal_reader reader = {0};
    rerun = (struct rerun){.desk.driver = {read_time, send_request, note_refused}};
    rerun.path = path;
    rerun.strategy = options->strategy;
    rerun.setting_places = json_array();
    int rc = hp_journal_reader_open(&reader, path, err);
    if (!rc)
        rc = desk_open_decisions(&rerun.desk, options->decisions, err);
    if (!rc)
        rc = take_records(&rerun, &reader, err);
    if (options->books && engine->feeds.market.messages)
        market_print(&engine->feeds.market, stdout);
    if (!rc) {
        fprintf(
            stderr,
            "runs=%" PRIu64 " runs_cut_short=%" PRIu64 " fills=%" PRIu64 " refusals=%" PRIu64 " ",
            rerun.runs, rerun.runs_cut_short + rerun.is_running,
            engine->orders.gateway.account.fills.count, gateway_refusals(&engine->orders.gateway));
        desk_print_counts(&rerun.desk);
    }
    hp_journal_reader_close(&reader);
    json_decref(rerun.setting_places);
    sections_free(rerun.settings.sections);
    free(rerun.overrides.items);
    free(rerun.answers);
    return desk_close(&rerun.desk, options->decisions, rc, err);
}
