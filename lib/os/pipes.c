#include "os/pipes.h"

#include "os/process.h"

#include <limits.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static bool is_taken(const struct hp_priv_process *process, const struct hp_priv_pipe_turn *wanted)
{
    for (const struct hp_priv_pipe_turn *turn = process->pipe_turns; turn; turn = turn->next)
        if (turn->device == wanted->device && turn->inode == wanted->inode)
            return true;
    return false;
}

static void unlock(void *process)
{
    hp_priv_process_unlock(process);
}

void hp_priv_pipe_take_turn(struct hp_priv_pipe_turn *turn, int fd)
{
    struct stat status = {0};
    unsigned terminal;
    fstat(fd, &status);
    *turn = (struct hp_priv_pipe_turn){status.st_dev, status.st_ino, NULL};
    /* /dev/tty and a terminal's own name are two files. */
    if (S_ISCHR(status.st_mode) && !ioctl(fd, TIOCGDEV, &terminal))
        *turn = (struct hp_priv_pipe_turn){terminal, 0, NULL};
    struct hp_priv_process *process = hp_priv_process_lock();
    pthread_cleanup_push(unlock, process);
    while (is_taken(process, turn))
        pthread_cond_wait(&process->pipe_turn_ended, &process->lock);
    turn->next = process->pipe_turns;
    process->pipe_turns = turn;
    pthread_cleanup_pop(true);
}

void hp_priv_pipe_end_turn(void *turn)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    struct hp_priv_pipe_turn **link = &process->pipe_turns;
    while (*link != turn)
        link = &(*link)->next;
    *link = (*link)->next;
    pthread_cond_broadcast(&process->pipe_turn_ended);
    hp_priv_process_unlock(process);
}

size_t hp_priv_pipe_piece_bytes(const char *lines, size_t size_bytes)
{
    if (size_bytes <= PIPE_BUF)
        return size_bytes;
    const char *end = memrchr(lines, '\n', PIPE_BUF);
    if (!end)
        end = memchr(lines, '\n', size_bytes);
    return end ? (size_t)(end + 1 - lines) : size_bytes;
}
