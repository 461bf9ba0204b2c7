# The trader and the exchange as they are, with three of their calls passing through plants.c.
get_target_property(template trading SOURCE_DIR)
get_target_property(counterpart simulation SOURCE_DIR)
add_executable(hotpath-planted-trader plants.c ${template}/main.c)
add_executable(hotpath-planted-exchange plants.c ${counterpart}/main.c)
foreach(target hotpath-planted-trader hotpath-planted-exchange)
    hotpath_own_target(${target})
    target_link_libraries(${target} PRIVATE simulation strategies trading)
    target_link_options(${target} PRIVATE
        LINKER:--wrap=strategy_place,--wrap=order_link_keep_up,--wrap=publisher_publish)
endforeach()

add_executable(hotpath-planted-relay relay.c)
hotpath_own_target(hotpath-planted-relay)
target_link_libraries(hotpath-planted-relay PRIVATE hotpath::diag)
