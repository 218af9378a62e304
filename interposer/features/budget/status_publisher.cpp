#include "interposer/features/budget/status_publisher.h"

#include <cstring>

#include "interposer/os/process.h"

namespace memplace::budget {
namespace {

template <std::size_t kSize>
void copy_text(std::array<char, kSize>& to, const plan::Text& from) {
    std::copy_n(from.begin(), std::min(from.size(), kSize - 1), to.begin());
}

std::span<Range> ranges_of(plan::StatusRecord::Rule& rule) {
    return std::span(rule.address_ranges)
        .first(std::min<std::size_t>(rule.address_range_count, rule.address_ranges.size()));
}

}  // namespace

void StatusPublisher::open(const plan::Plan& plan, std::int64_t rank, const plan::ByResource<Bytes>& shares) {
    segment_ = os::Segment::create(plan::StatusRecord::size_for(plan.rules.size()));
    if (status_record() == nullptr) return;
    plan::StatusRecord& shown = *status_record();
    shown.pid = os::process_id();
    shown.rank = rank;
    shown.rule_count = plan.rules.size();
    shown.shares = shares;
    shown.dram_nodes = plan.tiers.dram_nodes;
    for (std::size_t index = 0; index < plan.rules.size(); ++index) {
        const plan::Rule& rule = plan.rules[index];
        plan::StatusRecord::Rule& entry = shown.rules()[index];
        copy_text(entry.name, rule.name);
        copy_text(entry.place, rule.effective);
        entry.space = rule.placement.tiering.space;
        entry.takes_mmap = rule.sources.overlaps({plan::Source::kMmap});
        entry.has_account = rule.placement.tiering.has_account();
    }
    shown.mark = plan::StatusRecord::kMark;
}

void StatusPublisher::after_fork_in_child() {
    if (status_record() == nullptr) return;
    const os::Segment inherited = segment_;
    const Bytes size = plan::StatusRecord::size_for(status_record()->rule_count);
    segment_ = os::Segment::create(size);
    if (status_record() != nullptr) {
        std::memcpy(segment_.memory, inherited.memory, size - sizeof(plan::DecisionLog));
        status_record()->pid = os::process_id();
    }
    inherited.detach();
}

void StatusPublisher::add_address_range(std::size_t rule, Range range) {
    if (status_record() == nullptr) return;
    plan::StatusRecord::Rule& entry = status_record()->rules()[rule];
    const Lock lock(mutex_);
    for (Range& known : ranges_of(entry)) {
        if (!known.empty() && known.end != range.begin && known.begin != range.end) continue;
        known = known.empty() ? range : Range{std::min(known.begin, range.begin), std::max(known.end, range.end)};
        return;
    }
    if (entry.address_range_count < entry.address_ranges.size())
        entry.address_ranges[entry.address_range_count] = range;
    ++entry.address_range_count;
}

void StatusPublisher::remove_address_range(std::size_t rule, Range range) {
    if (status_record() == nullptr) return;
    Range rest;
    {
        const Lock lock(mutex_);
        for (Range& known : ranges_of(status_record()->rules()[rule])) {
            if (!known.contains(range.begin)) continue;
            rest = {range.end, known.end};
            known.end = range.begin;
        }
    }
    if (!rest.empty()) add_address_range(rule, rest);
}

}  // namespace memplace::budget
