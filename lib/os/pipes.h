/* Keeps the lines of several writers whole on one pipe, socket or terminal. */
#ifndef HP_LIB_OS_PIPES_H
#define HP_LIB_OS_PIPES_H

#include <sys/types.h>

/* The kernel may mix a long write with another thread's, so our threads take turns at a pipe. */
struct hp_priv_pipe_turn {
    dev_t device;
    ino_t inode;
    struct hp_priv_pipe_turn *next;
};

/* Waits until no other thread has the turn at the same pipe. Other pipes are not held up. */
void hp_priv_pipe_take_turn(struct hp_priv_pipe_turn *turn, int fd);

/* In the form that pthread_cleanup_push() takes, since a thread may be cancelled in its write. */
void hp_priv_pipe_end_turn(void *turn);

/* How many bytes of whole lines to write at once, so that no other process's write can come between
 * them. That holds for lines of up to PIPE_BUF bytes.
 */
size_t hp_priv_pipe_piece_bytes(const char *lines, size_t size_bytes);

#endif
