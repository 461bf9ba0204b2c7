/* Optional C++17 handles for the arena, the ring, the pool and the port. Link hotpath::hotpath.
 *
 * An arena, a ring and a pool each derive from their C struct: read the same fields, and pass the
 * address to any C call. A handle is empty until its create, init or open call succeeds, and after
 * a move. Such a call first ends what the handle held, and returns what the C call of its name
 * does. Nothing here throws, but what a constructor of yours throws passes through.
 *
 * Threads: as in the C headers. Move or end a handle only while no other thread uses it.
 * Lifetime: an arena must outlast all that was taken from it, so declare it first.
 */
#ifndef HP_HOTPATH_HPP
#define HP_HOTPATH_HPP

#include <hotpath/pool.h>
#include <hotpath/port.h>
#include <hotpath/ring.h>
#include <hotpath/views.hpp>

#include <memory>
#include <memory_resource>
#include <new>
#include <string_view>
#include <type_traits>
#include <utility>

namespace hp
{
namespace priv
{
/* For a C struct that holds no pointer to itself, and that finish() accepts when all zero. */
template <class Handle, void (*finish)(Handle *)> class owner : public Handle
{
  public:
    owner() noexcept : Handle()
    {
    }

    owner(owner &&other) noexcept : Handle(other.take())
    {
    }

    owner &operator=(owner &&other) noexcept
    {
        reset(other.take());
        return *this;
    }

    ~owner()
    {
        finish(this);
    }

  protected:
    void reset(const Handle &next = Handle()) noexcept
    {
        finish(this);
        static_cast<Handle &>(*this) = next;
    }

  private:
    Handle take() noexcept
    {
        return std::exchange(static_cast<Handle &>(*this), Handle());
    }
};

/* Before C++20, only braces can fill an aggregate. */
template <class T, class... Args> void construct(void *memory, Args &&...args)
{
    if constexpr (std::is_constructible_v<T, Args...>)
        ::new (memory) T(std::forward<Args>(args)...);
    else
        ::new (memory) T{std::forward<Args>(args)...};
}

/* A slot is aligned to a cache line at most. A type that needs more gets room to slide in it. */
template <class T>
inline constexpr size_t slack_bytes = alignof(T) > HP_CACHE_LINE_BYTES
                                          ? alignof(T) - HP_CACHE_LINE_BYTES
                                          : 0;

template <class T> void *place_in(const void *slot) noexcept
{
    auto *start = static_cast<unsigned char *>(const_cast<void *>(slot));
    return start + ((0 - reinterpret_cast<uintptr_t>(slot)) & slack_bytes<T>);
}

template <class T> T *message_in(const void *slot) noexcept
{
    return slot ? static_cast<T *>(place_in<T>(slot)) : nullptr;
}

template <class T> void finish_ring(hp_ring *ring) noexcept
{
    if constexpr (!std::is_trivially_destructible_v<T>) {
        while (T *left = ring->capacity ? message_in<T>(hp_ring_peek(&ring->consumer)) : nullptr) {
            left->~T();
            hp_ring_release(&ring->consumer);
        }
    }
    hp_ring_close(ring);
}

/* Brings an end up to date if an exception leaves a fill or a drain. */
template <class Call> class ring_progress
{
  public:
    ring_progress(Call &user_call, hp_priv_ring_cursor &cursor, bool is_consumer) noexcept
        : call(user_call), at(cursor), next(cursor.next), releases(is_consumer)
    {
    }

    ~ring_progress()
    {
        if (HP_LIKELY(at.next == next))
            return;
        if (releases)
            hp_priv_ring_release(at.header, next);
        hp_priv_ring_move(&at, next);
    }

    template <class T> static void make(void *slot, void *context)
    {
        auto *self = static_cast<ring_progress *>(context);
        ::new (place_in<T>(slot)) T(self->call());
        self->next++;
    }

    template <class T> static void take(const void *slot, void *context)
    {
        auto *self = static_cast<ring_progress *>(context);
        T *message = static_cast<T *>(place_in<T>(slot));
        self->call(*message);
        message->~T();
        self->next++;
    }

  private:
    Call &call;
    hp_priv_ring_cursor &at;
    uint64_t next;
    bool releases;
};

template <class T> using declared_type = decltype(T::hp_type);

/* The name is ambiguous in a class of both bases if T has it, even as a private member. */
struct named_type {
    int hp_type;
};
template <class T> struct both_types : T, named_type {
};
template <class T> using only_our_type = decltype(&both_types<T>::hp_type);

template <class T> constexpr bool hides_its_type()
{
    if constexpr (std::is_class_v<T> && !std::is_final_v<T>)
        return !has<declared_type, T> && !has<only_our_type, T>;
    else
        return false;
}

/* The caller's options, with T::hp_type as the type if they name none. */
template <class T> class typed_opts
{
  public:
    explicit typed_opts(const hp_ring_opts *given) noexcept : opts(given ? *given : hp_ring_opts())
    {
        static_assert(!hides_its_type<T>(), "hp_type must be a public member");
        if constexpr (has<declared_type, T>) {
            /* One byte too many is enough for the open to refuse it. */
            std::string_view(T::hp_type).copy(text, sizeof text - 1);
            opts.type = opts.type ? opts.type : text;
        }
    }

    const hp_ring_opts *get() const noexcept
    {
        return &opts;
    }

  private:
    hp_ring_opts opts;
    char text[HP_RING_MAX_TYPE_BYTES + 2] = {};
};

inline void finish_pool(hp_pool *) noexcept
{
}
} // namespace priv

/* Moving it leaves its memory, and all that was taken from that, in place. */
class arena : public priv::owner<hp_arena, hp_arena_destroy>
{
  public:
    /* Cold. */
    [[nodiscard]] int create(size_t bytes, const hp_arena_opts *opts, hp_error *err) noexcept
    {
        destroy();
        return hp_arena_create(this, bytes, opts, err);
    }

