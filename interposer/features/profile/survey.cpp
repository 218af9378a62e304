#include "interposer/features/profile/survey.h"

#include "interposer/features/profile/sampler.h"
#include "interposer/os/clock.h"
#include "interposer/os/inspect.h"
#include "policy/base/hash.h"

namespace memplace::record {
namespace {

/// Notes which of the process's pages a sum over the host's processes would count more than once.
void survey_sharing(const Profile& profile, const os::Residence& resident) {
    constexpr Bytes kWorthAsking = 16 * kMiB;
    format::RunRecord& run = profile.run();
    const Bytes now = resident.anonymous + resident.mapped;
    const Nanoseconds cost = 6 * kMillisecond * (now / kMiB) / 1024;
    if (run.inherited_resident + resident.mapped < kWorthAsking ||
        cost > 3 * kMillisecond + (os::now() - profile.started()) / 500)
        return;
    const os::Sharing sharing = os::sharing();
    const Bytes lent = sharing.of_others - std::min(sharing.anonymous_of_others, sharing.of_others);
    run.lent_resident = std::max(run.lent_resident, std::min(lent, run.mapped_resident));
    // What the child has freed is not what it has copied. Nor are the pages that a parent leaves as it ends.
    const Bytes freed = resident.peak - std::min(now, resident.peak);
    if (profile.has_parent_of_fork() && sharing.shared >= lent)
        run.inherited_resident = std::min(run.inherited_resident, sharing.shared - lent + freed);
}

}  // namespace

void survey_process(const Profile& profile) {
    if (!profile.is_open()) return;
    format::RunRecord& run = profile.run();
    const os::Residence resident = os::residence();
    run.peak_resident = std::max(run.peak_resident, resident.peak);
    run.mapped_resident = std::max(run.mapped_resident, resident.mapped - std::min(resident.mapped, profile.size()));
    run.own_resident = profile.size();
    survey_sharing(profile, resident);
    if (const os::ThreadCount threads = os::count_working_threads(); threads.working >= run.threads) {
        run.threads = threads.working;
        run.unbound_threads = threads.unbound;
    }
}

void fingerprint(const Block& block, const SiteCounts& site_counts, Nanoseconds now) {
    constexpr Nanoseconds kShortestLife = 20 * kMillisecond;
    const Series* series = site_counts.series_of(block);
    const bool has_lived_long =
        now - block.born >= std::max(kShortestLife, (now - site_counts.profile().started()) / 8);
    if (series == nullptr || block.size < kPeriod / 2 || !has_lived_long) return;  // smaller ones are sampled

    // The last eighth is left out: a vector's spare room holds whatever was there before.
    std::array<char, 1024> parts{};
    if (!os::read_spread({block.address, block.address + block.size - block.size / 8}, parts)) return;
    if (std::ranges::all_of(parts, [](char byte) { return byte == 0; })) return;  // not yet filled, or a tally
    const std::uint64_t hash = Hash().add(block.size).add({parts.begin(), parts.end()}).value();
    std::atomic_ref(series->stored()->fingerprint).fetch_add(hash);
    std::atomic_ref(series->stored()->fingerprinted_bytes).fetch_add(block.size);
}

}  // namespace memplace::record
