hotpath_optional(CMOCKA "libcmocka-dev" MODULES cmocka)
if(NOT HOTPATH_HAVE_CMOCKA)
    message(FATAL_ERROR "The tests need pkg-config and libcmocka-dev")
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

add_library(test_support STATIC support/fake_host.c support/net.c support/test.c)
hotpath_own_target(test_support)
target_include_directories(test_support PUBLIC support ${PROJECT_SOURCE_DIR}/lib)
target_link_libraries(test_support PUBLIC hotpath::hotpath PkgConfig::HOTPATH_DEP_CMOCKA)
if(HOTPATH_SANITIZE OR CMAKE_CROSSCOMPILING)
    target_compile_definitions(test_support PUBLIC TEST_INSTRUMENTED)
endif()

# suite(LABEL NAME [SOURCES ...] [LINK ...]): a cmocka program, from LABEL/NAME.c by default.
# The target LABEL_tests builds all of a label's.
function(suite label name)
    cmake_parse_arguments(arg "" "" "SOURCES;LINK" ${ARGN})
    if(NOT arg_SOURCES)
        set(arg_SOURCES ${label}/${name}.c)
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
function(script label name file)
    add_test(NAME ${label}.${name}
        COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${PROJECT_BINARY_DIR}/bin ${ARGN})
    set_tests_properties(${label}.${name} PROPERTIES
        LABELS ${label} TIMEOUT 600 SKIP_RETURN_CODE 77 RUN_SERIAL TRUE)
endfunction()

foreach(name affinity arena clock cpuset frame hist pool port ring topology)
    suite(unit ${name})
endforeach()

suite(ports conformance_socket SOURCES ports/conformance.c ports/backend_socket.c)
if(TARGET hotpath::xdp)
    foreach(mode copy generic)
        string(TOUPPER HP_XDP_${mode} constant)
        suite(ports conformance_xdp_${mode} SOURCES ports/conformance.c ports/backend_xdp.c
            LINK hotpath::xdp)
        target_compile_definitions(ports_conformance_xdp_${mode} PRIVATE XDP_MODE=${constant})
    endforeach()
endif()

if(TARGET trading)
    suite(example books LINK simulation)
    foreach(name books cleanup headers refusals tshark unprivileged)
        script(programs ${name} programs/${name}.sh)
    endforeach()
    script(programs live_socket programs/live.sh socket generated)
    script(programs live_xdp programs/live.sh xdp generated)
    script(programs live_xdp_sample programs/live.sh xdp sample)
endif()
