cmake_minimum_required(VERSION 3.21)

# A copy of this folder is a project of its own, which uses the installed library.
if(NOT PROJECT_NAME STREQUAL "hotpath")
    project(tick_to_trade LANGUAGES C)
    if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
        set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
    endif()
    if(NOT TARGET hotpath::diag)
        find_package(hotpath REQUIRED COMPONENTS diag OPTIONAL_COMPONENTS xdp dpdk pcap)
    endif()
    find_package(PkgConfig REQUIRED)
    pkg_check_modules(HOTPATH_DEP_EXAMPLES IMPORTED_TARGET jansson inih zlib)
    if(NOT HOTPATH_DEP_EXAMPLES_FOUND)
        message(FATAL_ERROR "tick-to-trade needs these packages: libjansson-dev libinih-dev zlib1g-dev")
    endif()

    set(CMAKE_C_STANDARD 11)
    add_compile_definitions(_GNU_SOURCE)
    add_compile_options(-Wall -Wextra -fno-omit-frame-pointer)
    # A lazily bound symbol would run the dynamic linker in the middle of a tick.
    add_link_options(LINKER:-z,now)
endif()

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
