/* usage: host WORD...
 * Each word is +FILE to load a plugin, -FILE to unload it, FILE:STEP to take a step in it, or :STEP
 * to take it in the program itself. Steps run on one thread, which ends after the last unloading.
 */
#include "plugin.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Present only in a host that links the library. */
__attribute__((weak)) const struct step *own_steps(void);

static int take(char *word, void **desk)
{
    char *name = strchr(word, ':');
    *name++ = '\0';
    void *plugin = *word ? dlopen(word, RTLD_NOW | RTLD_NOLOAD) : NULL;
    const struct step *(*steps)(void) = own_steps;
    if (plugin) {
        steps = (const struct step *(*)(void))dlsym(plugin, "plugin_steps");
        dlclose(plugin);
    }
    for (const struct step *step = steps(); step->name; step++)
        if (!strcmp(step->name, name))
            return step->take(desk);
    return printf("there is no step %s\n", name);
}

static int unload(const char *path)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_NOLOAD);
    if (!plugin || dlclose(plugin) || dlclose(plugin) || dlopen(path, RTLD_NOW | RTLD_NOLOAD))
        return printf("%s cannot be unloaded\n", path);
    return 0;
}

static void *obey(void *words)
{
    void *desk = NULL;
    int flags = RTLD_NOW | RTLD_LOCAL | (getenv("DEEPBIND") ? RTLD_DEEPBIND : 0);
    for (char **word = words; *word; word++) {
        if (**word == '+'   ? !dlopen(*word + 1, flags) && puts(dlerror())
            : **word == '-' ? unload(*word + 1)
                            : take(*word, &desk))
            return *word;
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    void *failed = NULL;
    return argc < 2 || pthread_create(&thread, NULL, obey, argv + 1) ||
           pthread_join(thread, &failed) || failed;
}
