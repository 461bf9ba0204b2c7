/* The library's version. The build reads it from here. */
#ifndef HP_VERSION_H
#define HP_VERSION_H

#define HP_VERSION_MAJOR 0
#define HP_VERSION_MINOR 3
#define HP_VERSION_PATCH 0

#define HP_PRIV_TEXT(x) #x
#define HP_PRIV_VERSION(a, b, c) HP_PRIV_TEXT(a) "." HP_PRIV_TEXT(b) "." HP_PRIV_TEXT(c)
#define HP_VERSION HP_PRIV_VERSION(HP_VERSION_MAJOR, HP_VERSION_MINOR, HP_VERSION_PATCH)

#endif
