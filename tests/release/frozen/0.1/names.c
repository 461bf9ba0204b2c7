/* Every public field, enumerator and macro. Compiling it is the test. */
#include <hotpath/affinity.h>
#include <hotpath/arch.h>
#include <hotpath/arena.h>
#include <hotpath/clock.h>
#include <hotpath/counters.h>
#include <hotpath/cpuset.h>
#include <hotpath/doctor.h>
#include <hotpath/dpdk.h>
#include <hotpath/endpoint.h>
#include <hotpath/error.h>
#include <hotpath/guard.h>
#include <hotpath/hist.h>
#include <hotpath/hlog.h>
#include <hotpath/live.h>
#include <hotpath/log.h>
#include <hotpath/msgring.h>
#include <hotpath/pacer.h>
#include <hotpath/pcap.h>
#include <hotpath/placement.h>
#include <hotpath/pool.h>
#include <hotpath/port.h>
#include <hotpath/recorder.h>
#include <hotpath/resident.h>
#include <hotpath/ring.h>
#include <hotpath/ring_common.h>
#include <hotpath/skew.h>
#include <hotpath/socket.h>
#include <hotpath/topology.h>
#include <hotpath/trace.h>
#include <hotpath/version.h>
#include <hotpath/xdp.h>

#define HAS(type, field) _Static_assert(offsetof(struct type, field) < sizeof(struct type), #field)
#define IS(name, value) _Static_assert((name) == (value), #name)

HAS(hp_thread_opts, name);
HAS(hp_thread_opts, stack_bytes);
HAS(hp_thread_usage, page_faults);
HAS(hp_thread_usage, voluntary_switches);
HAS(hp_thread_usage, involuntary_switches);

HAS(hp_arena_opts, place);
HAS(hp_arena_opts, node);
HAS(hp_arena_opts, iface);
HAS(hp_arena_opts, pages);
HAS(hp_arena_opts, allow);
HAS(hp_arena, base);
HAS(hp_arena, size_bytes);
HAS(hp_arena, used_bytes);
HAS(hp_arena, pages);
HAS(hp_arena, node);
HAS(hp_arena, locked);
HAS(hp_arena_wrap_opts, lock);
IS(HP_PAGES_SMALL, 0);
IS(HP_PAGES_TRANSPARENT, 1);
IS(HP_PAGES_2MIB, 2);
IS(HP_PAGES_1GIB, 3);
IS(HP_PLACE_DEFAULT, 0);
IS(HP_PLACE_NODE, 1);
IS(HP_PLACE_NIC, 2);

HAS(hp_clock_opts, calibration_ns);
HAS(hp_clock_opts, allow_system);
HAS(hp_clock_opts, use_system);
HAS(hp_clock, source);
HAS(hp_clock_offset, offset_ns);
HAS(hp_clock_offset, error_ns);
IS(HP_CLOCK_COUNTER, 0);
IS(HP_CLOCK_SYSTEM, 1);

HAS(hp_counters_opts, max_count);
HAS(hp_counters_opts, hist_bytes);
HAS(hp_counters_opts, memory);
HAS(hp_counters_opts, file_mode);
HAS(hp_counters_opts, unlocked_hists);
HAS(hp_counters, name);
HAS(hp_counters, memory);
HAS(hp_counters_view, name);
HAS(hp_counters_view, pid);
HAS(hp_counters_view, started_ns);
HAS(hp_counter_reading, name);
HAS(hp_counter_reading, kind);
HAS(hp_counter_reading, value);
HAS(hp_counter_reading, capacity);
HAS(hp_counter_reading, full_count);
HAS(hp_counter_reading, high_water);
HAS(hp_counter_reading, port);
HAS(hp_counter_reading, hist);
IS(HP_COUNTER_EVENTS, 0);
IS(HP_COUNTER_ERRORS, 1);
IS(HP_COUNTER_GAUGE, 2);
IS(HP_COUNTER_HIST, 3);
IS(HP_COUNTER_RING, 4);
IS(HP_COUNTER_POOL, 5);
IS(HP_COUNTER_PORT, 6);

