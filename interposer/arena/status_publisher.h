// Keeps this process's board, which `memplace status` reads. Any thread may call it.
#pragma once

#include "interposer/os/segment.h"
#include "policy/plan/status_record.h"
#include "policy/plan/plan.h"

namespace memplace::arena {

class Bulletin {
public:
    /// Only for our start. Without it, or if it finds no memory, the other calls do nothing.
    void open(const plan::Plan& plan, std::int64_t rank, const plan::ByPot<Bytes>& shares);
    /// A child gets a copy, so that each shows its own figures.
    void after_fork_in_child();

    void add_territory(std::size_t rule, Range range) const;
    /// The caller serialises this.
    void show(std::size_t rule, const plan::Holdings& holdings) const {
        if (board() != nullptr) board()->rules()[rule].holdings = holdings;
    }
    void show_migration_space(Bytes size) const {
        if (board() != nullptr) board()->migration_space = size;
    }
    void show_migration_use(Bytes used) const {
        if (board() != nullptr) board()->migration_use.store(used, std::memory_order_relaxed);
    }

private:
    plan::Board* board() const { return static_cast<plan::Board*>(segment_.memory); }

    os::Segment segment_;
};

}  // namespace memplace::arena
