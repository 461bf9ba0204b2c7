/* What the test's plugin offers its host, which need not know the library. */
#ifndef PLUGIN_H
#define PLUGIN_H

/* Each returns 0, or prints why not. A program and each plugin has all of them, from plugin.cpp,
 * and the host calls them in the order that a test names. They share one struct desk.
 */
struct step {
    const char *name;
    int (*take)(void **desk);
};

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((visibility("default"))) const struct step *plugin_steps(void);
#ifdef __cplusplus
}
#endif

#endif
