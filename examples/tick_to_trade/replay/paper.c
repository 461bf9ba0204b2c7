#include "replay/paper.h"
#include "orders/decisions.h"

static void owe(struct paper *paper, enum reply_kind kind, const struct order *order)
{
    if (paper->count < PAPER_REPLIES)
        paper->replies[(paper->first + paper->count++) % PAPER_REPLIES] =
            (struct reply){.kind = kind,
                           .id = order->id,
                           .old_id = order->old_id,
                           .shares = order->shares,
                           .price = order->price};
}

static void write_down(struct paper *paper, struct order *order, const struct book *book)
{
    order->id = ++paper->orders;
    order->cause = paper->gateway.tick.sequence;
    memcpy(order->symbol, book->symbol, SYMBOL_BYTES);
    if (paper->decisions)
        decisions_write(paper->decisions, order);
}

static order_handle place(struct gateway *gateway, const struct book *book, enum side side,
                          uint32_t shares, uint32_t price, uint32_t time_in_force_s)
{
    struct paper *paper = (struct paper *)gateway;
    struct order order = {
        .shares = shares, .price = price, .time_in_force_s = time_in_force_s, .side = side == ASK};
    struct holding *holding = account_holding(&gateway->account, book);
    write_down(paper, &order, book);
    if (!holding || !shares || gateway->account.open_count == MAX_OPEN_ORDERS)
        return 0;
    owe(paper, REPLY_ACCEPTED, &order);
    if (time_in_force_s == IMMEDIATE_OR_CANCEL)
        owe(paper, REPLY_CANCELED, &order);
    return account_open(&gateway->account, holding, book, &order)->handle;
}

static bool replace(struct gateway *gateway, order_handle handle, uint32_t shares, uint32_t price)
{
    struct open_order *open = account_order(&gateway->account, handle);
    if (!open || open->next_id || open->is_unwanted || !shares || !open->time_in_force_s)
        return false;
    struct order order = {.old_id = open->id, .shares = shares, .price = price, .side = open->side};
    write_down((struct paper *)gateway, &order, open->book);
    account_note_replace(open, &order);
    owe((struct paper *)gateway, REPLY_REPLACED, &order);
    return true;
}

static void cancel(struct gateway *gateway, order_handle handle)
{
    struct open_order *open = account_order(&gateway->account, handle);
    if (!open || open->is_unwanted)
        return;
    open->is_unwanted = true;
    owe((struct paper *)gateway, REPLY_CANCELED,
        &(struct order){.id = open->next_id ? open->next_id : open->id, .shares = UINT32_MAX});
}

const struct order_calls paper_calls = {place, replace, cancel};

void paper_reply(struct paper *paper, struct context *context)
{
    paper->gateway.tick.sequence = 0;
    for (size_t left = paper->count; left; left--) {
        struct reply reply = paper->replies[paper->first++ % PAPER_REPLIES];
        struct fate fate;
        paper->count--;
        if (account_book(&paper->gateway.account, &reply, &fate) == BOOKED &&
            context->strategy.on_fate)
            context->strategy.on_fate(context, &fate);
    }
}
