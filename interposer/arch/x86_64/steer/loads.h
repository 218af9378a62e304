// A table of the load instructions that samples have seen reading replicated memory, and whether each has been
// rewritten. Signal handlers add to it without a lock, and one helper thread acts on it. Zeroed memory is an empty
// table.
#pragma once

#include <array>
#include <atomic>

#include "interposer/arch/x86_64/code/function_copy.h"
#include "interposer/features/replica/steer/steering.h"

namespace memplace::steer {

class Loads {
public:
    /// A sample has shown the instruction reading the original.
    void note_unsteered(Address in_original);
    /// It is then steered again only after a pause, which grows with each fault.
    void note_fault(Address in_original, bool is_undone);
    bool is_known(Address in_original) { return find(in_original, false) != nullptr; }

    bool has_reports() const { return has_reports_.load(std::memory_order_relaxed); }
    /// Within loader::while_objects_stay. Returns whether it has steered a load for the first time since copies were
    /// made.
    bool act_on_reports(Nanoseconds copies_made_at);
    void unsteer_all();

    Counts counts() const;

private:
    struct Load {
        std::atomic<Address> code;
        std::atomic<std::uint32_t> samples;  ///< unsteered ones, since the last report was acted on
        std::atomic<bool> has_faulted;
        std::atomic<Nanoseconds> not_before;

        // For the helper alone.
        const code::FunctionCopy* function;
        const code::Line* line;
        bool is_steered;
        unsigned strikes;
        Nanoseconds steered_at;
    };

    struct LeftAlone {
        Range function;  ///< empty for all the code whose bounds are unknown for one reason
        const char* why;
        std::uint64_t samples;
    };

    Load* find(Address in_original, bool adds);
    void pause(Load& load, Nanoseconds now);
    bool locate(Load& load, std::uint32_t samples);
    void leave_alone(Range function, const char* why, std::uint32_t samples);
    void set_steered(Load& load, bool steered);

    static constexpr unsigned kSlotBits = 14;

    std::array<Load, 1U << kSlotBits> loads_;
    std::atomic<bool> has_reports_;
    std::array<LeftAlone, 1024> left_alone_;
    std::atomic<std::size_t> left_alone_count_;
    std::atomic<const char*> main_reason_;
    std::atomic<std::uint64_t> steered_;
    std::atomic<std::uint64_t> undone_;
};

}  // namespace memplace::steer