HAS(hp_check, id);
HAS(hp_check, status);
HAS(hp_check, found);
HAS(hp_check, why);
HAS(hp_check, fix);
HAS(hp_check, needs_reboot);
HAS(hp_check, bounces_link);
HAS(hp_doctor_opts, hot);
HAS(hp_doctor_opts, iface);
HAS(hp_doctor_opts, root);
HAS(hp_doctor_opts, observe);
HAS(hp_doctor_opts, locked_bytes);
HAS(hp_doctor_opts, huge_pages_bytes);
HAS(hp_doctor_opts, receive_buffer_bytes);
HAS(hp_doctor_opts, group_count);
IS(HP_CHECK_UNKNOWN, 0);
IS(HP_CHECK_OK, 1);
IS(HP_CHECK_WARN, 2);
IS(HP_CHECK_FAIL, 3);
IS(HP_CHECK_NOT_APPLICABLE, 4);

HAS(hp_dpdk_start_opts, housekeeping);
HAS(hp_dpdk_start_opts, log);
HAS(hp_dpdk_opts, device);
HAS(hp_dpdk_opts, rx_descriptors);
HAS(hp_dpdk_opts, tx_descriptors);
HAS(hp_dpdk_opts, promiscuous);
HAS(hp_dpdk_opts, verify_udp_checksums);
HAS(hp_dpdk_opts, vlan_id);
HAS(hp_dpdk_opts, allow);
HAS(hp_dpdk_opts, ip);
HAS(hp_dpdk_opts, gateway_ip);
HAS(hp_dpdk_opts, prefix_length);
HAS(hp_dpdk_opts, next_hop_mac);
HAS(hp_dpdk_opts, timeout_ns);
HAS(hp_dpdk_opts, mempool);
HAS(hp_dpdk_opts, queue);
HAS(hp_dpdk_info, port_id);
HAS(hp_dpdk_info, node);
HAS(hp_dpdk_info, locked);
HAS(hp_dpdk_info, isolated);
HAS(hp_dpdk_info, source);

HAS(hp_endpoint, ip);
HAS(hp_endpoint, port);
HAS(hp_line, to);
HAS(hp_line, source_ip);
HAS(hp_routes, iface);
HAS(hp_routes, lines);
HAS(hp_routes, line_count);
HAS(hp_routes, destinations);
HAS(hp_routes, destination_count);
HAS(hp_routes, multicast_ttl);

HAS(hp_error, code);
HAS(hp_error, cause);
HAS(hp_error, what);
HAS(hp_error, fix);
IS(HP_CAUSE_NONE, 0);
IS(HP_CAUSE_ARGUMENT, 1);
IS(HP_CAUSE_NO_SPACE, 2);
IS(HP_CAUSE_MEMLOCK, 3);
IS(HP_CAUSE_HUGE_PAGES, 4);
IS(HP_CAUSE_NODE, 5);
IS(HP_CAUSE_CPU, 6);
IS(HP_CAUSE_CLOCK, 7);
IS(HP_CAUSE_INTERFACE, 8);
IS(HP_CAUSE_ADDRESS, 9);
IS(HP_CAUSE_PRIVILEGE, 10);
IS(HP_CAUSE_BUSY, 11);
IS(HP_CAUSE_NOT_FOUND, 12);
IS(HP_CAUSE_FORMAT, 13);
IS(HP_CAUSE_UNSUPPORTED, 14);
IS(HP_CAUSE_SYSTEM, 15);

HAS(hp_guard_opts, trap);
HAS(hp_guard_opts, allow_unwatched);
HAS(hp_guard_site, kind);
HAS(hp_guard_site, count);
HAS(hp_guard_site, call);
HAS(hp_guard_site, function);
HAS(hp_guard_site, source);
HAS(hp_guard_site, callers);
IS(HP_GUARD_SYSCALL, 1);
IS(HP_GUARD_ALLOCATION, 2);
IS(HP_GUARD_FREE, 4);
IS(HP_GUARD_PAGE_FAULT, 8);
IS(HP_GUARD_VOLUNTARY_SWITCH, 16);
IS(HP_GUARD_INVOLUNTARY_SWITCH, 32);
IS(HP_GUARD_ALLOWED_SYSCALL, 64);
IS(HP_GUARD_AVOIDABLE, 31);

HAS(hp_hist_opts, highest);
HAS(hp_hist_opts, digits);
HAS(hp_hist, memory);
HAS(hp_hist, memory_bytes);
HAS(hp_hist, highest);
HAS(hp_hist, digits);
HAS(hp_hist_summary, count);
HAS(hp_hist_summary, overflow);
HAS(hp_hist_summary, min);
HAS(hp_hist_summary, p50);
HAS(hp_hist_summary, p95);
HAS(hp_hist_summary, p99);
HAS(hp_hist_summary, p99_9);
HAS(hp_hist_summary, max);
HAS(hp_hist_summary, mean);
HAS(hp_hist_bucket, lowest);
HAS(hp_hist_bucket, highest);
HAS(hp_hist_bucket, count);
HAS(hp_hist_bucket, cumulative_count);

