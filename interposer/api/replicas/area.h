// Memory with the placement that one rule of a policy would give it: an area, or the copies of a replica set. Any
// thread may call it.
#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "interposer/features/replica/arrangement.h"
#include "policy/config/policy.h"
#include "policy/plan/builder.h"

namespace memplace::areas {

/// One rule, fitted to this machine as a policy's would be.
class FittedRule {
public:
    explicit FittedRule(const config::Rule& rule);

    const plan::Plan& plan() const { return *plan_; }
    const plan::Rule& rule() const { return plan_->rules[0]; }

private:
    plan::Builder builder_;
    const plan::Plan* plan_ = &builder_.plan();
};

/// Zeroed pages of its own, which start at a huge page if they fill one.
class Pages {
public:
    /// Throws std::bad_alloc.
    Pages(Bytes size, plan::Binding binding, const NodeSet& nodes, plan::HugePages huge_pages);
    Pages(const Pages&) = delete;
    ~Pages();

    Range range() const { return range_; }
    bool is_bound_as_asked() const { return bind_error_ == 0; }
    /// `reason`, and after it why the pages are not bound, if they are not.
    std::string with_trouble(std::string_view reason) const;

private:
    Range mapping_;
    Range range_;
    int bind_error_ = 0;
};

class Area {
public:
    /// `nodes` may be empty. Throws InputError.
    Area(std::string_view place, std::string_view nodes);

    /// The text lasts as long as the area.
    const char* reason() const;
    void* allocate(Bytes size);
    /// Throws InputError if the block is not this area's.
    void free(void* block);

private:
    FittedRule fitted_;
    mutable std::mutex mutex_;
    std::string later_reason_;  ///< set once, when a block cannot be bound
    std::map<Address, std::unique_ptr<Pages>> blocks_;
};

class ReplicaSet {
public:
    /// Throws std::bad_alloc.
    ReplicaSet(Bytes size, topology::Criterion criterion);

    void fill(const void* data);
    /// Any thread may call it.
    const void* closest() const;
    std::size_t copies() const { return copies_.size(); }
    const std::string& reason() const { return reason_; }

private:
    replica::Arrangement arrange(const plan::Rule& rule);

    Bytes size_;
    std::string reason_;
    std::deque<Pages> copies_;
    std::vector<const void*> by_cpu_;
};

}  // namespace memplace::areas
