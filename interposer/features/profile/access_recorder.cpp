#include "interposer/features/profile/access_recorder.h"

#include "interposer/observe/code/copyable.h"
#include "interposer/observe/sample/look_ahead.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"

namespace memplace::sample {
namespace {

/// By the thread's CPU clock, so that looking ahead takes at most 1% of its time.
constinit thread_local Nanoseconds next_sighting = 0;

/// Compares each read with the last one by the same instruction, unless it stays in the cache line.
void count_strides(const auto& hits) {
    for (std::size_t i = 1; i < hits.size(); ++i) {
        const Access& access = *hits[i].access;
        std::size_t earlier = i;
        while (earlier > 0 && hits[earlier - 1].access->code != access.code) --earlier;
        if (!access.reads || earlier == 0 || !hits[earlier - 1].access->reads) continue;
        const Address before = hits[earlier - 1].access->address;
        if (before / WrittenLines::kLine == access.address / WrittenLines::kLine) continue;
        const double weight = hits[i].object.weight;
        hits[i].record->strides += weight;
        if (std::max(before, access.address) - std::min(before, access.address) >= 4 * kKiB)
            hits[i].record->far_strides += weight;
    }
}

void add_stall(format::AccessRecord& record, const Stall& stall, double weight, Nanoseconds now) {
    if (stall.time == 0) return;
    record.stalls[static_cast<std::size_t>(stall.pattern)] += weight * stall.time;
    if (stall.writes) record.stalls.back() += weight * stall.time;
    record.stalls_in_time.add(now, weight * stall.time);
}

void count_slices(format::AccessRecord& record, const object::Object& block, Address address, Node node) {
    for (std::size_t index = 0; index < record.in_own_slice.size(); ++index) {
        if ((address - block.range.begin) * (2U << index) / block.range.size() == node)
            record.in_own_slice[index] += double{block.weight};
    }
}

}  // namespace

AccessRecorder::AccessRecorder(record::Watcher& watcher)
    : watcher_(watcher),
      profile_(*watcher.profile()),
      stages_(*watcher.stages()),
      inspector_(*watcher.inspector()),
      main_thread_(pthread_self()),
      records_(profile_) {}

const char* AccessRecorder::start() {
    if (objects_ == nullptr) return "there is no memory for it";
    if (const char* reason = sample::listen(*this)) return reason;
    pace::listen(*this);
    watcher_.index_in(*objects_);
    inspector_.follow_use();
    tend();
    profile_.run().flags |= format::RunRecord::kAccessSampled;
    if (cache_misses_.open(os::Event::kCacheMiss)) profile_.run().flags |= format::RunRecord::kTrafficCounted;
    return nullptr;
}

void AccessRecorder::on_tick(ucontext_t& context) {
    const bool has_faulted = inspector_.on_tick(os::now());
    if (inspector_.has_threads()) count_sighting(context, has_faulted);
    const bool has_counter = (profile_.run().flags & format::RunRecord::kTrafficCounted) != 0;
    if (!has_counter || pthread_equal(pthread_self(), main_thread_) == 0) return;
    const TryLock lock(is_busy_);
    if (format::AccessRecord* record = lock ? records_.of(format::kNone, stages_.current()) : nullptr)
        record->traffic += static_cast<double>(cache_misses_.take() * WrittenLines::kLine);
}

/// Ticks are several times as frequent as bursts, and the chance that two samples meet grows with the square of that.
void AccessRecorder::count_sighting(const ucontext_t& context, bool has_faulted) {
    const auto is_recorded = [&](Address address, bool& answer) {
        answer = objects_->find(object::Level::kBlock, address).has_value();
    };
    const Nanoseconds began = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    if (began < next_sighting) return;
    Sighting sighting;
    look_ahead(context, is_recorded, sighting);
    next_sighting = began + 100 * (os::read_clock(CLOCK_THREAD_CPUTIME_ID) - began);
    const TryLock lock(is_busy_);
    if (!lock || sighting.count == 0) return;
    ++bursts_;
    for (std::size_t index = 0; index < sighting.count; ++index) {
        const std::optional<object::Object> object = objects_->find(object::Level::kBlock, sighting.addresses[index]);
        if (!object) continue;
        const record::SiteCounts& site = *record::History::of(*object->site)->site_counts;
        const Visits::Visit visit = visit_of(sighting.addresses[index], *object, site, present_thread());
        if (site.last_use < object->born) {
            if (has_faulted && sighting.is_written(index)) visits_.fill(visit);
        } else if (format::AccessRecord* record = records_.of(site.site_number(), stages_.current())) {
            count_revisits(*record, visit);
        }
    }
}

void AccessRecorder::on_burst(const Burst& burst) {
    const TryLock lock(is_busy_);
    if (!lock) return;
    ++bursts_;
    profile_.run().access_samples += static_cast<double>(burst.accesses.size());
    const Nanoseconds now = os::now();
    profile_.note_time(now - profile_.started());
    const std::span<const Hit> hits = find_hits(burst);
    for (const Hit& hit : hits) count(hit, burst, now);
    count_stalls(hits, burst, now - profile_.started());
    count_strides(hits);
    count_remote(hits, burst.node);
}

std::span<const AccessRecorder::Hit> AccessRecorder::find_hits(const Burst& burst) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < std::min(burst.accesses.size(), kMostHits); ++index) {
        const Access& access = burst.accesses[index];
        stalls_[index] = {};
        const std::optional<object::Object> object = objects_->find(object::Level::kBlock, access.address);
        if (!object) continue;
        record::SiteCounts& counts = *record::History::of(*object->site)->site_counts;
        stalls_[index].is_cached = counts.live_bytes() <= static_cast<double>(kAlwaysCached);
        format::AccessRecord* record = records_.of(counts.site_number(), stages_.current());
        if (record == nullptr) continue;
        Hit& hit = hits_[count++] = {&access, *object, record, &counts, &stalls_[index], false};
        // A block is being filled until something of its site is read, or written for the second time.
        hit.is_fill = !access.reads && counts.last_use < object->born &&
                      visits_.fill(visit_of(access.address, *object, counts, burst.thread));
        if (!hit.is_fill) counts.last_use = os::now();
    }
    return {hits_.data(), count};
}

