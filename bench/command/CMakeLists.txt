add_executable(hotpath-command main.c screen.c text.c)
hotpath_own_target(hotpath-command)
set_target_properties(hotpath-command PROPERTIES OUTPUT_NAME hotpath)
target_include_directories(hotpath-command PRIVATE .)
target_link_libraries(hotpath-command PRIVATE console hotpath::diag m)

function(part folder)
    list(TRANSFORM ARGN PREPEND ${folder}/)
    target_sources(hotpath-command PRIVATE ${ARGN})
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
    target_sources(hotpath-command PRIVATE ${name}.c)
endforeach()
