// Keeps this process's status record, which `memplace status` reads. Any thread may call it.
#pragma once

#include "interposer/os/segment.h"
#include "interposer/support/lock.h"
#include "policy/plan/plan.h"
#include "policy/plan/status_record.h"

namespace memplace::budget {

class StatusPublisher {
public:
    /// Only for our start. Without it, or if it finds no memory, the other calls do nothing.
    void open(const plan::Plan& plan, std::int64_t rank, const plan::ByResource<Bytes>& shares);
    /// A child gets a copy, so that each shows its own figures.
    void after_fork_in_child();

    void add_address_range(std::size_t rule, Range range);
    void remove_address_range(std::size_t rule, Range range);
    /// The caller serialises this.
    void show(std::size_t rule, const plan::Holdings& holdings) const {
        if (status_record() != nullptr) status_record()->rules()[rule].holdings = holdings;
    }
    void show_migration_space(Bytes size) const {
        if (status_record() != nullptr) status_record()->migration_space = size;
    }
    void show_migration_use(Bytes used) const {
        if (status_record() != nullptr) status_record()->migration_use.store(used, std::memory_order_relaxed);
    }
    void show(const plan::Decision& decision) const {
        if (status_record() != nullptr) status_record()->decisions().add(decision);
    }

private:
    plan::StatusRecord* status_record() const { return static_cast<plan::StatusRecord*>(segment_.memory); }

    os::Segment segment_;
    Mutex mutex_;  ///< for the address ranges
};

}  // namespace memplace::budget