void AccessRecorder::count(const Hit& hit, const Burst& burst, Nanoseconds now) {
    const Access& access = *hit.access;
    format::AccessRecord& record = *hit.record;
    const double weight = hit.object.weight;
    if (access.writes) record.last_write = now - profile_.started();
    if (hit.is_fill) {
        record.fill_writes += weight;
        return record.fillers.insert(burst.thread);
    }
    record.threads.insert(burst.thread);
    record.nodes.insert(burst.node);
    count_revisits(record, visit_of(access.address, hit.object, *hit.site, burst.thread));
    if (access.reads) {
        record.reads += weight;
        if (!code::is_in_copyable_module(access.code)) record.unsteerable_reads += weight;
        record.last_read = now - profile_.started();
    }
    if (!access.writes) return;
    record.writes += weight;
    record.writers.insert(burst.thread);
    record.writing_nodes.insert(burst.node);
    if (lines_.is_falsely_shared(access.address, access.size, burst.thread)) record.falsely_shared += weight;
}

Visits::Visit AccessRecorder::visit_of(Address address, const object::Object& block, const record::SiteCounts& site,
                                       std::uint32_t thread) const {
    // The site's peak is steadier than what it holds now, so the parts stay the same.
    return {address, block.range, static_cast<std::uint64_t>(site.peak_bytes()), thread, bursts_};
}

void AccessRecorder::count_revisits(format::AccessRecord& record, const Visits::Visit& visit) {
    const model::RevisitsBySize found = visits_.visit(visit);
    for (std::size_t size = 0; size < found.size(); ++size) {
        auto& [all, by_others, filled, filled_by_others] = record.revisits_by_size[size];
        all += found[size].all;
        by_others += found[size].by_others;
        filled += found[size].filled;
        filled_by_others += found[size].filled_by_others;
    }
    record.revisits += found[1].all;
    record.revisits_by_others += found[1].by_others;
}

void AccessRecorder::count_stalls(std::span<const Hit> hits, const Burst& burst, Nanoseconds now) {
    const std::span stalls = std::span(stalls_).first(std::min(burst.accesses.size(), kMostHits));
    estimator_.estimate(burst, stalls);
    for (const Hit& hit : hits) {
        // A temporary is filled again and again. The one fill of another block is mostly a wait for the kernel.
        if (hit.is_fill && !hit.site->has_freed()) hit.stall->time = 0;
        const double weight = hit.object.weight;
        add_stall(*hit.record, *hit.stall, weight, now);
        if (hit.is_fill || !hit.stall->is_new_line) continue;
        hit.record->lines += weight;
        if (hit.stall->is_cached) hit.record->cached_lines += weight;
        count_slices(*hit.record, hit.object, hit.access->address, burst.node);
    }
    if (format::AccessRecord* of_process = records_.of(format::kNone, 0)) {
        for (const Stall& stall : stalls) add_stall(*of_process, stall, 1, now);
    }
}

void AccessRecorder::count_remote(std::span<const Hit> hits, Node node) {
    for (std::size_t i = 0; i < hits.size(); ++i) pages_[i] = round_down(hits[i].access->address, os::page_size());
    if (hits.empty() || os::locate_pages({pages_.data(), hits.size()}, nodes_) != 0) return;
    for (std::size_t i = 0; i < hits.size(); ++i) {
        if (nodes_[i] < 0 || hits[i].is_fill) continue;
        hits[i].record->located += double{hits[i].object.weight};
        if (std::cmp_not_equal(nodes_[i], node)) hits[i].record->remote += double{hits[i].object.weight};
    }
}

}  // namespace memplace::sample
