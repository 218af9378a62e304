#include "interposer/features/follow/observer.h"

#include <algorithm>

#include "interposer/arena/hoard.h"
#include "interposer/observe/code/copyable.h"
#include "interposer/observe/sample/burst_schedule.h"
#include "interposer/os/clock.h"
#include "interposer/os/process.h"

namespace memplace::follow {
namespace {

/// While nothing is sampled, ticks only ask whether that has changed.
constexpr Nanoseconds kDormantTick = 128 * kMillisecond;
/// A smaller one holds little but what stays in the caches.
constexpr Bytes kLeastMainHeap = 4 * kMiB;

}  // namespace

void Observer::attend(Attention attention) {
    tick_ = attention.tick;
    stepping_share_ = attention.stepping_share;
}

std::optional<object::Object> Observer::followed_at(Address address) const {
    const std::optional<object::Object> object = objects_.find(object::Level::kPages, address);
    if (object && (!object->rule || !plan_.rules[*object->rule].placement.follows)) return std::nullopt;
    if (!small_blocks_rule_ || (object && object->site != nullptr)) return object;
    if (const std::optional<object::Object> hoard = arena::Hoard::object_at(address)) return hoard;
    return object ? object : main_heap_at(address);
}

std::optional<object::Object> Observer::main_heap_at(Address address) const {
    const Range heap = arena::main_heap().interior(os::page_size());
    if (!heap.contains(address) || heap.size() < kLeastMainHeap) return std::nullopt;
    return object::Object{.range = heap, .rule = small_blocks_rule_, .name = "small blocks"};
}

Nanoseconds Observer::tick_interval() const {
    const Nanoseconds tick = tick_.load(std::memory_order_relaxed);
    return tick == 0 ? kDormantTick : tick;
}

Observer::Looks& Observer::own_looks() const {
    return looks_[sample::present_thread() % looks_.size()];
}

double Observer::share() const {
    return own_looks().wants_burst ? stepping_share_.load(std::memory_order_relaxed) : 0;
}

void Observer::on_tick(ucontext_t& context) {
    const Nanoseconds tick = tick_.load(std::memory_order_relaxed);
    Looks& looks = own_looks();
    looks.wants_burst = false;
    if (tick == 0) return;
    // Other listeners may want more ticks than we do, and a kernel with a slow clock gives fewer.
    const std::uint64_t moment = sample::Moment(os::now(), tick).number;
    if (std::exchange(looks.last_moment, moment) == moment) return;
    const Nanoseconds cpu_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    const Nanoseconds elapsed = cpu_time < looks.last_look ? tick : std::min(cpu_time - looks.last_look, kDormantTick);
    looks.last_look = cpu_time;

    // A loop asks about the same few objects, and its own stack, again and again.
    Range followed;
    std::array<Address, 4> other_pages{};
    const auto is_followed = [&](Address address, bool& answer) {
        const Address page = round_down(address, kSampledPage);
        Address& other = other_pages[page / kSampledPage % other_pages.size()];
        if (!followed.contains(address) && other != page) {
            const std::optional<object::Object> object = followed_at(address);
            object ? void(followed = object->range) : void(other = page);
        }
        answer = followed.contains(address);
    };
    sample::Sighting sighting;
    sample::look_ahead(context, is_followed, sighting);
    looks.wants_burst = sighting.is_partial || sighting.count == 0;
    const Nanoseconds seen = sighting.count == 0 ? Nanoseconds{0} : sighting.is_partial ? elapsed / 2 : elapsed;
    looks.unseen += elapsed - seen;
    if (seen > 0) report(sighting, seen, sighting.is_partial);
}

void Observer::on_burst(const sample::Burst& burst) {
    Looks& looks = own_looks();
    if (!std::exchange(looks.wants_burst, false)) return;
    sample::Sighting sighting;
    for (const sample::Access& access : burst.accesses) {
        if (!followed_at(access.address)) continue;
        sighting.add(access.address, access.writes);
        if (sighting.code.empty()) sighting.code = {access.code, access.code + 1};
    }
    report(sighting, std::min<Nanoseconds>(std::exchange(looks.unseen, Nanoseconds{0}), kSecond), true);
}

/// A page that the thread was on at the last look is left out. It is no new evidence, and it is in the cache.
void Observer::report(const sample::Sighting& sighting, Nanoseconds weight, bool is_irregular) {
    if (sighting.count == 0) return;
    const auto cpu = static_cast<std::uint16_t>(os::current_cpu());
    Sample sample{.time = os::now(),
                  .weight = static_cast<std::uint32_t>(weight / sighting.count),
                  .thread = static_cast<std::uint16_t>(os::thread_id()),
                  .cpu = cpu,
                  .group = plan_.following.group_of(cpu),
                  .is_irregular = is_irregular,
                  .is_unsteerable = !sighting.code.empty() && !code::is_in_copyable_module(sighting.code.begin)};
    Looks& looks = own_looks();
    const auto before = std::exchange(looks.last_pages, {});
    for (std::size_t index = 0; index < sighting.count; ++index) {
        sample.address = sighting.addresses[index];
        sample.writes = sighting.is_written(index);
        looks.last_pages[index] = sample.page();
        if (std::ranges::find(before, sample.page()) == before.end()) queue_.push(sample);
    }
}

}  // namespace memplace::follow
