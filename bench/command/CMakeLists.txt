# All but main, so that the tests can use the same code.
add_library(commands STATIC screen.c text.c)
hotpath_own_target(commands)
target_include_directories(commands PUBLIC .)
target_link_libraries(commands PUBLIC console hotpath::diag m)

add_executable(hotpath-command main.c)
hotpath_own_target(hotpath-command)
set_target_properties(hotpath-command PROPERTIES OUTPUT_NAME hotpath)
target_link_libraries(hotpath-command PRIVATE commands)

function(part folder)
    list(TRANSFORM ARGN PREPEND ${folder}/)
    target_sources(commands PRIVATE ${ARGN})
endfunction()

part(runs export.c join.c run.c)
part(report figures.c main.c page.c page_runs.c plot.c series.c)
part(explain causes.c chrome.c main.c words.c)
part(doctor choose.c figures.c main.c measure.c)
part(use cgroup.c host.c main.c network.c program.c show.c survey.c)
part(top json.c main.c programs.c prometheus.c screen.c window.c)
part(flame bpftrace.c folded.c main.c perf.c record.c stack.c summary.c svg.c tool.c tree.c)

foreach(file off_cpu.bt zoom.js)
    get_filename_component(name ${file} NAME_WE)
    add_custom_command(OUTPUT ${name}.c
        COMMAND ${CMAKE_COMMAND} -DINPUT=${CMAKE_CURRENT_SOURCE_DIR}/flame/${file} -DOUTPUT=${name}.c
                -DNAME=flame_${name} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
        DEPENDS flame/${file} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake VERBATIM)
    target_sources(commands PRIVATE ${name}.c)
endforeach()
