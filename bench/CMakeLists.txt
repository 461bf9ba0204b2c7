add_executable(hotpath-clock-drift clock_drift.c)
hotpath_own_target(hotpath-clock-drift)
target_link_libraries(hotpath-clock-drift PRIVATE hotpath::hotpath)
