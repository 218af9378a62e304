// Copies of one piece of data, in the places that a replicating rule would choose.
#pragma once

#include <deque>
#include <vector>

#include "interposer/api/replicas/area.h"
#include "interposer/features/replica/arrangement.h"

namespace memplace::areas {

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
