# What each release promised. Add a folder or a file for a new one, and its line in SHA256SUMS.
foreach(archive xdp dpdk pcap diag guard)
    if(HOTPATH_SANITIZE OR NOT TARGET hotpath::${archive})
        return()
    endif()
endforeach()

function(frozen release file)
    get_filename_component(name ${file} NAME_WE)
    add_executable(frozen_${release}_${name} ${release}/${file})
    hotpath_own_target(frozen_${release}_${name})
    set_target_properties(frozen_${release}_${name} PROPERTIES CXX_STANDARD 17)
    target_link_libraries(frozen_${release}_${name} PRIVATE hotpath::hotpath ${ARGN})
endfunction()

frozen(0.1 core.c)
frozen(0.1 names.c)
frozen(0.1 handles.cpp)
frozen(0.1 ports.c hotpath::xdp hotpath::dpdk hotpath::pcap)
frozen(0.1 diagnosis.c hotpath::diag hotpath::guard)

foreach(name files interface programs)
    script(frozen ${name} ${name}.sh)
endforeach()