HAS(hp_hlog_interval, tag);
HAS(hp_hlog_interval, start_ns);
HAS(hp_hlog_interval, length_ns);
HAS(hp_hlog_interval, digits);
HAS(hp_hlog_interval, unit);
HAS(hp_hlog_reader_opts, max_inflated_bytes);
HAS(hp_hlog_reader, line);

HAS(hp_live_opts, versions);
HAS(hp_live_opts, on_free);
HAS(hp_live_opts, context);

HAS(hp_log_opts, capacity_bytes);
HAS(hp_log_entry, ticks);
HAS(hp_log_entry, file);
HAS(hp_log_entry, line);
HAS(hp_log_entry, text);

HAS(hp_msgring, producer);
HAS(hp_msgring, consumer);
HAS(hp_msgring, max_size_bytes);
HAS(hp_msgring, capacity_bytes);
HAS(hp_msgring, memory);
IS(HP_ROOM_OK, 0);
IS(HP_ROOM_FULL, 1);
IS(HP_ROOM_TOO_BIG, 2);

HAS(hp_pacer_opts, pace);
HAS(hp_pacer_opts, burst_count);
HAS(hp_pacer_opts, seed);
HAS(hp_pacer_opts, late_ns);
HAS(hp_pacer_opts, max_behind_ns);
HAS(hp_pacer_opts, window);
HAS(hp_pacer, due_ns);
HAS(hp_pacer, taken);
HAS(hp_pacer, late);
HAS(hp_pacer, dropped);
HAS(hp_pacer, unfinished);
IS(HP_PACE_FIXED, 0);
IS(HP_PACE_POISSON, 1);
IS(HP_PACE_BURSTY, 2);

HAS(hp_pcap_opts, speed);
HAS(hp_pcap_opts, max_payload_bytes);
HAS(hp_pcap_opts, rx_packets);
HAS(hp_pcap_opts, stream);
HAS(hp_pcap_tap_opts, capacity_bytes);

HAS(hp_placement, hot);
HAS(hp_placement, housekeeping);
HAS(hp_placement_opts, root);
HAS(hp_placement_opts, on_node);
HAS(hp_placement_opts, node);

HAS(hp_pool_opts, align_bytes);
HAS(hp_pool, count);
HAS(hp_pool, size_bytes);
IS(HP_POOL_OK, 0);
IS(HP_POOL_EXHAUSTED, 1);
IS(HP_POOL_FOREIGN, 2);
IS(HP_POOL_NOT_IN_USE, 3);
IS(HP_POOL_WRITTEN_AFTER_PUT, 4);

HAS(hp_packet, data);
HAS(hp_packet, size_bytes);
HAS(hp_packet, line);
HAS(hp_packet, stamp_clock);
HAS(hp_packet, stamp_ns);
HAS(hp_packet, from);
HAS(hp_packet, handle);
HAS(hp_port_counters, received);
HAS(hp_port_counters, sent);
HAS(hp_port_counters, send_full);
HAS(hp_port_counters, send_failed);
HAS(hp_port_counters, send_dropped);
HAS(hp_port_counters, send_kicks);
HAS(hp_port_counters, rx_dropped);
HAS(hp_port_counters, rx_ring_full);
HAS(hp_port_counters, rx_no_buffer);
HAS(hp_port_counters, rx_malformed);
HAS(hp_port_counters, rx_wrong_queue);
HAS(hp_port_counters, rx_other);
HAS(hp_port_ops, receive);
HAS(hp_port_ops, release);
HAS(hp_port_ops, reserve);
HAS(hp_port_ops, commit);
HAS(hp_port_ops, abort);
HAS(hp_port_ops, idle);
HAS(hp_port_ops, read_counters);
HAS(hp_port_ops, close);
HAS(hp_port, ops);
HAS(hp_port, destination_count);
HAS(hp_port, max_payload_bytes);
HAS(hp_port, name);
HAS(hp_port, mode);
HAS(hp_port, queued);
HAS(hp_port, last_error);
HAS(hp_port, received);
HAS(hp_port, sends);
IS(HP_STAMP_NONE, 0);
IS(HP_STAMP_MONOTONIC, 1);
IS(HP_STAMP_WALL, 2);
IS(HP_STAMP_NIC, 3);
IS(HP_STAMP_CAPTURE, 4);
IS(HP_SEND_SENT, 0);
IS(HP_SEND_QUEUED, 1);
IS(HP_SEND_FULL, 2);
IS(HP_SEND_FAILED, 3);
IS(HP_WAIT_SPIN, 0);
IS(HP_WAIT_BLOCK, 1);
IS(HP_WAIT_BUSY_POLL, 2);

