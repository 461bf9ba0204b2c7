foreach(name books feed gateway session settings)
    suite(example ${name} LINK trading simulation)
endforeach()
target_compile_definitions(example_settings PRIVATE
    SAMPLE="${PROJECT_SOURCE_DIR}/examples/tick_to_trade/settings.ini")

set(template examples/tick_to_trade)
fuzzer(mold ${template}/nasdaq/feed.c)
fuzzer(itch ${template}/nasdaq/itch.c ${template}/book/market.c ${template}/book/ladder.c
    ${template}/book/side.c ${template}/book/order_index.c ${template}/strategies/follow.c)
fuzzer(soup ${template}/nasdaq/stream.c ${template}/nasdaq/session.c ${template}/orders/risk.c)
