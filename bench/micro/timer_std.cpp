/* It cancels by iterator, and uses each node again, so it never allocates. */
#include "bench.h"

#include <map>
#include <vector>

#define SUBJECT "std::multimap"

namespace
{
using timer_map = std::multimap<uint64_t, uint64_t>;

struct wheel {
    timer_map timers;
    std::vector<timer_map::iterator> handles{PENDING};
    timer_map::node_type spare;
};

void wheel_set(wheel *self, size_t index, uint64_t delay_ms)
{
    if (self->spare) {
        self->spare.key() = delay_ms;
        self->handles[index] = self->timers.insert(std::move(self->spare));
    } else {
        self->handles[index] = self->timers.emplace(delay_ms, index);
    }
}
} // namespace

#define wheel_open() new struct wheel
#define wheel_close(self) delete (self)
#define wheel_cancel(self, index) (self)->spare = (self)->timers.extract((self)->handles[index])
#define wheel_pending(self) (self)->timers.size()

#include "timer_loop.h"
