add_executable(hotpath-clock-drift clock_drift.c)
hotpath_own_target(hotpath-clock-drift)
target_link_libraries(hotpath-clock-drift PRIVATE hotpath::hotpath)

# The rest use the example's books, its generator and its command line.
if(TARGET trading)
    add_executable(hotpath-echo pipeline/echo.c)
    hotpath_own_target(hotpath-echo)
    target_link_libraries(hotpath-echo PRIVATE trading)
    add_subdirectory(micro)
    add_subdirectory(pillars)
    add_subdirectory(experiments)
endif()
