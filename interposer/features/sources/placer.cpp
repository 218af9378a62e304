#include "interposer/features/sources/placer.h"

#include <algorithm>

#include "interposer/arena/headroom.h"
#include "interposer/arena/huge_pages.h"
#include "interposer/arena/stripes.h"
#include "interposer/features/sources/gather.h"
#include "interposer/os/aside.h"
#include "interposer/os/clock.h"
#include "interposer/os/mappings.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/os/remapping.h"

namespace memplace::sources {
namespace {

using arena::Trouble;
using plan::Source;

/// A file that no rule names may be far larger than what the program reads of it.
constexpr Bytes kLargestFetchedUnnamed = 256 * kMiB;
/// Libraries share some pages of their initialised data with every process, which is not worth a message.
constexpr Bytes kLeastStuckToReport = kMiB;

bool is_named(const plan::Rule& rule, Source source) {
    return source == Source::kFile ? !rule.mapped_files.empty() : source == Source::kStatic && !rule.variables.empty();
}

/// A replica is a copy, so the page cache may stay as it is. Pages that follow their threads are moved for that.
bool gathers_cache(const plan::Placement& placement) {
    return placement.is_bound() && !placement.replicate && !placement.follows;
}

bool collapses_dense(const plan::Placement& placement) {
    return placement.has_huge_pages_where_dense() && !placement.replicate && !placement.decides;
}

void report_stuck(const arena::Backing& backing, Bytes stuck, Bytes size) {
    if (stuck >= kLeastStuckToReport && stuck > size / 100) backing.report(Trouble::kPagesShared, 0);
}

}  // namespace

/// A memory policy or advice splits a mapping off its neighbours, and a process may have only 65,530.
bool Placer::claim_mappings(std::int64_t count) {
    if (mappings_left_.fetch_sub(count) < count) {
        auto room = static_cast<std::int64_t>(os::most_mappings() / 2);
        os::for_each_mapping([&](const os::Mapping& /*mapping*/) { --room; });
        has_too_many_mappings_ = room < count;
        mappings_left_ = room < count ? 16'384 : std::max<std::int64_t>(room, 1024);
    }
    return !has_too_many_mappings_;
}

void Placer::bind(const arena::Backing& backing, Range range) {
    const plan::Placement& placement = backing.placement();
    if (const os::Error error = placement.is_bound() ? os::bind(range, placement.binding, placement.nodes) : 0)
        backing.report(Trouble::kBindRefused, error);
    if (arena::Quota* quota = backing.quota()) {
        quota->adopt(backing.rule(), range);
    } else {
        arena::headroom::promise(placement.binding, placement.nodes, range.size());
    }
    arena::headroom::provide();
    if (!placement.is_striped() || !claim_mappings(arena::mappings_of_stripes(placement, range.size()))) return;
    arena::bind_stripes(backing, range);
    backing.reassert(range);
}

void Placer::place(Region& region, Contents contents) {
    arena::Arena& arena = *arenas_[*region.object.rule];
    const arena::Backing& backing = arena.backing();
    const plan::Placement& placement = backing.placement();
    const Range range = region.object.range;
    arena.adopt(range);
    if (placement.decides) return;  // it stays as it is until there is evidence
    if (!claim_mappings(2)) return backing.report(Trouble::kTooManyMappings, 0);

    bind(backing, range);
    // Where only dense memory is to have huge pages, first touch stays as the system has it.
    if (!placement.has_huge_pages_where_dense()) backing.advise(range);
    if (contents == Contents::kMoved) {
        // Stripes shift as a mapping grows. Following them at every step would take quadratic time.
        const bool has_outgrown = placement.is_striped() && range.size() >= region.laid_out + region.laid_out / 8;
        if (!has_outgrown && backing.quota() == nullptr) contents = Contents::kNone;
    }
    if (contents != Contents::kNone && (region.is_cached ? gathers_cache(placement) : placement.is_bound())) {
        fetch_and_gather(backing, region, contents);
        region.laid_out = range.size();
    }
    backing.lock(range);
}

void Placer::fetch_and_gather(const arena::Backing& backing, const Region& region, Contents contents) const {
    const Range range = region.object.range;
    const bool is_new_file = contents == Contents::kNewFile || contents == Contents::kReadAhead;
    const bool is_wanted_whole = is_named(plan_.rules[backing.rule()], region.object.source);
    const bool fetches = region.is_cached && contents != Contents::kMoved &&
                         (is_wanted_whole ? range.size() <= os::memory_size() / 2
                                          : is_new_file && range.size() <= kLargestFetchedUnnamed);
    // First touch has placed what the program has written, and `local` asks for no more.
    if (!region.is_cached && backing.placement().binding == plan::Binding::kLocal && backing.quota() == nullptr) return;
    if (contents == Contents::kNewFile && !fetches) return;

    Gatherer gatherer(region, plan_.tiers, contents != Contents::kMoved, os::current_node());
    // A page moves only while one process maps it. So ranks that map one file each hold on to a small part at a time,
    // and the program's resident memory stays what it would be without us.
    const bool lets_go = (is_new_file && fetches) || contents == Contents::kShared;
    const bool is_in_place = fetches && !is_wanted_whole && !gatherer.finds_strays(range, true);
    if (lets_go) os::discard(range);
    Bytes stuck = 0;
    for (Range part = gatherer.part_at(range.begin); !part.empty() && !is_in_place; part = gatherer.part_at(part.end)) {
        if (contents == Contents::kMoved && !gatherer.finds_strays(part, false)) continue;
        if (contents == Contents::kShared && !os::map_resident_pages(part)) continue;
        if (fetches) os::populate_for_reading(part);
        stuck += gatherer.gather(part);
        if (lets_go) os::discard(part);
    }
    if (lets_go && contents == Contents::kReadAhead) os::populate_for_reading(range);
    report_stuck(backing, stuck, range.size());
}

void Placer::release(const Region& region, object::End end) const {
    arena::Arena& arena = *arenas_[*region.object.rule];
    // A locked mapping could not grow beyond `ulimit -l`.
    if (end == object::End::kLeaves && arena.backing().placement().lock) os::unlock_pages(region.object.range);
    if (!arena.backing().placement().decides) arena.backing().vacate(region.object.range);
    arena.disown(region.object.range);
}

bool Placer::needs_tending(const plan::Rule& rule) {
    return collapses_dense(rule.placement) ||
           (rule.sources.overlaps({Source::kStatic, Source::kFile}) && gathers_cache(rule.placement));
}

/// Returns how far it has come.
Address Placer::tend_region(const Region& region, Address begin, Nanoseconds deadline) const {
    const Range range = region.object.range;
    if (region.object.place == nullptr || region.is_reserved()) return range.end;
    const arena::Backing& backing = arenas_[*region.object.rule]->backing();
    const plan::Placement& placement = backing.placement();
    const bool gathers = region.is_cached && gathers_cache(placement) && placement.stays_on_its_nodes();
    const bool collapses =
        !region.is_cached && collapses_dense(placement) && !range.interior(os::huge_page_size()).empty();
    if (!gathers && !collapses) return range.end;

    // Smaller turns would send a folio back and forth.
    Gatherer gatherer(region, plan_.tiers, Gatherer::turn_of(range.size()) == Gatherer::kLargestFolio, std::nullopt);
    const os::PageTable table;
    Bytes stuck = 0;
    Range part = gatherer.part_at(begin);
    for (; !part.empty() && os::now() < deadline; part = gatherer.part_at(part.end)) {
        if (gathers && gatherer.finds_strays(part, false)) stuck += gatherer.gather(part);
        const Bytes size = os::huge_page_size();
        for (Address at = round_up(part.begin, size); collapses && at < part.end && at + size <= range.end;
             at += size) {
            const Range extent{at, at + size};
            const Bytes present = region.is_private ? table.private_bytes(extent) : os::touched_bytes(extent);
            if (present >= size - size / 16) arena::collapse_in_place(backing, extent);
        }
    }
    report_stuck(backing, stuck, range.size());
    return part.begin;
}

void Placer::tend(Regions& regions) {
    const Nanoseconds start = os::now();
    if (next_address_ == 0) {
        if (regions.empty() || start < next_pass_) return;
        const std::uint64_t page_faults = os::usage_of_other_threads().page_faults;
        if (std::exchange(page_faults_seen_, page_faults) == page_faults) return;
    }
    const Nanoseconds deadline = start + 100 * kMillisecond;
    os::run_with_own_descriptors([&] {
        while (const std::optional<Region> region = regions.first_in({next_address_, ~Address{0}})) {
            next_address_ = tend_region(*region, std::max(next_address_, region->object.range.begin), deadline);
            if (os::now() >= deadline) return;
        }
        next_address_ = 0;
    });
    time_in_pass_ += os::now() - start;
    if (next_address_ == 0) next_pass_ = os::now() + std::min(50 * std::exchange(time_in_pass_, 0), 10 * kSecond);
}

}  // namespace memplace::sources
