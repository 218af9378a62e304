#include "interposer/api/replicas/replica_set.h"

#include <algorithm>
#include <cstring>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/remapping.h"
#include "interposer/os/room.h"
#include "interposer/support/reclaim.h"

namespace memplace::areas {

ReplicaSet::ReplicaSet(Bytes size, topology::Criterion criterion) : size_(size) {
    const FittedRule fitted({.place = &config::place_named("replicate"), .replication = {.criterion = criterion}});
    const plan::Placement& placement = fitted.rule().placement;
    const plan::Readers& readers = fitted.plan().readers;
    reason_ = fitted.rule().reason.view();
    by_cpu_.resize(readers.copy_of_cpu.size());
    const replica::Arrangement arrangement = arrange(fitted.rule());
    for (const replica::Place& place : arrangement.places()) {
        const plan::Binding binding = place.is_interleaved() ? plan::Binding::kInterleave : plan::Binding::kPrefer;
        const Range copy = copies_
                               .emplace_back(size, placement.is_bound() ? binding : placement.binding, place.nodes,
                                             placement.huge_pages)
                               .range();
        os::populate(copy);  // so that the next set sees less room
        if (placement.is_bound()) reclaim::gather_on(place.nodes, copy);
        os::protect(copy, os::Access::kRead);
        for (std::size_t cpu = 0; cpu < by_cpu_.size(); ++cpu) {
            if ((place.serves & replica::only(readers.copy_of(cpu))) != 0) by_cpu_[cpu] = copy.data();
        }
    }
    const auto astray = std::ranges::find_if_not(copies_, &Pages::is_bound_as_asked);
    if (astray != copies_.end()) reason_ = astray->with_trouble(reason_);
}

replica::Arrangement ReplicaSet::arrange(const plan::Rule& rule) {
    const std::span homes(rule.replication.homes.begin(), rule.replication.homes.size());
    replica::Situation situation{.wanted = ~replica::CopySet{0} >> (plan::kMaxCopies - homes.size()),
                                 .can_steer = true};
    const Bytes room = os::room_in_cgroup();
    for (;;) {
        const replica::Arrangement arrangement = replica::arrange(homes, situation);
        const replica::Situation before = situation;
        for (std::size_t count = 0; const replica::Place& place : arrangement.places()) {
            const Node node = *place.nodes.begin();
            if (place.is_interleaved() || (size_ <= os::room_on_node(node) && size_ <= room / ++count)) continue;
            replica::note_full(homes, node, situation);
            if (situation == before) continue;
            reason_ +=
                (reason_.empty() ? "a copy on node " : "; a copy on node ") + std::to_string(node) + " would not fit";
            break;
        }
        if (situation == before) return arrangement;
    }
}

void ReplicaSet::fill(const void* data) {
    for (const Pages& copy : copies_) {
        if (os::protect(copy.range(), os::Access::kReadWrite) != 0) throw std::bad_alloc();
        std::memmove(copy.range().data(), data, size_);  // the data may be one of the copies
        os::protect(copy.range(), os::Access::kRead);
    }
}

const void* ReplicaSet::closest() const {
    const auto cpu = static_cast<std::size_t>(os::current_cpu());
    return cpu < by_cpu_.size() ? by_cpu_[cpu] : copies_.front().range().data();
}

}  // namespace memplace::areas
