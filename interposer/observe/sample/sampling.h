// Shows listeners what the program's threads read and write, with no hardware counter and no privilege. On a tick of a
// thread's CPU clock it single-steps a short burst of instructions, as often as their measured cost allows.
#pragma once

#include <ucontext.h>

#include <cstdint>
#include <span>

#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::sample {

inline constexpr Nanoseconds kShortestTick = 4 * kMillisecond;

/// Of any memory but the stack slots of calls and pushes, and thread-local variables.
struct Access {
    Address code;
    Address address;  ///< without the GS base; of a gather or scatter, the first element
    std::uint16_t size;
    bool reads;
    bool writes;
    bool through_gs;
    std::uint8_t depth = 0;    ///< how many reads of this burst, one after another, its address has had to wait for
    bool is_variable = false;  ///< near the top of the stack, or at a fixed address in a module
};

struct Burst {
    std::span<const Access> accesses;
    Node node;             ///< of the thread's CPU
    std::uint32_t thread;  ///< the smallest number that no other living thread had at its start
    unsigned instructions = 0;
};

/// Its functions run in a signal handler of any thread of the program, which may be inside our own code with a lock
/// held. So they must not wait for a lock. A listener is never destroyed.
class Listener {
public:
    /// The part of each thread's CPU time that may go to stepping now. The largest wish holds; 0 means ticks only.
    virtual double share() const = 0;
    /// How much of a thread's CPU time may pass between ticks now. The shortest wish holds, from the next tick on.
    virtual Nanoseconds tick_interval() const { return kShortestTick; }
    /// It may edit the context.
    virtual void on_tick(ucontext_t& /*context*/) {}
    /// Every listener sees every burst.
    virtual void on_burst(const Burst& /*burst*/) {}

    Listener* next = nullptr;

protected:
    ~Listener() = default;
};

/// For our start, before the program has threads. Returns why this process cannot be sampled, or null.
const char* listen(Listener& listener);

/// For `on_tick`: the thread's number, as in a Burst.
std::uint32_t present_thread();

/// Each new thread of the program calls it. A forked child is not sampled.
void begin_thread();

/// The program is about to set a signal's action past libc's `sigaction`. If ticks would then go to its handler, they
/// end.
void before_bare_action(int signal);

}  // namespace memplace::sample
