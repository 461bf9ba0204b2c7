/* Optional C++17 handles for the broadcast, latest values, the fan-in, timers, the journal and the
 * housekeeper. They behave as those of hotpath.hpp do: each derives from its C struct, is empty
 * until its init, open or create call succeeds, and throws nothing.
 *
 * Threads and lifetime: as in the C headers.
 */
#ifndef HP_PLUMBING_HPP
#define HP_PLUMBING_HPP

#include <hotpath/broadcast.h>
#include <hotpath/fanin.h>
#include <hotpath/hotpath.hpp>
#include <hotpath/housekeeper.h>
#include <hotpath/journal.h>
#include <hotpath/latest.h>
#include <hotpath/timers.h>

#include <cerrno>
#include <exception>
#include <optional>

namespace hp
{
namespace priv
{
template <class T> void finish_fanin(hp_fanin *fanin) noexcept
{
    for (size_t lane = 0; !fanin->gathered && lane < fanin->lane_count; lane++)
        finish_ring<T>(&fanin->lanes[lane]);
}

template <class Handle> void forget(Handle *) noexcept
{
}
} // namespace priv

template <class T> class broadcast : public priv::owner<hp_broadcast, hp_broadcast_close>
{
    static_assert(priv::check_copied_as_bytes<T>());

  public:
    /* It lasts as long as the broadcast's memory, even if the handle is moved. */
    class reader : public hp_broadcast_reader
    {
      public:
        explicit reader(const broadcast &from, hp_join start = HP_JOIN_NEXT) noexcept
        {
            hp_broadcast_join(this, &from, start);
        }

        /* Hot. */
        [[nodiscard]] bool read(T &message, uint64_t &lost) noexcept
        {
            return hp_broadcast_read(this, &message, sizeof message, &lost);
        }
    };

    /* Cold. */
    static size_t footprint(size_t count) noexcept
    {
        return hp_broadcast_footprint(sizeof(T), count);
    }

    /* Cold. */
    [[nodiscard]] int init(hp_arena *from, size_t count, hp_error *err) noexcept
    {
        close();
        return hp_broadcast_init(this, from, sizeof(T), count, err);
    }

    /* Cold. */
    [[nodiscard]] int open(const char *name, hp_end end, size_t count, const hp_ring_opts *opts,
                           hp_error *err) noexcept
    {
        static_assert(priv::check_leaves_process<T>());
        close();
        return hp_broadcast_open(this, name, end, sizeof(T), count, priv::typed_opts<T>(opts).get(),
                                 err);
    }

    /* Cold. */
    void close() noexcept
    {
        reset();
    }

    /* Hot. False if this handle is not the writer. */
    bool write(const T &message) noexcept
    {
        return hp_broadcast_write(&writer, &message, sizeof message);
    }
};

template <class T> class latest : public priv::owner<hp_latest, hp_latest_close>
{
    static_assert(priv::check_copied_as_bytes<T>());

  public:
    /* Cold. */
    static size_t footprint(size_t slot_count) noexcept
    {
        return hp_latest_footprint(sizeof(T), slot_count);
    }

    /* Cold. */
    [[nodiscard]] int init(hp_arena *from, size_t slot_count, hp_error *err) noexcept
    {
        close();
        return hp_latest_init(this, from, sizeof(T), slot_count, err);
    }

    /* Cold. */
    [[nodiscard]] int open(const char *name, hp_end end, size_t slot_count,
                           const hp_ring_opts *opts, hp_error *err) noexcept
    {
        static_assert(priv::check_leaves_process<T>());
        close();
        return hp_latest_open(this, name, end, sizeof(T), slot_count,
                              priv::typed_opts<T>(opts).get(), err);
    }

    /* Cold. */
    void close() noexcept
    {
        reset();
    }

    /* Hot. These three return the slot's version. */
    uint64_t write(size_t index, const T &value) noexcept
    {
        return hp_latest_write(this, index, &value, sizeof value);
    }

    uint64_t read(size_t index, T &value) const noexcept
    {
        return hp_latest_read(this, index, &value, sizeof value);
    }

    uint64_t version(size_t index) const noexcept
    {
        return hp_latest_version(this, index);
    }
};

/* As in hp::ring, messages are constructed in their slots, and destroyed there or at the end.
 * Rings that hp_fanin_gather() has been given stay their owner's, and so do their messages.
 */
template <class T> class fanin : public priv::owner<hp_fanin, priv::finish_fanin<T>>
{
  public:
    /* Cold. */
    static size_t footprint(size_t producers, size_t count) noexcept
    {
        return hp_fanin_footprint(producers, sizeof(T) + priv::slack_bytes<T>, count);
    }

    /* Cold. */
    [[nodiscard]] int init(hp_arena *from, size_t producers, size_t count, hp_error *err) noexcept
    {
        static_assert(priv::check_owns_contents<T>());
        this->reset();
        return hp_fanin_init(this, from, producers, sizeof(T) + priv::slack_bytes<T>, count, err);
    }

    /* Hot, for the producer of that lane. False if it is full; args are then untouched. */
    template <class... Args> [[nodiscard]] bool emplace(size_t on_lane, Args &&...args)
    {
        hp_ring_producer *producer = &this->lanes[on_lane].producer;
        void *slot = hp_ring_reserve(producer);
        if (HP_UNLIKELY(!slot))
            return false;
        priv::construct<T>(priv::place_in<T>(slot), std::forward<Args>(args)...);
        hp_ring_commit(producer);
        return true;
    }

    /* Hot. The next message in turn, or nullptr. The field `lane` says whose it is. */
    [[nodiscard]] T *front() noexcept
    {
        return priv::message_in<T>(hp_fanin_peek(this));
    }

    /* Hot. Destroys and releases the message that front() has returned. */
    void pop() noexcept
    {
        if constexpr (!std::is_trivially_destructible_v<T>)
            front()->~T();
        hp_fanin_release(this);
    }
};

class timers : public priv::owner<hp_timers, priv::forget<hp_timers>>
{
  public:
    /* Cold. */
    [[nodiscard]] int init(hp_arena *from, size_t count, uint64_t start_ns, hp_error *err) noexcept
    {
        return hp_timers_init(this, from, count, start_ns, err);
    }

