if(NOT TARGET hotpath::xdp OR NOT TARGET hotpath::dpdk OR NOT TARGET trading OR HOTPATH_SANITIZE)
    return()
endif()

# guest_suite(NAME SOURCE...): a cmocka program that only a guest runs.
function(guest_suite name)
    add_executable(nic_${name} ${ARGN})
    hotpath_own_target(nic_${name})
    target_include_directories(nic_${name} PRIVATE ../net)
    target_compile_definitions(nic_${name} PRIVATE WHOLE_FRAMES REAL_NIC)
    target_link_libraries(nic_${name} PRIVATE test_support hotpath::xdp hotpath::dpdk)
endfunction()

guest_suite(xdp ../net/conformance.c backend_xdp.c)
guest_suite(dpdk ../net/conformance.c backend_dpdk.c)
target_compile_definitions(nic_dpdk PRIVATE OWN_STACK=1)
guest_suite(setups setups.c)
target_link_options(nic_setups PRIVATE LINKER:--wrap=rte_flow_isolate,--wrap=rte_eth_dev_start)

foreach(cases xdp zero_copy dpdk_intel dpdk_virtual)
    parallel_script(nic ${cases} guest.sh ${cases})
endforeach()
