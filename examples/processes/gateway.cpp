/* Takes the strategies' orders, and records each once. A real gateway would then send it. */
#include "messages.hpp"
#include "program.hpp"

static const char usage[] = "usage: gateway SYSTEM JOURNAL\n\n"
                            "Records the orders of both lanes, until both have ended.";

/* Finds the last order of each lane that an earlier life has recorded. */
static int replay(const char *path, order (&last)[LANES], hp_error *err)
{
    hp::journal_reader reader;
    hp_journal_record record;
    int rc = reader.open(path, err);
    while (rc >= 0 && (rc = reader.next(record, err)) > 0) {
        const auto *found = static_cast<const order *>(record.bytes);
        if (record.size_bytes != sizeof(order) || found->lane >= LANES)
            return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, nullptr, "%s holds no orders", path);
        last[found->lane] = *found;
    }
    return rc;
}

/* With this, `hotpath top` shows the lane's depth, and whether its strategy is alive. */
static int open_lane(hp::process &process, hp::ring<order> &lane, const std::string &name,
                     hp_error *err)
{
    hp_counter *counter;
    if (lane.open(name.c_str(), HP_END_CONSUMER, WAITING_ORDERS, nullptr, err) ||
        process.add(name.c_str(), HP_COUNTER_RING, counter, err))
        return err->code;
    return hp_housekeeper_add_ring(&process.keeper, &lane, counter, err);
}

static int run(const std::string &system, const char *path, hp_error *err)
{
    hp::ring<order> lanes[LANES];
    hp::fanin<order> orders;
    hp::journal journal;
    hp::process process;
    hp_backoff backoff;
    hp_journal_opts whole = {};
    whole.refuse_incomplete = true;
    order last[LANES] = {};
    if (start(process, backoff, system + ".gateway", 0, err) ||
        open_lane(process, lanes[0], system + ".orders.0", err) ||
        open_lane(process, lanes[1], system + ".orders.1", err) ||
        hp_fanin_gather(&orders, lanes, LANES, err) || journal.open(path, &whole, err) ||
        replay(path, last, err) ||
        hp_housekeeper_add_journal(&process.keeper, &journal, 100000000, err))
        return err->code;

    while (!last[0].is_last || !last[1].is_last) {
        const order *next = orders.front();
        bool is_done = next && next->tick_sequence <= last[orders.lane].tick_sequence;
        if (next && !is_done) {
            HP_LOG(&process.log, "order of lane %lu for tick %lu", next->lane, next->tick_sequence);
            if ((is_done = journal.append(*next) == HP_ROOM_OK))
                last[orders.lane] = *next;
        }
        /* An order leaves its lane only once the journal has it, so no kill can lose it. */
        if (is_done)
            orders.pop();
        hp_backoff_turn(&backoff, is_done);
    }
    int rc = journal.close(err);
    return rc ? rc : process.keeper.flush(err);
}

int main(int argc, char **argv)
{
    hp_error err;
    check_usage(argc, argv, 3, usage);
    return finish(run(argv[1], argv[2], &err), err);
}
