foreach(name counters live log pacer trace)
    suite(unit ${name})
endforeach()

suite(unit log_drain)
if(CMAKE_CXX_COMPILER_LOADED)
    suite(unit log_cxx SOURCES log_cxx.cpp)
    set_target_properties(unit_log_cxx PROPERTIES CXX_STANDARD 17)
endif()
