// Sends the entry of a function elsewhere, while threads run it and without waiting for them.
//
// The jump takes five bytes, and so may cover the starts of further instructions, at which a thread may be asleep or
// to which any code may jump. So its displacement is chosen such that each of those bytes is a privileged instruction,
// and a trampoline is put wherever that displacement leads. A thread that arrives inside the jump faults, and goes on
// at the matching instruction of a copy. Nothing need be known of who may arrive there, or when.
#pragma once

#include <array>
#include <atomic>

#include "interposer/arch/x86_64/code/listing.h"
#include "interposer/arch/x86_64/code/trampoline.h"
#include "interposer/support/lock.h"

namespace memplace::code {

/// Held for all that makes or changes a detour, or takes room.
extern Mutex rewriting;

/// At our start, before the program has threads. Returns why code cannot be rewritten, or null.
const char* prepare_detours();

/// One for each function that is hooked or copied. It is never destroyed.
class Detour {
public:
    static constexpr Bytes kJumpSize = 5;

    /// Null unless that entry is patched now. Safe anywhere.
    static Detour* at(Address entry);
    /// Where a thread that has faulted at `code` is to go on, or 0 if that is in no patch. Safe anywhere.
    static Address way_on_from(Address code);

    /// Patches the entry of what `listing` has a copy of, which covers the jump or else is the whole function. Where no
    /// jump is possible and `may_trap`, each entry costs a signal instead. Returns why it cannot, or null.
    static const char* create(const Listing& listing, bool may_trap);

    /// From now on the function is run by another copy.
    bool lead_to(const Listing& listing);
    bool leads_to(const Listing& listing) const { return listing_ == &listing; }
    bool add(Hook& hook) { return trampoline_.add(hook); }

    /// False once its library has been unloaded, whatever lies there now. Safe anywhere.
    bool is_intact() const;
    bool covers(Address code) const { return code - entry_ < size_; }
    /// Puts back what the patch has replaced, in a copy of the function's bytes.
    void unpatch(std::span<Byte> bytes) const;

    Detour* next = nullptr;

private:
    Address find_room_for_trampoline() const;
    bool patch();

    Address entry_ = 0;
    Bytes size_ = 0;
    std::array<Byte, kJumpSize> original_{};
    std::array<Byte, kJumpSize> patch_{};
    std::array<bool, kJumpSize> starts_{};  ///< whether an instruction of the original starts at that byte
    Trampoline trampoline_;
    std::atomic<bool> is_being_patched_{false};
    std::atomic<const Listing*> listing_{nullptr};
};

/// The bytes of a function as they were before any patch.
class Unpatched {
public:
    explicit Unpatched(Range function);
    Unpatched(const Unpatched&) = delete;
    ~Unpatched();

    /// Empty if there is no memory.
    std::span<const Byte> bytes() const { return bytes_; }

private:
    std::span<Byte> bytes_;
};

}  // namespace memplace::code
