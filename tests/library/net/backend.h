/* What the conformance suite needs from each back end; one file a back end supplies it. */
#ifndef BACKEND_H
#define BACKEND_H

#include <hotpath/port.h>

/* Opens a port on the near side, with room for at least 64 unreleased packets. */
struct hp_port *backend_open(const struct hp_routes *routes);

void backend_close(struct hp_port *port);

extern const enum hp_stamp backend_stamp;

#endif
