// Time. Safe anywhere.
#pragma once

#include <ctime>

#include "policy/base/units.h"

namespace memplace::os {

constexpr timespec as_timespec(Nanoseconds duration) {
    return {static_cast<time_t>(duration / kSecond), static_cast<long>(duration % kSecond)};
}

inline Nanoseconds read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<Nanoseconds>(time.tv_sec) * kSecond + static_cast<Nanoseconds>(time.tv_nsec);
}

inline Nanoseconds now() {
    return read_clock(CLOCK_MONOTONIC);
}
/// Cheaper than now(), and up to one scheduler tick behind it.
inline Nanoseconds coarse_now() {
    return read_clock(CLOCK_MONOTONIC_COARSE);
}
inline Nanoseconds since_1970() {
    return read_clock(CLOCK_REALTIME);
}

}  // namespace memplace::os
