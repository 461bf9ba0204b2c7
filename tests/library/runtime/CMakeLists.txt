foreach(name counters live log pacer trace)
    suite(unit ${name})
endforeach()
