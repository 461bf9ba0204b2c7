hotpath_sources(sources feed orders timing)
add_library(simulation STATIC exchange.c inbox.c schedule.c ${sources})
target_include_directories(simulation PUBLIC .)
target_link_libraries(simulation PUBLIC trading)

add_executable(exchange main.c)
target_link_libraries(exchange PRIVATE simulation)
