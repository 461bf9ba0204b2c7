foreach(name days faults)
    suite(example ${name} SOURCES ${name}.c world.c LINK strategies trading simulation)
    target_link_options(example_${name} PRIVATE LINKER:--wrap=clock_gettime)
endforeach()
