# The command line and JSON reports, which the other programs share.
add_library(console STATIC cli.c report.c)
target_include_directories(console PUBLIC .)
target_link_libraries(console PUBLIC hotpath::hotpath PkgConfig::HOTPATH_DEP_EXAMPLES)

# All but main, so that the other layouts, the exchange and the tests can use the same code.
add_library(trading STATIC
    capture.c dashboard.c decisions.c desk.c feed.c gateway.c host.c housekeeping.c itch_file.c
    ladder.c market.c replay.c resting.c results.c risk.c session.c settings.c stages.c strategy.c
    stream.c trader.c)
target_link_libraries(trading PUBLIC console hotpath::diag)
foreach(port xdp dpdk pcap)
    if(TARGET hotpath::${port})
        string(TOUPPER WITH_${port} macro)
        target_link_libraries(trading PRIVATE hotpath::${port})
        target_compile_definitions(trading PRIVATE ${macro})
    endif()
endforeach()

add_executable(tick-to-trade main.c)
target_link_libraries(tick-to-trade PRIVATE trading)
