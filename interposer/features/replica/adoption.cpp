#include "interposer/features/replica/adoption.h"

namespace memplace::replica {
namespace {

constexpr std::size_t kMostStandIns = 1024;

}  // namespace

Adoption::Adoption(Range addresses)
    : mappings_{addresses.begin, addresses.end - round_down(addresses.size() / 8, kChunk)},
      stand_ins_{mappings_.end, addresses.end},
      next_mapping_(mappings_.begin),
      top_of_mappings_(mappings_.begin),
      next_stand_in_(stand_ins_.begin) {
    if (!addresses.empty()) records_ = metadata::create_array<StandIn>(kMostStandIns);
}

// The address is only a hint to the kernel, so nothing is lost if an earlier mapping is still there.
Address Adoption::address_for_mapping(Bytes size) {
    if (size > mappings_.size() / 2) return 0;
    size = round_up(size, kChunk);
    for (Address next = next_mapping_;;) {
        const Address begin = next + size > mappings_.end ? mappings_.begin : next;
        if (next_mapping_.compare_exchange_weak(next, begin + size)) return begin;
    }
}

bool Adoption::note_mapping(Range pages) {
    if (!mappings_.contains(pages.begin) || pages.end > mappings_.end) return false;
    // It may have grown in place.
    if (Address next = next_mapping_; pages.contains(next))
        next_mapping_.compare_exchange_strong(next, round_up(pages.end, kChunk));
    for (Address top = top_of_mappings_; top < pages.end && !top_of_mappings_.compare_exchange_weak(top, pages.end);) {
    }
    return true;
}

void Adoption::note_unmapped(Range pages) {
    Address end = round_up(pages.end, kChunk);
    if (mappings_.contains(pages.begin)) next_mapping_.compare_exchange_strong(end, round_up(pages.begin, kChunk));
}

std::optional<Address> Adoption::add_stand_in(Range pages, bool is_lasting) {
    const Address first = round_down(pages.begin, kChunk);
    const Bytes size = round_up(pages.end, kChunk) - first;
    const Address begin = next_stand_in_;
    if (record_count_ == records_.size() || size > stand_ins_.end - begin) return std::nullopt;
    next_stand_in_ = begin + size;
    StandIn& record = records_[record_count_];
    record.shift = begin - first;
    record.begin = pages.begin;
    record.if_unloadable = is_lasting ? Range{} : Range{begin, begin + size};
    record.end = pages.end;
    ++record_count_;
    return begin - first;
}

void Adoption::remove_stand_ins_within(Range pages) {
    for (StandIn& record : records_.first(record_count_)) {
        if (record.end <= pages.end && record.begin >= pages.begin) record.end = 0;
    }
}

void Adoption::for_each_unloadable(std::size_t count, Callback<Range> each) const {
    for (const StandIn& record : records_.first(count)) each(record.if_unloadable);
}

void Adoption::for_each_stand_in(Range range, Callback<Range, Address> each) const {
    for (const StandIn& record : records_.first(record_count_)) {
        const Address end = std::min(record.end.load(), range.end);
        if (const Range part{std::max(record.begin, range.begin), end}; !part.empty()) each(part, record.shift);
    }
}

}  // namespace memplace::replica
