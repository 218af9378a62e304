#include "interposer/features/auto/tier_balance.h"

#include <algorithm>
#include <utility>

#include "interposer/os/clock.h"

namespace memplace::automatic {
namespace {

constexpr std::size_t kMostUnits = std::size_t{1} << 19;
constexpr Nanoseconds kBetweenRankings = 200 * kMillisecond;
constexpr Nanoseconds kLongestExchanges = 250 * kMillisecond;
/// Heat halves whenever there have been this many samples for each unit of the fast tier.
constexpr std::size_t kSamplesInHalfLife = 256;

float samples_in(std::span<const HeatMap::Unit> units) {
    float samples = 0;
    for (const HeatMap::Unit& unit : units) samples += unit.samples;
    return samples;
}

}  // namespace

TierBalance::TierBalance(TierPair& tiers)
    : tiers_(tiers),
      heat_(tiers.unit()),
      in_slow_(metadata::create_array<Unit>(kMostUnits)),
      in_fast_(metadata::create_array<Unit>(kMostUnits)) {}

bool TierBalance::see(const follow::Sample& sample, Node node) {
    const bool is_slow = !tiers_.fast_nodes().contains(node);
    watch_for_new_phase(is_slow);
    heat_.add(sample);
    if (heat_.new_samples() > kSamplesInHalfLife * std::max<std::size_t>(fast_units_, 32)) heat_.cool(0.5F);
    if (!is_slow) return false;
    return is_short_ = has_slow_samples_ = true;
}

/// The window is long enough to span the loops of one step, which come to the arrays in turn.
void TierBalance::watch_for_new_phase(bool is_slow) {
    constexpr unsigned kSamplesInWindow = 384;
    slow_in_window_ += is_slow ? 1 : 0;
    if (++samples_in_window_ < kSamplesInWindow) return;
    const float share = static_cast<float>(std::exchange(slow_in_window_, 0)) / kSamplesInWindow;
    samples_in_window_ = 0;
    // The heat has taken in this window's samples by now, so what it predicted before them counts.
    if (share <= std::exchange(expected_in_window_, expected_slow_share_) + 0.3F) return;
    heat_.cool(0);
    expected_in_window_ = expected_slow_share_ = share;
}

/// Those of the fast tier from the coldest on, or the sampled ones of the slow tier from the hottest on.
std::span<HeatMap::Unit> TierBalance::list(bool in_fast_tier, std::span<Unit> room) {
    std::size_t count = 0;
    tiers_.for_each_run(in_fast_tier, [&](Range run) {
        for (Address begin = round_down(run.begin, heat_.unit()); begin < run.end && count < room.size();
             begin += heat_.unit()) {
            if (count > 0 && room[count - 1].begin == begin) continue;
            room[count] = heat_.at(begin);
            const Address object = tiers_.object_at(begin);
            room[count++].object = object == tiers_.object_at(begin + heat_.unit() - 1) ? object : 0;
        }
    });
    HeatMap::average_alike(room.first(count));
    if (!in_fast_tier) count -= std::ranges::remove(room.first(count), 0.0F, &Unit::samples).size();
    std::ranges::sort(room.first(count), {}, [&](const Unit& unit) { return in_fast_tier ? unit.time : -unit.time; });
    return room.first(count);
}

TierPair::Exchange TierBalance::exchange(const Unit& hot, const Unit& cold) {
    const auto range_of = [&](const Unit& unit) {
        return unit.begin == 0 ? Range{} : Range{unit.begin, unit.begin + heat_.unit()};
    };
    const Nanoseconds began = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    const TierPair::Exchange done = tiers_.exchange(range_of(hot), range_of(cold));
    if (2 * done.bytes < heat_.unit()) return done;
    const Nanoseconds time = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - began;
    exchange_time_ = exchange_time_ == 0 ? time : (3 * exchange_time_ + std::min(time, 4 * exchange_time_)) / 4;
    return done;
}

bool TierBalance::tend(Nanoseconds now) {
    if (now < next_look_ || !std::exchange(has_slow_samples_, false)) return false;
    const Nanoseconds listed_from = os::read_clock(CLOCK_THREAD_CPUTIME_ID);
    const std::span cold = list(true, in_fast_);
    const std::span hot = list(false, in_slow_);
    fast_units_ = cold.size();
    const float slow_samples = samples_in(hot);
    expected_slow_share_ = slow_samples / std::max(slow_samples + samples_in(cold), 1.0F);
    exchange_time_ -= exchange_time_ / 16;  // or one slow exchange would be the last
    const Nanoseconds listing_time = os::read_clock(CLOCK_THREAD_CPUTIME_ID) - listed_from;
    const Nanoseconds began = os::now();
    next_look_ = now + std::max(kBetweenRankings, 50 * listing_time);

    Bytes moved = 0;
    auto fast = cold.begin();
    bool has_room = !hot.empty() && tiers_.has_room();
    for (auto slow = hot.begin(); slow != hot.end() && (has_room || fast != cold.end());) {
        if (os::now() - began >= std::max(kLongestExchanges, 10 * listing_time)) {
            next_look_ = now;
            break;
        }
        const Unit coldest = has_room ? Unit{} : *fast;
        if (!HeatMap::should_exchange(*slow, coldest, exchange_time_)) {
            ++slow;
            continue;
        }
        const TierPair::Exchange done = exchange(*slow, coldest);
        moved += done.bytes;
        if (!has_room && !done.has_more_to_take) heat_.note_exchange(*slow, *fast++);
        if (!done.has_more_to_bring) ++slow;
        has_room = has_room && tiers_.has_room();
    }
    return moved > 0;
}

}  // namespace memplace::automatic
