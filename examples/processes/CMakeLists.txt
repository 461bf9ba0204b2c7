# program(NAME SOURCE LIBRARY...) makes bin/processes/NAME.
function(program name source)
    add_executable(processes_${name} ${source})
    finish(${name} ${ARGN})
endfunction()

function(finish name)
    target_link_libraries(processes_${name} PRIVATE ${ARGN})
    set(folder ${PROJECT_BINARY_DIR}/bin/processes)
    set_target_properties(processes_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX "" CXX_STANDARD 17
        RUNTIME_OUTPUT_DIRECTORY ${folder} LIBRARY_OUTPUT_DIRECTORY ${folder})
    hotpath_own_target(processes_${name})
endfunction()

program(feed feed.cpp hotpath::hotpath)
program(strategy-host strategy_host.cpp hotpath::diag ${CMAKE_DL_LIBS})
program(gateway gateway.cpp hotpath::hotpath)

# Two builds of one strategy, so that there is one to replace the other with.
foreach(build 1 2)
    add_library(processes_strategy-${build} MODULE strategy.cpp)
    target_compile_definitions(processes_strategy-${build} PRIVATE BUILD="${build}")
    target_compile_options(processes_strategy-${build} PRIVATE -g)
    finish(strategy-${build} hotpath::hotpath)
endforeach()