HAS(hp_event, start_ns);
HAS(hp_event, end_ns);
HAS(hp_event, detail);
HAS(hp_event, kind);
HAS(hp_event, name);
HAS(hp_event, wall_offset_ns);
HAS(hp_recorder_opts, long_ns);
HAS(hp_recorder_opts, allow_less);
HAS(hp_recorder, recorded);
HAS(hp_recorder_reader, recorded);
HAS(hp_recorder_reader, long_ns);
HAS(hp_recorder_reader, cut);
IS(HP_EVENT_PREEMPTED, 0);
IS(HP_EVENT_BLOCKED, 1);
IS(HP_EVENT_THROTTLED, 2);
IS(HP_EVENT_PAGE_FAULT, 3);
IS(HP_EVENT_INTERRUPT, 4);
IS(HP_EVENT_STALL, 5);
IS(HP_EVENT_BUSY, 6);
IS(HP_EVENT_LOST, 7);
IS(HP_EVENT_PROGRESS, 8);

HAS(hp_resident_opts, stack_bytes);
HAS(hp_resident_opts, allow);
HAS(hp_resident, stack_bytes);
HAS(hp_resident, code_bytes);
HAS(hp_resident, stack_locked);
HAS(hp_resident, code_locked);

HAS(hp_ring, producer);
HAS(hp_ring, consumer);
HAS(hp_ring, size_bytes);
HAS(hp_ring, capacity);
HAS(hp_ring, memory);

HAS(hp_ring_opts, memory);
HAS(hp_ring_opts, mode);
HAS(hp_ring_stats, depth);
HAS(hp_ring_stats, full_count);
HAS(hp_ring_stats, producer);
HAS(hp_ring_stats, consumer);
IS(HP_END_PRODUCER, 0);
IS(HP_END_CONSUMER, 1);
IS(HP_END_OBSERVER, 2);
IS(HP_END_ABSENT, 0);
IS(HP_END_ALIVE, 1);
IS(HP_END_CLOSED, 2);
IS(HP_END_DEAD, 3);

HAS(hp_skew, offset_ticks);
HAS(hp_skew, error_ticks);
HAS(hp_skew, correction_ticks);

HAS(hp_socket_opts, wait);
HAS(hp_socket_opts, stamps);
HAS(hp_socket_opts, max_payload_bytes);
HAS(hp_socket_opts, rx_packets);
HAS(hp_socket_opts, receive_buffer_bytes);
HAS(hp_socket_opts, send_buffer_bytes);
HAS(hp_socket_opts, busy_poll_us);
HAS(hp_socket_opts, allow_smaller_buffers);
HAS(hp_socket_info, receive_buffer_bytes);
HAS(hp_socket_info, send_buffer_bytes);
HAS(hp_socket_info, busy_poll_us);
HAS(hp_socket_info, source);
IS(HP_SOCKET_STAMPS_SOFTWARE, 0);
IS(HP_SOCKET_STAMPS_HARDWARE, 1);
IS(HP_SOCKET_STAMPS_OFF, 2);

HAS(hp_cpu, id);
HAS(hp_cpu, core);
HAS(hp_cpu, l3);
HAS(hp_cpu, node);
HAS(hp_cpu, isolated);
HAS(hp_cpu, allowed);
HAS(hp_node, id);
HAS(hp_node, cpu_count);
HAS(hp_node, memory_bytes);
HAS(hp_topology, cpus);
HAS(hp_topology, cpu_count);
HAS(hp_topology, nodes);
HAS(hp_topology, node_count);
HAS(hp_topology_opts, root);

HAS(hp_request, id);
HAS(hp_trace_record, instance);
HAS(hp_trace_record, generation);
HAS(hp_trace_record, id);
HAS(hp_trace_record, outcome);
HAS(hp_trace_record, foreign);
HAS(hp_trace_record, marks_ns);
HAS(hp_trace_record, wall_offset_ns);
HAS(hp_trace_record, dropped);
HAS(hp_trace_marks, count);
HAS(hp_trace_marks, names);
HAS(hp_trace_opts, capacity);
HAS(hp_trace_opts, instance);
HAS(hp_trace_opts, generation);
HAS(hp_trace, marks);
HAS(hp_trace_reader, marks);
HAS(hp_trace_reader, cut);
IS(HP_OUTCOME_COMPLETED, 0);
IS(HP_OUTCOME_REJECTED, 1);
IS(HP_OUTCOME_TIMED_OUT, 2);
IS(HP_OUTCOME_ERROR, 3);

