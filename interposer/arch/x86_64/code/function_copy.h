// A copy of a whole function, to which its entry leads, and in which each load can be sent through GS. A function
// has further copies if some of its loads need checks.
#pragma once

#include "interposer/arch/x86_64/code/detour.h"
#include "interposer/base/callback.h"
#include "interposer/os/executable.h"

namespace memplace::code {

/// At our start, before the program has threads. Returns why no function can be copied, or null.
const char* prepare_copies();

/// It is never destroyed. All but `make`, `with_checks` and `take_over` is safe anywhere. Call those within
/// loader::while_objects_stay.
class FunctionCopy {
public:
    struct Outcome {
        const FunctionCopy* copy = nullptr;
        const char* why_not = nullptr;
        Range function;  ///< empty if its bounds are unknown
    };

    /// Copies the function that holds `code`, unless that has been done.
    static Outcome make(Address code);

    /// A copy of the same function with the checks that `ask` sets for its loads, by their addresses in the original.
    /// It may be an earlier one. Null if it cannot be made.
    const FunctionCopy* with_checks(Callback<Address, Check&> ask) const;
    /// From now on the function's entry leads here.
    bool take_over() const;

    /// Of the functions that have been copied.
    static unsigned count();

    /// Both are null if there is none. The second gives the one that the entry leads to, unless its library has
    /// been unloaded.
    static const FunctionCopy* holding(Address in_copy);
    static const FunctionCopy* of(Address in_original);

    const Listing& listing() const { return listing_; }
    /// Whether the original may no longer have its own instruction there.
    bool is_patched_over(Address in_original) const {
        return in_original - listing_.original().begin < Detour::kJumpSize;
    }

    // These two are for a load without a check of its own.
    Byte prefix(const Line& load) const { return prefix_of(load).load(std::memory_order_relaxed); }
    /// Other threads may go on for a moment as the load was before.
    bool set_prefix(const Line& load, Byte prefix, os::WritableCode::Wait wait) const;

    FunctionCopy* next = nullptr;

private:
    std::atomic_ref<Byte> prefix_of(const Line& load, std::uint32_t twin = 0) const {
        return std::atomic_ref(*reinterpret_cast<Byte*>(listing_.in_copy(load) + twin));
    }

    Listing listing_;
    std::atomic<Detour*> detour_{nullptr};  ///< null until the entry has been patched
};

}  // namespace memplace::code
