# The subject hotpath.0.1: our own subjects' files, built against that release from the history.
# They are linked with its library into one object whose symbols are all local, so that neither
# release can call into the other.
set(release_dir ${CMAKE_CURRENT_BINARY_DIR}/release-0.1)
if(NOT EXISTS ${release_dir}/lib)
    execute_process(COMMAND git -C ${PROJECT_SOURCE_DIR} archive --output ${release_dir}.tar c5cc976 include lib
        RESULT_VARIABLE failed ERROR_QUIET)
    if(failed)
        message(STATUS "hotpath: benchmarking without release 0.1, which needs git and the history")
        return()
    endif()
    file(ARCHIVE_EXTRACT INPUT ${release_dir}.tar DESTINATION ${release_dir})
endif()

set(sources error.c cpuset.c topology.c os/*.c arena/*.c clock/s[ty]*.c hist/*.c log/*.c ring/*.c)
list(TRANSFORM sources PREPEND ${release_dir}/lib/)
file(GLOB sources ${sources})
add_library(release_library OBJECT ${sources})
target_compile_options(release_library PRIVATE -w)
add_library(release_8 OBJECT ring_hotpath.c hist_hotpath.c log_hotpath.c msgring.c)
add_library(release_56 OBJECT ring_hotpath.c)
target_compile_definitions(release_8 PRIVATE ITEM_WORDS=1)
target_compile_definitions(release_56 PRIVATE ITEM_WORDS=7)

set(objects "")
foreach(target release_library release_8 release_56)
    hotpath_own_target(${target})
    set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden EXPORT_COMPILE_COMMANDS OFF)
    target_include_directories(${target} PRIVATE ${release_dir}/include ${release_dir}/lib)
    target_compile_options(${target} PRIVATE ${aligned_loops})
    target_compile_definitions(${target} PRIVATE BENCH_OURS="hotpath.0.1" BENCH_OLD_RELEASE)
    list(APPEND objects $<TARGET_OBJECTS:${target}>)
endforeach()
add_custom_command(OUTPUT release-0.1.o
    COMMAND ${CMAKE_LINKER} -r -o release-0.1.o ${objects}
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden release-0.1.o
    DEPENDS release_library release_8 release_56 ${objects}
    COMMAND_EXPAND_LISTS VERBATIM)
target_sources(hotpath-bench PRIVATE release-0.1.o)
target_link_libraries(hotpath-bench PRIVATE ${HOTPATH_NUMA_LIBRARY})
