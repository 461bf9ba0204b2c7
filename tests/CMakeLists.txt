hotpath_optional(CMOCKA "libcmocka-dev" MODULES cmocka)
if(NOT HOTPATH_HAVE_CMOCKA)
    message(FATAL_ERROR "The tests need pkg-config and libcmocka-dev")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_support STATIC support/fake_host.c support/net.c support/test.c)
hotpath_own_target(test_support)
target_include_directories(test_support PUBLIC support ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(test_support PUBLIC hotpath::hotpath PkgConfig::HOTPATH_DEP_CMOCKA)
target_compile_definitions(test_support PUBLIC GOLDEN_DIR="${CMAKE_CURRENT_SOURCE_DIR}/release/golden")
if(HOTPATH_SANITIZE OR CMAKE_CROSSCOMPILING)
    target_compile_definitions(test_support PUBLIC TEST_INSTRUMENTED)
endif()
if(CMAKE_CROSSCOMPILING)
    target_compile_definitions(test_support PUBLIC TEST_EMULATED)
endif()

# suite(LABEL NAME [SOURCES ...] [LINK ...]): a cmocka program, from NAME.c by default.
# The target LABEL_tests builds all of a label's.
function(suite label name)
    cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
    if(NOT arg_SOURCES)
        set(arg_SOURCES ${name}.c)
    endif()
    add_executable(${label}_${name} ${arg_SOURCES})
    hotpath_own_target(${label}_${name})
    target_link_libraries(${label}_${name} PRIVATE test_support ${arg_LINK})
    add_test(NAME ${label}.${name} COMMAND ${label}_${name})
    set_tests_properties(${label}.${name} PROPERTIES LABELS ${label} TIMEOUT 300)
    if(NOT TARGET ${label}_tests)
        add_custom_target(${label}_tests)
    endif()
    add_dependencies(${label}_tests ${label}_${name})
endfunction()

# script(LABEL NAME FILE [ARGUMENT...]): a shell test, which gets the programs' folder first.
# It runs alone.
function(script label name file)
    add_test(NAME ${label}.${name}
        COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/bin ${ARGN})
    set_tests_properties(${label}.${name} PROPERTIES
        LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77 RUN_SERIAL TRUE)
endfunction()

# parallel_script(...): likewise, for one that spins on no core, and so may run beside another test.
function(parallel_script label name)
    script(${ARGV})
    set_tests_properties(${label}.${name} PROPERTIES RUN_SERIAL FALSE)
endfunction()

# also_label(LABEL TEST...)
function(also_label label)
    set_property(TEST ${ARGN} APPEND PROPERTY LABELS ${label})
endfunction()

# fuzzer(NAME SOURCE...): fuzz_NAME.c under libFuzzer, which comes with clang. It compiles the
# sources under test itself, to instrument them.
function(fuzzer name)
    if(NOT CMAKE_C_COMPILER_ID STREQUAL "Clang" OR HOTPATH_SANITIZE OR NOT TARGET trading)
        return()
    endif()
    list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/)
    add_executable(fuzz_${name} fuzz_${name}.c ${ARGN})
    hotpath_own_target(fuzz_${name})
    target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/tests/support)
    target_compile_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer,address,undefined)
    target_link_libraries(fuzz_${name} PRIVATE trading)
    add_test(NAME fuzz.${name} COMMAND fuzz_${name} -seed=1 -max_total_time=10 -max_len=2048 -len_control=10 -verbosity=0)
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 120)
endfunction()

# A build without the programs has not looked for a C++ compiler yet.
if(NOT CMAKE_CROSSCOMPILING)
    include(CheckLanguage)
    check_language(CXX)
endif()
if(CMAKE_CXX_COMPILER AND NOT CMAKE_CROSSCOMPILING)
    enable_language(CXX)
endif()
hotpath_optional(SECCOMP "libseccomp-dev" MODULES libseccomp)

foreach(folder host primitives runtime journal plugins net tcp nic diag guard model)
    add_subdirectory(library/${folder})
endforeach()
add_subdirectory(release)
if(TARGET trading)
    add_subdirectory(examples)
    add_subdirectory(tool)
    add_subdirectory(bench)
endif()
