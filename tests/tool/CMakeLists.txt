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

foreach(name flame_files hlog use_saved)
    parallel_script(tools ${name} ${name}.sh)
endforeach()
foreach(name doctor doctor_live export_journal report top top_prometheus use)
    script(tools ${name} ${name}.sh)
endforeach()
foreach(part on_cpu off_cpu endings hosts limits syscalls)
    script(tools flame_${part} flame_live.sh $<TARGET_FILE:profiled> ${part})
endforeach()
script(guest use use_guest.sh)
