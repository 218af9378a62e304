// A table of the load instructions that samples have seen reading replicated memory, and the form that each is given.
// Signal handlers add to it without a lock, and one helper thread acts on it. Zeroed memory is an empty table.
//
// A load starts direct, which costs nothing. If it faults, it is checked at the entry of its loop, and if that does not
// do, each time. Where no check pays, it is plain for a while. Now and then a function is tried without its checks
// again, since what made it fault may have been sealed since.
#pragma once

#include <array>
#include <atomic>

#include "interposer/features/replica/steer/prefetches.h"
#include "interposer/features/replica/steer/rewriter.h"
#include "interposer/features/replica/steer/steering.h"

namespace memplace::steer {

class Loads {
public:
    /// What a sample has shown an instruction reading.
    enum class Sight : std::uint8_t {
        kOtherMemory,
        kCopy,
        kAwaitingCopies,
        kOriginal,  ///< though there are copies
    };
    /// `needs_shift`: the address lies outside the originals.
    void note_sample(Address in_original, Sight sight, bool needs_shift);
    /// An unchecked load has faulted, or a checked one keeps doing so. `is_on_replicated`: on a part without copies.
    void note_fault(const rewriter::Fault& fault, bool is_on_replicated);
    /// Those of the functions that have steered loads.
    Prefetches& prefetches() { return prefetches_; }
    bool is_known(Address in_original) { return find(in_original, false) != nullptr; }
    /// Why the instruction has read the original of what has copies.
    Miss why_missed(Address in_original);

    /// Returns whether it has steered a load for the first time since copies were made.
    bool act_on_reports(Nanoseconds copies_made_at, bool is_copying);
    void unsteer_all();

    Counts counts() const;

private:
    /// For the helper alone.
    struct Function {
        Address entry;
        bool is_stale;     ///< its code lacks the forms that its loads should have
        bool is_on_trial;  ///< without its checks
        unsigned failed_trials;
        Nanoseconds checked_since;  ///< 0 if it has no checks to do without
    };

    struct Load {
        std::atomic<Address> code;
        // Samples, which are halved now and then.
        std::atomic<std::uint32_t> elsewhere;
        std::atomic<std::uint32_t> useful;  ///< on what has copies, or soon will
        std::atomic<std::uint32_t> missed;  ///< of those, on the original though there are copies
        std::atomic<bool> is_reported;      ///< as reading an original, since the helper last looked
        std::atomic<bool> needs_shift;
        std::atomic<rewriter::Fault::Kind> fault;
        std::atomic<bool> has_faulted_on_replicated;
        std::atomic<Miss> why_missed;

        // For the helper alone.
        Function* function;  ///< null while it cannot be steered
        Load* next;          ///< of those that have had one
        bool is_listed;
        bool is_in_loop;
        bool is_strided;
        bool is_tight;  ///< so few instructions come with it that a check of its own would cost more than a remote read
        bool jumps_to_unsealed;  ///< so that it needs a check of its own until more is sealed
        Form needed;             ///< otherwise: the cheapest that may do without faults
        Form given;
        unsigned pauses;
        Nanoseconds not_before;
        Nanoseconds steered_at;
    };

    struct LeftAlone {
        Range function;  ///< empty for all the code whose bounds are unknown for one reason
        const char* why;
        std::uint64_t samples;
    };

    Load* find(Address in_original, bool adds);
    bool examine_reported(Nanoseconds now, Nanoseconds copies_made_at);
    bool examine(Load& load);
    Function* record_of(Address entry);
    void leave_alone(Range function, const char* why);
    static Form needed_by(const Load& load);
    void escalate(Load& load, Nanoseconds now);
    static Form form_for(const Load& load, Nanoseconds now, bool is_sealing);
    void review(Load& load, Nanoseconds now, Nanoseconds copies_made_at);
    void rewrite_stale();

    static constexpr unsigned kSlotBits = 14;

    std::array<Load, 1U << kSlotBits> loads_;
    Load* listed_;
    Prefetches prefetches_;
    std::atomic<bool> has_reports_;
    std::array<Function, 2048> functions_;
    std::size_t function_count_;
    std::array<LeftAlone, 1024> left_alone_;
    std::atomic<std::size_t> left_alone_count_;
    std::atomic<const char*> main_reason_;
    std::atomic<std::uint64_t> steered_;
    std::atomic<bool> meets_unsealed_parts_;
};

}  // namespace memplace::steer
