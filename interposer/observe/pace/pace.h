// Tracks the program's current iteration and phase, which calls to a named function or to memplace/marks.h announce.
// Any thread may ask at any time, in a signal handler too.
//
// Only one thread's calls count: the main thread's if it makes any, and otherwise those of the first that does. So a
// function that every thread of a team calls counts once.
#pragma once

#include <cstdint>
#include <string_view>

#include "policy/base/units.h"

namespace memplace::pace {

/// 0 stands for none. The others are numbered in the order in which they were named.
using Phase = std::uint32_t;
inline constexpr Phase kMostPhases = 64;

enum class Source : std::uint8_t { kFunction, kMark };

/// Counts from 1, and is 0 until the first begins.
std::uint64_t iteration();
/// On the clock of os::now.
Nanoseconds iteration_began();

/// The leader's.
Phase phase();
/// The calling thread's own, while it and the leader take turns among the same phases. Else the leader's.
Phase phase_of_thread();
std::string_view name_of(Phase phase);

/// Its functions run in the leading thread, outside any signal handler, just after the change. It is never destroyed.
class Listener {
public:
    /// The phase has ended just before.
    virtual void on_iteration(Source /*source*/) {}
    virtual void on_phase(Phase /*ended*/, Source /*source*/) {}

    Listener* next = nullptr;

protected:
    ~Listener() = default;
};

/// The last to come is told first.
void listen(Listener& listener);

// For hooks and marks. None changes errno.

void begin_iteration(Source source);
void begin_phase(Phase phase, Source source);
/// 0, after a message, if there are too many.
Phase phase_named(std::string_view name);

}  // namespace memplace::pace
