foreach(name causes doctor_choose)
    suite(tools ${name} LINK commands)
endforeach()

add_executable(planted planted.c)
hotpath_own_target(planted)
target_link_libraries(planted PRIVATE commands)

# A sanitizer's own frames and threads would be in its profile.
add_executable(profiled profiled.c)
hotpath_own_target(profiled)
target_compile_options(profiled PRIVATE -O2 -fno-sanitize=all)
target_link_options(profiled PRIVATE -pthread -fno-sanitize=all)

# One program as two builds, and as one that has no build id.
foreach(build served served_again served_unmarked)
    add_executable(${build} served.cpp)
    hotpath_own_target(${build})
    target_compile_options(${build} PRIVATE -O2 -g -fomit-frame-pointer)
    target_link_libraries(${build} PRIVATE hotpath::diag)
endforeach()
target_link_options(served PRIVATE LINKER:--build-id)
target_link_options(served_again PRIVATE LINKER:--build-id=0x0123456789abcdef)
target_link_options(served_unmarked PRIVATE LINKER:--build-id=none)

add_executable(backlog backlog.c)
hotpath_own_target(backlog)
target_link_libraries(backlog PRIVATE hotpath::hotpath)

foreach(name explain_files flame_files hlog ls series use_saved)
    parallel_script(tools ${name} ${name}.sh)
endforeach()
foreach(name doctor doctor_live explain_functions export_journal report top top_prometheus use)
    script(tools ${name} ${name}.sh)
endforeach()
foreach(part on_cpu off_cpu endings hosts limits syscalls)
    script(tools flame_${part} flame_live.sh $<TARGET_FILE:profiled> ${part})
endforeach()
script(guest use use_guest.sh)
