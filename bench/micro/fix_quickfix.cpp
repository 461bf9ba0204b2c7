/* QuickFIX with no session and no dictionary. It keeps one message and one string throughout, and
 * sets only the fields that change. Like ours, it checks a fill's length and sum.
 */
#include "fix.h"
#include "common/hex.h"

#include <quickfix/fix44/NewOrderSingle.h>

#include <cmath>
#include <vector>

namespace
{
bool encode(bench_round *round)
{
    FIX44::NewOrderSingle message;
    std::string text, id(HEX_BYTES, '0');
    message.getHeader().setField(FIX::SenderCompID("TRADER"));
    message.getHeader().setField(FIX::TargetCompID("VENUE"));
    message.set(FIX::OrdType('2'));
    message.set(FIX::TimeInForce('3'));
    message.set(FIX::HandlInst('1'));
    bench_resume();
    for (uint64_t i = 0; i < round->operations; i++) {
        const numbered_order order = order_numbered(i);
        const std::string time = FIX::UtcTimeStampConvertor::convert(
            FIX::UtcTimeStamp(static_cast<time_t>(order.wall_ns / 1000000000),
                              static_cast<int>(order.wall_ns / 1000000 % 1000)),
            3);
        hex_write(reinterpret_cast<unsigned char *>(&id[0]), order.id);
        message.getHeader().setField(FIX::MsgSeqNum(static_cast<int>(i + 1)));
        message.getHeader().setField(FIX::FIELD::SendingTime, time);
        message.setField(FIX::FIELD::TransactTime, time);
        message.set(FIX::ClOrdID(id));
        message.set(FIX::Symbol(std::string(order.symbol, 4)));
        message.set(FIX::Side(order.buys ? '1' : '2'));
        message.setField(FIX::IntField(FIX::FIELD::OrderQty, static_cast<int>(order.shares)));
        message.set(FIX::Price(order.price / 10000.0));
        message.toString(text);
        round->digest += digest_of_message(text.data(), text.size());
    }
    bench_pause();
    return true;
}

uint64_t whole(const FIX::FieldMap &fields, int tag)
{
    return static_cast<uint64_t>(FIX::IntConvertor::convert(fields.getField(tag)));
}

bool decode(bench_round *round)
{
    namespace tag = FIX::FIELD;
    std::vector<std::string> fills;
    FIX::Message message;
    for (uint64_t i = 0; i < FIX_FILLS; i++)
        fills.emplace_back(fill_numbered(i).bytes);
    bench_resume();
    for (uint64_t i = 0; i < round->operations; i++) {
        uint64_t id = 0;
        message.setString(fills[i % FIX_FILLS], true);
        hex_read(reinterpret_cast<const unsigned char *>(message.getField(tag::ClOrdID).data()),
                 &id);
        double price = FIX::DoubleConvertor::convert(message.getField(tag::LastPx));
        round->digest += whole(message.getHeader(), tag::MsgSeqNum) + id +
                         whole(message, tag::ExecID) + whole(message, tag::LastQty) +
                         static_cast<uint64_t>(std::llround(price * 10000)) +
                         whole(message, tag::CumQty) + (message.getField(tag::Side)[0] == '1') +
                         static_cast<unsigned char>(message.getField(tag::Symbol)[0]) +
                         (message.getField(tag::ExecType)[0] == 'F');
    }
    bench_pause();
    return true;
}
} // namespace

BENCH_SUBJECTS
{
    bench_add({"fix.encode", "QuickFIX", nullptr, 0, FIX_OPERATIONS, 0, nullptr, nullptr, encode,
               nullptr});
    bench_add({"fix.decode", "QuickFIX", nullptr, 0, FIX_OPERATIONS, 0, nullptr, nullptr, decode,
               nullptr});
}