    /* Cold. */
    [[nodiscard]] int wrap(void *memory, size_t bytes, const hp_arena_wrap_opts *opts,
                           hp_error *err) noexcept
    {
        destroy();
        return hp_arena_wrap(this, memory, bytes, opts, err);
    }

    /* Cold. */
    void destroy() noexcept
    {
        reset();
    }
};

/* Messages are constructed in their slots and destroyed there. The hot calls need a ring that is
 * not an empty handle. The C calls that copy suit only a T that open() accepts.
 */
template <class T> class ring : public priv::owner<hp_ring, priv::finish_ring<T>>
{
  public:
    /* Cold. */
    static size_t footprint(size_t count) noexcept
    {
        return hp_ring_footprint(sizeof(T) + priv::slack_bytes<T>, count);
    }

    /* Cold. */
    [[nodiscard]] int init(hp_arena *from, size_t count, hp_error *err) noexcept
    {
        static_assert(priv::check_owns_contents<T>());
        close();
        return hp_ring_init(this, from, sizeof(T) + priv::slack_bytes<T>, count, err);
    }

    /* Cold. The other end may be written in C. If T has a static member hp_type, such as
     * "order/3", that is the type in opts. So it is for a broadcast and for latest values.
     */
    [[nodiscard]] int open(const char *name, hp_end end, size_t count, const hp_ring_opts *opts,
                           hp_error *err) noexcept
    {
        static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= HP_CACHE_LINE_BYTES,
                      "between processes, T must be trivially copyable and aligned to 64 at most");
        static_assert(priv::check_leaves_process<T>());
        close();
        return hp_ring_open(this, name, end, sizeof(T), count, priv::typed_opts<T>(opts).get(),
                            err);
    }

    /* Cold. Destroys the messages left in an initialised ring. An opened ring's file keeps them. */
    void close() noexcept
    {
        this->reset();
    }

    /* Hot. Reserves, constructs and commits. False if the ring is full; args are then untouched.
     * If the constructor throws, nothing is committed.
     */
    template <class... Args> [[nodiscard]] bool emplace(Args &&...args)
    {
        return commit_new(hp_ring_reserve(&this->producer), std::forward<Args>(args)...);
    }

    /* Hot. emplace(), waiting for room as hp_ring_reserve_until() does. */
    template <class... Args>
    [[nodiscard]] bool emplace_until(const hp_clock *clock, uint64_t deadline_ns, Args &&...args)
    {
        return commit_new(hp_ring_reserve_until(&this->producer, clock, deadline_ns),
                          std::forward<Args>(args)...);
    }

    /* Hot. The oldest message, which may be moved from, or nullptr if the ring is empty. */
    [[nodiscard]] T *front() noexcept
    {
        return priv::message_in<T>(hp_ring_peek(&this->consumer));
    }

    /* Hot. front(), waiting for a message as hp_ring_peek_until() does. */
    [[nodiscard]] T *front_until(const hp_clock *clock, uint64_t deadline_ns) noexcept
    {
        return priv::message_in<T>(hp_ring_peek_until(&this->consumer, clock, deadline_ns));
    }

    /* Hot. Destroys and releases the message that front() has returned. Checks nothing. */
    void pop() noexcept
    {
        static_cast<T *>(priv::place_in<T>(this->consumer.at.slot))->~T();
        hp_ring_release(&this->consumer);
    }

    /* Hot. Constructs up to count messages from what make() returns, as hp_ring_fill() does. If
     * make throws, those before it are committed.
     */
    template <class Make> [[nodiscard]] size_t fill(size_t count, Make &&make)
    {
        priv::ring_progress<Make> progress(make, this->producer.at, false);
        return hp_ring_fill(&this->producer, count, priv::ring_progress<Make>::template make<T>,
                            &progress);
    }

