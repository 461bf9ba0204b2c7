add_library(simulation STATIC
    exchange.c generator.c inbox.c publisher.c schedule.c server.c source.c summary.c timing.c venue.c)
target_include_directories(simulation PUBLIC .)
target_link_libraries(simulation PUBLIC trading)

add_executable(exchange main.c)
target_link_libraries(exchange PRIVATE simulation)
