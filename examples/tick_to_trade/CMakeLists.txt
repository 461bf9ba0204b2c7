# All but the commands, so that other programs and the tests can use the same code.
add_library(trading STATIC
    cli.c feed.c host.c itch_file.c ladder.c market.c report.c stages.c strategy.c trader.c)
target_include_directories(trading PUBLIC .)
target_link_libraries(trading PUBLIC hotpath::hotpath PkgConfig::HOTPATH_DEP_EXAMPLES)
if(TARGET hotpath::xdp)
    target_link_libraries(trading PRIVATE hotpath::xdp)
    target_compile_definitions(trading PRIVATE WITH_XDP)
endif()

add_executable(tick-to-trade live.c main.c replay.c)
target_link_libraries(tick-to-trade PRIVATE trading)
