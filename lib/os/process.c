/* The state lies in the program's own copy of the library. If the program has none, any plugin may
 * be unloaded, so the state lies in a mapping of its own, which later copies find by its name.
 */
#include "os/process.h"

#include <hotpath/version.h>

#include "base/fail.h"
#include "os/copies.h"
#include "os/os.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define TEXT(number) HP_PRIV_TEXT(number)
#define MAPPING_NAME "hotpath-process-" TEXT(HP_VERSION_MAJOR) "." TEXT(HP_VERSION_MINOR)

struct copy {
    struct hp_priv_process *process; /* NULL until it has been found or made */
    struct hp_priv_process *own;
    ptrdiff_t (*find_thread_offset)(void);
    bool
        is_shared_library; /* which is never unloaded, and has its thread-local at a fixed offset */
};

__thread uint32_t hp_priv_thread = HP_THREAD_UNRECORDED;
ptrdiff_t hp_priv_thread_offset;

static ptrdiff_t find_thread_offset(void)
{
    return (ptrdiff_t)((uintptr_t)&hp_priv_thread - (uintptr_t)hp_priv_thread_pointer());
}

static struct hp_priv_process own_state = {PTHREAD_MUTEX_INITIALIZER,
                                           .pipe_turn_ended = PTHREAD_COND_INITIALIZER};

__attribute__((used, visibility("hidden"))) struct copy hp_priv_copy = {
    NULL, &own_state, find_thread_offset, HP_PRIV_IS_SHARED};

/* clang-format off */
__asm__(".pushsection .note.hotpath, \"a\", %note\n"
        ".balign 4\n"
        ".long 8, 12, " TEXT(COPY_NOTE_TYPE) "\n"
        ".asciz \"" COPY_NOTE_NAME "\"\n"
        ".long " TEXT(HP_VERSION_MAJOR) ", " TEXT(HP_VERSION_MINOR) ", hp_priv_copy - .\n"
        ".popsection");
/* clang-format on */

static int state_error; /* why this copy could not make a state that others can share */

/* NULL unless the note is of this release. */
static struct copy *copy_of(const struct copy_note *note)
{
    if (!note || note->major != HP_VERSION_MAJOR || note->minor != HP_VERSION_MINOR)
        return NULL;
    return (struct copy *)(void *)((char *)&note->offset_bytes + note->offset_bytes);
}

static struct hp_priv_process *state_of(const struct copy *copy)
{
    return copy ? __atomic_load_n(&copy->process, __ATOMIC_SEQ_CST) : NULL;
}

static int take_state(struct dl_phdr_info *file, size_t size_bytes, void *found)
{
    (void)size_bytes;
    return (*(struct hp_priv_process **)found = state_of(copy_of(hp_priv_copy_note(file)))) != NULL;
}

struct hp_priv_process *hp_priv_process_find(void)
{
    struct hp_priv_process *process = state_of(&hp_priv_copy);
    if (HP_LIKELY(process))
        return process;
    const struct copy *main_copy = copy_of(hp_priv_main_copy_note());
    if (main_copy)
        process = main_copy->own;
    else
        dl_iterate_phdr(take_state, &process);
    if (process)
        __atomic_store_n(&hp_priv_copy.process, process, __ATOMIC_SEQ_CST);
    return process;
}

bool hp_priv_is_main_copy(void)
{
    return copy_of(hp_priv_main_copy_note()) == &hp_priv_copy;
}

bool hp_priv_is_lasting_copy(void)
{
    return hp_priv_copy.is_shared_library || hp_priv_is_main_copy() || hp_priv_program_is_static();
}

/* The C++ ABI's names for what atexit() calls, and for the file that a handler belongs to. */
int register_handler(void (*handler)(void *), void *argument, void *file) __asm__("__cxa_atexit");
extern void *this_file __asm__("__dso_handle") __attribute__((visibility("hidden")));

void hp_priv_at_exit_or_unload(void (*handler)(void *unused))
{
    register_handler(handler, NULL, &this_file);
}

static struct hp_priv_process *find_mapping(void)
{
    char *maps;
    void *found = NULL;
    hp_priv_read_file(&maps, HP_PRIV_MAX_FILE_BYTES, "/proc/self/maps");
    const char *line = maps ? strstr(maps, "/memfd:" MAPPING_NAME " ") : NULL;
    while (line && line > maps && line[-1] != '\n')
        line--;
    if (line && sscanf(line, "%p", &found) != 1)
        found = NULL;
    free(maps);
    return found;
}

