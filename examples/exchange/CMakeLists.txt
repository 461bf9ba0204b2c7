add_library(simulation STATIC generator.c publisher.c server.c source.c venue.c)
target_include_directories(simulation PUBLIC .)
target_link_libraries(simulation PUBLIC trading)

add_executable(exchange exchange.c inbox.c main.c schedule.c summary.c timing.c)
target_link_libraries(exchange PRIVATE simulation)
