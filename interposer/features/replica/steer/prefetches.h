// Gives the prefetches of a steered function the form that suits the memory which they ask for. One that went to the
// original would leave the steered load to miss the cache, and so would a steered one of other memory.
//
// A prefetch never faults, and samples seldom meet one. So it is probed now and then: made to fault once, which shows
// its address. Signal handlers report that without a lock, and one helper thread acts on it. Zeroed memory is an empty
// table.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>

#include "interposer/features/replica/steer/rewriter.h"

namespace memplace::steer {

class Prefetches {
public:
    enum class Target : std::uint8_t { kUnknown, kOtherMemory, kCopied, kCopiedStatic };

    /// For a signal handler.
    void note_probe(Address in_original, Target target);

    /// One that is known already, or finds no room, stays as it is.
    void add(Address in_original, Address function);
    /// Calls `on_change` with each function that must be rewritten.
    void review(Nanoseconds now, Callback<Address> on_change);
    std::optional<Form> form_of(Address in_original);
    void clear() { count_ = 0; }

private:
    struct Prefetch {
        Address code;
        Address function;
        std::atomic<Target> target;  ///< since it was last made a probe
        int lead;                    ///< of the recent probes that met copies over those that did not
        Form form;
        Nanoseconds probe_at;
    };

    std::span<Prefetch> known() { return std::span(prefetches_).first(count_); }
    Prefetch* find(Address in_original);
    static Form next_form(Prefetch& prefetch, Nanoseconds now);

    std::array<Prefetch, 1024> prefetches_;
    std::atomic<std::size_t> count_;
};

}  // namespace memplace::steer