static struct hp_priv_process *make_mapping(void)
{
    int fd = memfd_create(MAPPING_NAME, MFD_CLOEXEC);
    void *state = fd < 0 || ftruncate(fd, sizeof own_state)
                      ? MAP_FAILED
                      : mmap(NULL, sizeof own_state, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
    state_error = state == MAP_FAILED ? errno : 0;
    if (fd >= 0)
        close(fd);
    return state_error ? &own_state : memcpy(state, &own_state, sizeof own_state);
}

/* Called under the dynamic linker's lock, so that two copies cannot each make a state. */
static int make_state(struct dl_phdr_info *file, size_t size_bytes, void *unused)
{
    (void)file, (void)size_bytes, (void)unused;
    struct hp_priv_process *process = hp_priv_process_find();
    if (!process && !(process = find_mapping()))
        process = make_mapping();
    __atomic_store_n(&hp_priv_copy.process, process, __ATOMIC_SEQ_CST);
    return 1;
}

static void set_thread_number(const struct hp_priv_process *process, uint32_t number)
{
    hp_priv_thread = number;
    if (process->thread_offset)
        *(uint32_t *)(void *)(hp_priv_thread_pointer() + process->thread_offset) = number;
    uintptr_t value = (uint32_t)(number - HP_THREAD_UNRECORDED);
    if (process->has_thread_key) /* NOLINTNEXTLINE(performance-no-int-to-ptr): it takes no other */
        pthread_setspecific(process->thread_key, (void *)value);
}

/* A forked child has none of its parent's other threads, and its marks must not pass for theirs. */
static void forget_parent(void)
{
    struct hp_priv_process *process = hp_priv_copy.process;
    pthread_mutex_init(&process->lock, NULL);
    pthread_cond_init(&process->pipe_turn_ended, NULL);
    process->pipe_turns = NULL;
    process->housekeepers = NULL;
    process->rescues = 0;
    process->dying_until_ns = 0;
    process->last_words = NULL;
    process->exiting_thread = 0;
    set_thread_number(process, HP_THREAD_UNRECORDED);
}

static int take_lasting_copy(struct dl_phdr_info *file, size_t size_bytes, void *found)
{
    (void)size_bytes;
    const struct copy *copy = copy_of(hp_priv_copy_note(file));
    bool lasts = copy && (copy->is_shared_library || copy == copy_of(hp_priv_main_copy_note()));
    if (lasts)
        *(const struct copy **)found = copy;
    return lasts;
}

static void prepare(void)
{
    const struct copy *lasting = NULL;
    dl_iterate_phdr(take_lasting_copy, &lasting);
    if (!hp_priv_process_find())
        dl_iterate_phdr(make_state, NULL);
    struct hp_priv_process *process = state_of(&hp_priv_copy);
    pthread_mutex_lock(&process->lock);
    if (!process->has_thread_key && lasting)
        process->thread_offset = lasting->find_thread_offset();
    int error = process->has_thread_key ? 0 : pthread_key_create(&process->thread_key, NULL);
    __atomic_store_n(&process->has_thread_key, !error, __ATOMIC_SEQ_CST);
    pthread_mutex_unlock(&process->lock);
    if (error || (error = pthread_atfork(NULL, NULL, forget_parent)))
        state_error = error;
}

struct hp_priv_process *hp_priv_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
    return state_of(&hp_priv_copy);
}

struct hp_priv_process *hp_priv_process_lock(void)
{
    struct hp_priv_process *process = hp_priv_process();
    pthread_mutex_lock(&process->lock);
    return process;
}

void hp_priv_set_thread_number(uint32_t number)
{
    set_thread_number(hp_priv_process(), number);
}

uint32_t hp_priv_find_thread_number(void)
{
    const struct hp_priv_process *process = state_of(&hp_priv_copy);
    if (HP_UNLIKELY(!process))
        process = hp_priv_process_find();
    if (!process || !__atomic_load_n(&process->has_thread_key, __ATOMIC_SEQ_CST))
        return HP_THREAD_UNRECORDED;
    if (process->thread_offset)
        __atomic_store_n(&hp_priv_thread_offset, process->thread_offset, __ATOMIC_RELAXED);
    return (uint32_t)(uintptr_t)pthread_getspecific(process->thread_key) + HP_THREAD_UNRECORDED;
}

struct check {
    uint64_t loads; /* how many files have ever been loaded */
    struct hp_error *err;
};

/* As of the last check that passed. */
static uint64_t checked_loads;

/* Returns an error, 0 to go on, or 1 if nothing has been loaded since the last check. */
static int check_file(struct dl_phdr_info *file, size_t size_bytes, void *context)
{
    (void)size_bytes;
    struct check *check = context;
    char release[32] = "0.2 or earlier";
    check->loads = file->dlpi_adds;
    if (check->loads == __atomic_load_n(&checked_loads, __ATOMIC_RELAXED))
        return 1;
    const struct copy_note *note = hp_priv_copy_note(file);
    if (note ? copy_of(note) != NULL : !hp_priv_has_copy_without_note(file))
        return 0;
    if (note)
        snprintf(release, sizeof release, "%u.%u", note->major, note->minor);
    return hp_priv_fail(check->err, -ELIBBAD, HP_CAUSE_UNSUPPORTED,
                        "build the program and all its plugins against one release",
                        "%s has libhotpath %s, which cannot share a process with %s",
                        *file->dlpi_name ? file->dlpi_name : "the program", release, HP_VERSION);
}

int hp_process_check(struct hp_error *err)
{
    struct check check = {0, err};
    int rc = dl_iterate_phdr(check_file, &check);
    if (rc < 0)
        return rc;
    __atomic_store_n(&checked_loads, check.loads, __ATOMIC_RELAXED);
    hp_priv_process();
    return state_error ? hp_priv_system(err, state_error, "cannot make the library's state") : 0;
}
