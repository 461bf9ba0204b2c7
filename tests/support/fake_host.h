/* A made-up /sys in the test's folder. */
#ifndef FAKE_HOST_H
#define FAKE_HOST_H

#include <hotpath/topology.h>

/* Two sockets as nodes 0 and 2, each of two L3s with four cores of two threads. CPUs 0-15 are the
 * first threads and 16-31 their siblings. Node 5 has only memory. eth0 is on node 2.
 */
void fake_two_socket_host(void);

/* Reads what has been written so far; freed when the test ends. */
struct hp_topology *read_fake_topology(void);

#endif
