#include "interposer/features/sources/tracker.h"

#include <sys/mman.h>

#include "interposer/os/memory.h"

namespace memplace::sources {

using object::End;

Tracker::Tracker(const features::Context& context, bool is_profiled)
    : selector(context.plan, context.job.rank_or_zero(), is_profiled),
      placer(context.plan, context.arenas),
      context_(context) {}

void Tracker::count(const Region& region, std::uint64_t blocks, Bytes size) {
    if (!region.object.rule) return;
    const std::size_t rule = *region.object.rule;
    context_.reporter.note_match(rule);
    context_.job.summarised().entry(rule).blocks += blocks;
    context_.job.summarised().entry(rule).bytes += size;
    context_.job.all().entry(rule).blocks_in_job += blocks;
    context_.job.all().entry(rule).bytes_in_job += size;
    has_news_ = true;
}

void Tracker::begin(Region region, Contents contents, int descriptor) {
    object::Object& object = region.object;
    end(object.range, End::kGone);  // its end has passed us by
    const bool is_placed = object.rule && context_.arenas[*object.rule] != nullptr;
    object.place = nullptr;  // until its pages are there, so that no count finds them astray
    object.entry = nullptr;
    const plan::Placement* placement = is_placed ? &context_.plan.rules[*object.rule].placement : nullptr;
    if (!region.is_reserved()) {
        object.entry = object::Index::of_process()->insert(object);
        if (object.entry == nullptr) return is_placed ? context_.reporter.note_unplaced(*object.rule) : void();
        if (is_placed) placer.place(region, contents);
        object.entry->place = object.place = placement;
        const object::Birth birth{.descriptor = descriptor,
                                  .offset = descriptor < 0 ? Bytes{0} : region.offset_of(object.range.begin),
                                  .is_private = region.is_private,
                                  .is_empty = contents == Contents::kNone};
        object::for_each_listener([&](object::Listener& listener) { listener.on_birth(*object.entry, birth); });
    }
    if (!regions.add(region)) leave(region, End::kLeaves);
}

void Tracker::leave(const Region& region, End end) {
    const object::Object& object = region.object;
    if (object.entry == nullptr) return;
    if (object.place != nullptr && end != End::kGone) context_.reporter.before_release(*object.rule);
    object::for_each_listener([&](object::Listener& listener) { listener.on_end(*object.entry, end); });
    if (object.place != nullptr) placer.release(region, end);
    object::Index::of_process()->remove(*object.entry);
}

std::optional<Region> Tracker::end(Range range, End end) {
    return this->end(range, end, [](const Region& /*region*/, bool& is_wanted) { is_wanted = true; });
}

std::optional<Region> Tracker::end(Range range, End end, Regions::Filter filter) {
    std::optional<Region> first;
    while (const std::optional<Region> part = regions.may_overlap(range) ? regions.take(range, filter) : std::nullopt) {
        const bool is_within = range.begin <= part->object.range.begin && part->object.range.end <= range.end;
        leave(*part, is_within ? end : End::kLeaves);
        if (!first) first = part;
    }
    return first;
}

/// The kernel refuses to discard locked pages, and an allocator counts on their reading as zeroes afterwards.
void Tracker::before_advice(Range range, int advice) {
    if (advice != MADV_DONTNEED && advice != MADV_FREE && advice != MADV_REMOVE) return;
    if (!selector.any_rule([](const plan::Rule& rule) { return rule.placement.lock; })) return;
    for (Range left = range;
         const std::optional<Region> region = left.empty() ? std::nullopt : regions.first_in(left);) {
        const object::Object& object = region->object;
        if (object.place != nullptr && object.place->lock) os::unlock_pages(object.range);
        left.begin = object.range.end;
    }
}

}  // namespace memplace::sources