HAS(hp_xdp_opts, mode);
HAS(hp_xdp_opts, wait);
HAS(hp_xdp_opts, queue);
HAS(hp_xdp_opts, rx_frames);
HAS(hp_xdp_opts, tx_frames);
HAS(hp_xdp_opts, frame_bytes);
HAS(hp_xdp_opts, vlan_id);
HAS(hp_xdp_opts, verify_udp_checksums);
HAS(hp_xdp_opts, next_hop_mac);
HAS(hp_xdp_opts, timeout_ns);
HAS(hp_xdp_info, mode);
HAS(hp_xdp_info, program_id);
HAS(hp_xdp_info, vlan_id);
HAS(hp_xdp_info, source);
IS(HP_XDP_BEST, 0);
IS(HP_XDP_ZERO_COPY, 1);
IS(HP_XDP_COPY, 2);
IS(HP_XDP_GENERIC, 3);

/* clang-format off */
#if !defined(HP_BEGIN_DECLS) || !defined(HP_END_DECLS) || \
    !defined(HP_MUST_USE) || !defined(HP_COLD) || \
    !defined(HP_ALIGNED) || !defined(HP_PRINTF) || \
    !defined(HP_LIKELY) || !defined(HP_UNLIKELY) || \
    !defined(HP_CACHE_LINE_BYTES) || !defined(HP_APART_BYTES) || \
    !defined(HP_ARENA_MAX_BYTES) || !defined(HP_ALLOW_UNLOCKED) || \
    !defined(HP_ALLOW_SMALLER_PAGES) || !defined(HP_ALLOW_OTHER_NODE) || \
    !defined(HP_NODE_UNVERIFIED) || !defined(HP_NODE_MIXED) || \
    !defined(HP_COUNTERS_NAME_BYTES) || !defined(HP_COUNTERS_MAX_COUNT) || \
    !defined(HP_COUNTERS_MAX_HIST_BYTES) || !defined(HP_MAX_CPUS) || \
    !defined(HP_CPUSET_FOR_EACH) || !defined(HP_MAX_LINES) || \
    !defined(HP_MAX_DESTINATIONS) || !defined(HP_ENDPOINT_TEXT_BYTES) || \
    !defined(HP_GUARD_MAX_SITES) || !defined(HP_HLOG_MAX_TAG_BYTES) || \
    !defined(HP_HLOG_MAX_LINE_BYTES) || !defined(HP_LOG_MAX_ARGUMENTS) || \
    !defined(HP_LOG_MAX_STRING_BYTES) || !defined(HP_LOG_MAX_TEXT_BYTES) || \
    !defined(HP_LOG) || !defined(HP_MSGRING_MAX_SIZE_BYTES) || \
    !defined(HP_MSGRING_MAX_CAPACITY_BYTES) || !defined(HP_MSGRING_RECORD_BYTES) || \
    !defined(HP_PLACEMENT_UNUSABLE) || !defined(HP_PLACEMENT_SHARED_CORE) || \
    !defined(HP_PLACEMENT_SPLIT_L3) || !defined(HP_PLACEMENT_FAR_NODE) || \
    !defined(HP_PLACEMENT_HOUSEKEEPING_HOT) || !defined(HP_PLACEMENT_EMPTY) || \
    !defined(HP_POOL_MAX_COUNT) || !defined(HP_COUNT_UNKNOWN) || \
    !defined(HP_RECORDED_THREAD) || !defined(HP_RECORDED_KERNEL) || \
    !defined(HP_RING_MAX_SIZE_BYTES) || !defined(HP_RING_MAX_BYTES) || \
    !defined(HP_UNKNOWN) || !defined(HP_TRACE_MAX_MARKS) || \
    !defined(HP_TRACE_NAME_BYTES) || !defined(HP_VERSION_MAJOR) || \
    !defined(HP_VERSION_MINOR) || !defined(HP_VERSION_PATCH) || \
    !defined(HP_VERSION)
#error "a macro is gone"
#endif
/* clang-format on */

int main(void)
{
    return 0;
}
