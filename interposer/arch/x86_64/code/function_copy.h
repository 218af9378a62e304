// A copy of a whole function, to which its entry leads, and in which each load can be sent through GS.
#pragma once

#include "interposer/arch/x86_64/code/detour.h"
#include "interposer/os/executable.h"

namespace memplace::code {

/// At our start, before the program has threads. Returns why no function can be copied, or null.
const char* prepare_copies();

/// It is never destroyed. All but `make` is safe anywhere.
class FunctionCopy {
public:
    struct Outcome {
        const FunctionCopy* copy = nullptr;
        const char* why_not = nullptr;
        Range function;  ///< empty if its bounds are unknown
    };

    /// Copies the function that holds `code`, unless that has been done. Call it within loader::while_objects_stay.
    static Outcome make(Address code);

    static unsigned count();

    /// Both are null if there is none. The second leaves out those whose library has been unloaded.
    static const FunctionCopy* holding(Address in_copy);
    static const FunctionCopy* of(Address in_original);

    const Listing& listing() const { return listing_; }
    /// Whether the original may no longer have its own instruction there.
    bool is_patched_over(Address in_original) const {
        return in_original - listing_.original().begin < Detour::kJumpSize;
    }

    bool is_steered(const Line& load) const { return prefix_of(load).load(std::memory_order_relaxed) == kGsPrefix; }
    /// Other threads may go on for a moment as the load was before.
    bool set_steered(const Line& load, bool steered, os::WritableCode::Wait wait) const;

    FunctionCopy* next = nullptr;

private:
    std::atomic_ref<Byte> prefix_of(const Line& load) const {
        return std::atomic_ref(*reinterpret_cast<Byte*>(listing_.in_copy(load)));
    }

    Listing listing_;
    std::atomic<const Detour*> detour_{nullptr};  ///< null until the entry leads here
};

}  // namespace memplace::code
