# The hotpath command, and the scripts in bench/ that use it.
foreach(name causes doctor_choose recorder)
    suite(tools ${name} SOURCES ${name}.c LINK commands)
endforeach()
set_property(TEST tools.recorder PROPERTY RUN_SERIAL TRUE)

add_executable(planted planted.c)
hotpath_own_target(planted)
target_link_libraries(planted PRIVATE console)

# A sanitizer's own frames and threads would be in its profile.
add_executable(profiled profiled.c)
hotpath_own_target(profiled)
target_compile_options(profiled PRIVATE -O2 -fno-sanitize=all)
target_link_options(profiled PRIVATE -pthread -fno-sanitize=all)

foreach(name doctor doctor_live experiments flame_files hlog load pillars report top top_prometheus use
        use_saved)
    script(tools ${name} ${name}.sh)
endforeach()
foreach(part on_cpu off_cpu endings hosts limits syscalls)
    script(tools flame_${part} flame_live.sh $<TARGET_FILE:profiled> ${part})
endforeach()
script(guest use ../guest/use.sh)
