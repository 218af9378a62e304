#include "interposer/api/replicas/area.h"

#include <algorithm>
#include <cstring>
#include <system_error>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/remapping.h"
#include "interposer/os/room.h"
#include "interposer/support/reclaim.h"
#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/config/fit.h"

namespace memplace::areas {
namespace {

config::NodeChoice choice_of(std::string_view nodes) {
    config::NodeChoice choice{.tier = topology::tier_named(nodes), .all = nodes == "all"};
    if (nodes.empty() || choice.given()) return choice;
    for (const Interval interval : parse_intervals(nodes)) {
        if (interval.last >= kMaxNodes) throw InputError("there can be no node " + std::to_string(interval.last));
        for (Node node = interval.first; node <= interval.last; ++node) choice.numbers.push_back(node);
    }
    return choice;
}

config::Rule rule_for(std::string_view place, std::string_view nodes) {
    const std::vector<std::string> places =
        config::place_names([](const config::Place& one) { return one.is_kernel_policy() && one.binds(); });
    if (std::ranges::count(places, place) == 0)
        throw InputError("an area cannot have the place " + in_quotes(place) +
                         "; expected one of: " + join(places, ", "));
    config::Rule rule{.place = &config::place_named(place), .nodes = choice_of(nodes)};
    if (const std::string objection = rule.place->objection(rule.nodes.given()); !objection.empty())
        throw InputError(rule.nodes.given() ? objection : objection + R"(, such as "0")");
    return rule;
}

}  // namespace

FittedRule::FittedRule(const config::Rule& rule) {
    static const topology::Machine machine = topology::load_machine("");
    static const topology::Kernel kernel = topology::probe_kernel();
    config::fit({.rules = {rule}}, machine, kernel, builder_);
}

Pages::Pages(Bytes size, plan::Binding binding, const NodeSet& nodes, plan::HugePages huge_pages) {
    if (size > 64 * kTiB) throw std::bad_alloc();
    const Bytes alignment = size >= os::huge_page_size() ? os::huge_page_size() : os::page_size();
    size = round_up(std::max<Bytes>(size, 1), os::page_size());
    mapping_ = os::map(size + alignment - os::page_size());
    if (mapping_.empty()) throw std::bad_alloc();
    range_ = {round_up(mapping_.begin, alignment), round_up(mapping_.begin, alignment) + size};
    if (binding != plan::Binding::kNone) bind_error_ = os::bind(mapping_, binding, nodes);
    if (binding == plan::Binding::kPrefer || binding == plan::Binding::kInterleave) {
        for (const Node node : nodes)
            reclaim::free_up(node, binding == plan::Binding::kPrefer ? size : size / nodes.size());
    }
    if (huge_pages != plan::HugePages::kAsSystem)
        os::advise_huge_pages(mapping_, huge_pages != plan::HugePages::kNever);
}

Pages::~Pages() {
    os::unmap_used(mapping_);
}

std::string Pages::with_trouble(std::string_view reason) const {
    if (is_bound_as_asked()) return std::string(reason);
    return std::string(reason) + (reason.empty() ? "" : "; ") + "the kernel refused to bind memory (" +
           std::generic_category().message(bind_error_) + "), so pages go where the kernel puts them";
}

const char* Area::reason() const {
    const std::scoped_lock lock(mutex_);
    return later_reason_.empty() ? fitted_.rule().reason.c_str() : later_reason_.c_str();
}

Area::Area(std::string_view place, std::string_view nodes) : fitted_(rule_for(place, nodes)) {}

void* Area::allocate(Bytes size) {
    const plan::Placement& placement = fitted_.rule().placement;
    auto pages = std::make_unique<Pages>(size, placement.binding, placement.nodes, placement.huge_pages);
    const Range range = pages->range();
    const std::scoped_lock lock(mutex_);
    if (later_reason_.empty() && !pages->is_bound_as_asked())
        later_reason_ = pages->with_trouble(fitted_.rule().reason.view());
    blocks_[range.begin] = std::move(pages);
    return range.data();
}

void Area::free(void* block) {
    std::unique_lock lock(mutex_);
    const auto removed = blocks_.extract(address_of(block));
    lock.unlock();
    if (removed.empty()) throw InputError("the block is not from this area, or has been freed already");
}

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
