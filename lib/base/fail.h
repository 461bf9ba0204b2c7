/* Shorthands for filling a struct hp_error inside the library. */
#ifndef HP_LIB_FAIL_H
#define HP_LIB_FAIL_H

#include <hotpath/error.h>

#include <errno.h>

/* Static analysers cannot see into a variadic call; this tells them that the result is a failure.
 */
static inline int hp_priv_negative(int code)
{
    return code < 0 ? code : -EIO;
}

#define hp_priv_fail(...) hp_priv_negative(hp_error_set(__VA_ARGS__))
#define hp_priv_invalid(err, ...) hp_priv_fail(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL, __VA_ARGS__)

/* For a failed system call: appends ": " and the text of errno_value, and picks the cause. */
#define hp_priv_system(...) hp_priv_negative(hp_priv_errno_error(__VA_ARGS__))
HP_COLD HP_PRINTF(3, 4) int hp_priv_errno_error(struct hp_error *err, int errno_value,
                                                const char *format, ...);

/* Replaces the advice of an error that is already filled. */
HP_COLD HP_PRINTF(2, 3) void hp_priv_advise(struct hp_error *err, const char *format, ...);

/* A size for a message: "512 bytes", "64 KiB", "1.5 GiB". */
struct hp_priv_size_text {
    char text[24];
};
struct hp_priv_size_text hp_priv_size(uint64_t bytes);

#endif
