/* The usual book: std::unordered_map of orders, and a std::map of levels for each side. The table
 * is reserved beforehand, and an order remembers its level, so that only an add searches the map.
 */
#include "day.h"
#include "venues/nasdaq/wire.h"

#include <map>
#include <unordered_map>
#include <vector>

namespace
{
/* Keys are prices, negated for bids, so that the best comes first. */
using levels = std::map<int64_t, uint64_t>;
using level = std::pair<int64_t, uint64_t>;

struct book {
    levels sides[2];
    uint64_t volume, top_changes;
};

struct order {
    book *owner;
    levels::iterator at;
    uint32_t shares;
    bool sells;
};

level best_of(const levels &side)
{
    return side.empty() ? level{} : level{*side.begin()};
}

struct market {
    std::vector<book> books{65536};
    std::unordered_map<uint64_t, order> orders;
    const unsigned char *next_packet = nullptr;

    void add(book *owner, bool sells, uint64_t reference, uint32_t shares, int64_t price)
    {
        auto at = owner->sides[sells].try_emplace(sells ? price : -price).first;
        at->second += shares;
        orders.emplace(reference, order{owner, at, shares, sells});
    }

    void change(const unsigned char *message)
    {
        auto found = orders.find(get64(message + 11));
        if (found == orders.end())
            return;
        const order old = found->second;
        const unsigned char type = message[0];
        const uint32_t shares = type == 'D' || type == 'U' ? old.shares : get32(message + 19);
        levels &side = old.owner->sides[old.sells];
        const level before = best_of(side);
        if (!(old.at->second -= shares))
            side.erase(old.at);
        if (!(found->second.shares -= shares))
            orders.erase(found);
        if (type == 'U')
            add(old.owner, old.sells, get64(message + 19), get32(message + 27),
                get32(message + 31));
        if (type == 'E' || (type == 'C' && message[31] == 'Y'))
            old.owner->volume += shares;
        old.owner->top_changes += best_of(side) != before;
    }

    void apply(const unsigned char *message)
    {
        book &located = books[get16(message + 1)];
        const unsigned char type = message[0];
        if (type == 'A' || type == 'F') {
            const bool sells = message[19] == 'S';
            const level before = best_of(located.sides[sells]);
            add(&located, sells, get64(message + 11), get32(message + 20), get32(message + 32));
            located.top_changes += best_of(located.sides[sells]) != before;
        } else if (type == 'D' || type == 'U' || type == 'E' || type == 'X' || type == 'C') {
            change(message);
        } else if (type == 'P' || type == 'Q') {
            located.volume += type == 'P' ? get32(message + 20) : get64(message + 11);
        }
    }
};

void *open_market(const bench_round *round)
{
    const day *packed = day_of(round->operations);
    auto *all = new market;
    all->orders.reserve(2 * packed->live_orders);
    all->next_packet = packed->packets;
    return all;
}

void close_market(void *state)
{
    delete static_cast<market *>(state);
}

bool run_round(bench_round *round)
{
    market &all = *static_cast<market *>(round->state);
    const unsigned char *at = all.next_packet;
    bench_resume();
    for (uint64_t left = round->operations; left;) {
        unsigned count = get16(at + 2 + 18);
        for (at += 2 + 20, left -= count; count; count--, at += 2 + get16(at))
            all.apply(at + 2);
    }
    all.next_packet = at;
    bench_pause();

    round->digest = all.orders.size();
    for (size_t locate = 0; locate < all.books.size(); locate++) {
        const book &each = all.books[locate];
        const level bid = best_of(each.sides[0]), ask = best_of(each.sides[1]);
        round->digest += digest_of_book(locate, static_cast<uint64_t>(-bid.first), bid.second,
                                        static_cast<uint64_t>(ask.first), ask.second, each.volume,
                                        each.top_changes);
    }
    return true;
}
} // namespace

BENCH_SUBJECTS
{
    add_book_subject("std", open_market, close_market, run_round);
}
