add_executable(two-threads two_threads.c)
target_link_libraries(two-threads PRIVATE strategies trading)

add_executable(six-threads six_threads.c)
target_link_libraries(six-threads PRIVATE common)

add_executable(per-node per_node.c)
target_link_libraries(per-node PRIVATE strategies trading)