    /* Hot. Calls handle(T &) on up to max_count messages and destroys them, as hp_ring_drain()
     * does. If handle throws, those before it are released, and its message stays the oldest.
     */
    template <class Handle> size_t drain(Handle &&handle, size_t max_count = SIZE_MAX)
    {
        priv::ring_progress<Handle> progress(handle, this->consumer.at, true);
        return hp_ring_drain(&this->consumer, max_count,
                             priv::ring_progress<Handle>::template take<T>, &progress);
    }

  private:
    template <class... Args> bool commit_new(void *slot, Args &&...args)
    {
        if (HP_UNLIKELY(!slot))
            return false;
        priv::construct<T>(priv::place_in<T>(slot), std::forward<Args>(args)...);
        hp_ring_commit(&this->producer);
        return true;
    }
};

/* Objects that are still out when the pool ends are not destroyed: they last as the arena does. */
template <class T> class pool : public priv::owner<hp_pool, priv::finish_pool>
{
  public:
    /* Cold. */
    static size_t footprint(size_t object_count, const hp_pool_opts *opts) noexcept
    {
        const hp_pool_opts aligned = align(opts);
        return hp_pool_footprint(sizeof(T), object_count, &aligned);
    }

    /* Cold. Objects are aligned for T, or as opts says if that is more. */
    [[nodiscard]] int init(hp_arena *from, size_t object_count, const hp_pool_opts *opts,
                           hp_error *err) noexcept
    {
        static_assert(priv::check_owns_contents<T>());
        const hp_pool_opts aligned = align(opts);
        reset();
        return hp_pool_init(this, from, sizeof(T), object_count, &aligned, err);
    }

    /* Hot. Constructs an object, or returns nullptr when all are in use; args are then untouched.
     * With no args that is T(), which zeroes a plain struct. If the constructor throws, the pool
     * has its memory back.
     */
    template <class... Args> [[nodiscard]] T *get(Args &&...args)
    {
        void *memory = hp_pool_get(this);
        if (HP_UNLIKELY(!memory))
            return nullptr;
        /* In place of a catch, which -fno-exceptions refuses. */
        const auto put_back = [this](void *unused) { hp_pool_put(this, unused); };
        std::unique_ptr<void, decltype(put_back)> loan(memory, put_back);
        priv::construct<T>(memory, std::forward<Args>(args)...);
        return static_cast<T *>(loan.release());
    }

    /* Hot. Destroys an object that came from this pool, and takes it back. Checks nothing. */
    void put(T *object) noexcept
    {
        object->~T();
        hp_pool_put(this, object);
    }

  private:
    static hp_pool_opts align(const hp_pool_opts *opts) noexcept
    {
        hp_pool_opts aligned = opts ? *opts : hp_pool_opts();
        if (aligned.align_bytes < alignof(T))
            aligned.align_bytes = alignof(T);
        return aligned;
    }
};

/* Owns a port of any back end. The port itself stays where it is when this moves. */
class port
{
  public:
    port() noexcept = default;

    port(port &&other) noexcept : opened(std::exchange(other.opened, nullptr))
    {
    }

    port &operator=(port &&other) noexcept
    {
        hp_port_close(std::exchange(opened, std::exchange(other.opened, nullptr)));
        return *this;
    }

    ~port()
    {
        close();
    }

    /* Cold. Takes a back end's open call and all its arguments but the first:
     *   port.open(hp_socket_open, &arena, &routes, nullptr, &err)
     */
    template <class Open, class... Args> [[nodiscard]] int open(Open &&call, Args &&...args)
    {
        hp_port *made = nullptr;
        close();
        int rc = call(&made, std::forward<Args>(args)...);
        opened = rc ? nullptr : made;
        return rc;
    }

    /* Cold. */
    void close() noexcept
    {
        hp_port_close(std::exchange(opened, nullptr));
    }

    /* Hot. For the calls of port.h; nullptr if the handle is empty. */
    hp_port *get() const noexcept
    {
        return opened;
    }

  private:
    hp_port *opened = nullptr;
};

/* Lets std::pmr containers take from an arena, whose handle must not move meanwhile. Nothing is
 * ever given back. An allocator may not answer nullptr, so a full arena is left to
 * std::pmr::null_memory_resource(): it throws std::bad_alloc, which ends in std::terminate() where
 * nothing can catch it. The heap is never used instead.
 */
class arena_resource final : public std::pmr::memory_resource
{
  public:
    explicit arena_resource(hp_arena *from) noexcept : source(from)
    {
    }

    arena_resource(const arena_resource &) = delete;
    arena_resource &operator=(const arena_resource &) = delete;

  private:
    void *do_allocate(size_t size_bytes, size_t align_bytes) override
    {
        void *memory = hp_arena_alloc(source, size_bytes, align_bytes);
        return HP_LIKELY(memory)
                   ? memory
                   : std::pmr::null_memory_resource()->allocate(size_bytes, align_bytes);
    }

    void do_deallocate(void *, size_t, size_t) override
    {
    }

    bool do_is_equal(const std::pmr::memory_resource &other) const noexcept override
    {
        return this == &other;
    }

    hp_arena *source;
};
} // namespace hp

#endif
