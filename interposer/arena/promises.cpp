#include "interposer/arena/promises.h"

#include "interposer/arena/glibc.h"
#include "interposer/os/process.h"

namespace memplace::arena {

Bytes Promises::total() const {
    return beside_main_heap() + main_heap().size();
}

void Promises::await_limit() {
    // The helper may be waiting in turn, for a lock of the program's that this thread holds.
    constexpr Nanoseconds kLongestWait = 10 * kSecond;
    if (total() <= limit_.load() || os::process_id() != holder_) return;
    for (const Nanoseconds start = os::now(); total() > limit_.load(); os::sleep(kMillisecond / 10)) {
        has_excess_.open();
        if (os::now() - start > kLongestWait) limit_ = kUnlimited;
    }
}

void Promises::await_room_for(Bytes size) {
    Bytes limit = limit_.load();
    if (size > kUnlimited / 4) return;
    expected_ += size;
    if (total() + expected_.load() <= limit) return;
    add(size);
    limit_.compare_exchange_strong(limit, 0);  // the earlier ones may have gone again, which only a new look can tell
    await_limit();
    withdraw(size);
}

void Promises::set_limit(Bytes limit) {
    holder_ = os::process_id();
    expected_ = 0;
    limit_ = limit;
}

bool Promises::await_excess(Nanoseconds longest) {
    const bool has_excess = has_excess_.await(longest);
    has_excess_.close();
    return has_excess;
}

}  // namespace memplace::arena