    /* Hot. Empty if the wheel is full. */
    [[nodiscard]] std::optional<hp_timer> set(uint64_t due_ns, uint64_t word) noexcept
    {
        hp_timer timer;
        return hp_timers_set(this, due_ns, word, &timer) ? std::optional(timer) : std::nullopt;
    }

    /* Hot. */
    bool cancel(hp_timer timer) noexcept
    {
        return hp_timers_cancel(this, timer);
    }

    /* Hot. Calls expired(word) for each timer that is due. It may set and cancel. */
    template <class Function> void expire(uint64_t at_ns, Function &&expired)
    {
        for (uint64_t word; hp_timers_expire(this, at_ns, &word);)
            expired(word);
    }
};

/* The destructor closes it too, but only close() can say whether that worked. Unlike close(), the
 * destructor leaves recovery.incomplete to be reported again, if nothing was appended.
 */
class journal : public priv::owner<hp_journal, hp_priv_journal_leave>
{
  public:
    /* Cold. Closes the journal that it had. If that was another and the close fails, it returns
     * that error and opens nothing.
     */
    [[nodiscard]] int open(const char *path, const hp_journal_opts *opts, hp_error *err) noexcept
    {
        return hp_priv_journal_reopen(this, path, opts, err);
    }

    /* Hot. Of a string, a vector, a string view or a span it records the elements, and of anything
     * else the object's own bytes.
     */
    template <class T> [[nodiscard]] hp_room append(const T &record) noexcept
    {
        if constexpr (priv::has_elements_elsewhere<T>()) {
            static_assert(priv::check_leaves_process<priv::element_of<T>>());
            /* An empty one may have no address, which memcpy() must not be given. */
            return hp_journal_append(
                this, std::size(record) ? static_cast<const void *>(std::data(record)) : "",
                std::size(record) * sizeof(priv::element_of<T>));
        } else {
            static_assert(priv::check_leaves_process<T>());
            return hp_journal_append(this, &record, sizeof record);
        }
    }

