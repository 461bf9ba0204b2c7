/* Tells whether the kernel can still deliver a port's lines. A socket gives no sign when its
 * interface or its address goes: it only hears nothing more.
 */
#ifndef HP_LIB_NET_WATCH_H
#define HP_LIB_NET_WATCH_H

#include <hotpath/endpoint.h>

#include <net/if.h>

struct hp_priv_watch {
    int index; /* of the routes' interface, or 0 */
    char name[IFNAMSIZ];
    int events_fd; /* for its deletion, since a successor can have its name and its index; or -1 */
    bool is_deleted;
    size_t ip_count;
    uint32_t ips[HP_MAX_LINES]; /* of the unicast lines, each once */
};

/* Where netlink is forbidden it watches less, so it cannot fail. */
void hp_priv_watch_open(struct hp_priv_watch *watch, const struct hp_routes *routes, int index);
void hp_priv_watch_close(struct hp_priv_watch *watch);

/* Returns 0, -ENOLINK, or another -errno if it could not look. */
int hp_priv_watch_check(struct hp_priv_watch *watch, struct hp_error *err);

#endif