    /* Cold. */
    [[nodiscard]] int sync(hp_error *err) noexcept
    {
        return hp_journal_sync(this, err);
    }

    /* Cold. */
    [[nodiscard]] int close(hp_error *err) noexcept
    {
        return hp_journal_close(this, err);
    }
};

/* All cold. */
class journal_reader : public priv::owner<hp_journal_reader, hp_journal_reader_close>
{
  public:
    [[nodiscard]] int open(const char *from, hp_error *err) noexcept
    {
        reset();
        return hp_journal_reader_open(this, from, err);
    }

    [[nodiscard]] int next(hp_journal_record &record, hp_error *err) noexcept
    {
        return hp_journal_reader_next(this, &record, err);
    }
};

/* All cold. Declare it after what its tasks use, and add the library's objects by the C calls.
 * The destructor stops the tasks as destroy() does, but waits for as long as one is in its own
 * function, since what that uses is about to be destroyed. Only destroy() has a time limit.
 */
class housekeeper : public priv::owner<hp_housekeeper, hp_priv_housekeeper_join>
{
  public:
    [[nodiscard]] int create(const hp_housekeeper_opts *opts, hp_error *err) noexcept
    {
        reset();
        return hp_housekeeper_create(this, opts, err);
    }

    /* Keeps function, and calls it as int(hp_error *). What it throws is reported as a failure. */
    template <class Function>
    [[nodiscard]] int add(const char *name, uint64_t period_ns, Function function, hp_error *err)
    {
        hp_task task = {};
        task.name = name;
        task.context = new (std::nothrow) Function(std::move(function));
        task.period_ns = period_ns;
        task.run = call<Function>;
        task.release = [](void *kept) { delete static_cast<Function *>(kept); };
        int rc = task.context ? hp_housekeeper_add(this, &task, err)
                              : hp_error_set(err, -ENOMEM, HP_CAUSE_NO_SPACE, nullptr,
                                             "no memory for a task");
        if (rc)
            task.release(task.context);
        return rc;
    }

    [[nodiscard]] bool poll(uint64_t wait_ns, hp_task_report &report) noexcept
    {
        return hp_housekeeper_poll(this, wait_ns, &report);
    }

    [[nodiscard]] int start(const hp_cpuset *cpus, int report_fd, hp_error *err) noexcept
    {
        return hp_housekeeper_start(this, cpus, report_fd, err);
    }

    [[nodiscard]] int flush(hp_error *err) noexcept
    {
        return hp_housekeeper_flush(this, err);
    }

    [[nodiscard]] int remove(const char *name, hp_error *err) noexcept
    {
        return hp_housekeeper_remove_named(this, name, err);
    }

    [[nodiscard]] int destroy(hp_error *err) noexcept
    {
        return hp_housekeeper_destroy(this, err);
    }

  private:
    template <class Function> static int call(void *kept, hp_error *err) noexcept
    {
#ifdef __cpp_exceptions
        try {
            return (*static_cast<Function *>(kept))(err);
        } catch (const std::exception &thrown) {
            return hp_error_set(err, -EIO, HP_CAUSE_SYSTEM, nullptr, "%s", thrown.what());
        } catch (...) {
            return hp_error_set(err, -EIO, HP_CAUSE_SYSTEM, nullptr, "it threw an exception");
        }
#else
        return (*static_cast<Function *>(kept))(err);
#endif
    }
};
} // namespace hp

#endif
