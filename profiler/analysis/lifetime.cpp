#include "profiler/analysis/lifetime.h"

#include <algorithm>

#include "profiler/analysis/digest.h"

namespace memplace::analysis {

void Mortality::add(const read::Process& process, const read::Usage& usage) {
    add(usage, double{digest_of(process).short_bytes[static_cast<std::size_t>(&usage - process.usages.data())]});
}

void Mortality::add(const read::Usage& usage, double short_bytes) {
    bytes_ += usage.bytes;
    short_bytes_ += short_bytes;
    peak_bytes_ += usage.peak_bytes;
    sizes_vary_ = sizes_vary_ || usage.smallest < usage.largest;
}

double Mortality::short_share() const {
    return bytes_ > 0 ? std::min(short_bytes_ / bytes_, 1.0) : 0;
}

bool Mortality::is_short() const {
    // An array that grows sheds many short-lived copies: half of its bytes if it doubles, and 90% if it takes twenty
    // equal steps. It shows in that the blocks differ in size, and that the last one, which lives on, is at least half
    // of the peak (the rest being the copy before it).
    const bool may_have_grown = sizes_vary_ && bytes_ - short_bytes_ >= 0.45 * peak_bytes_;
    return short_share() >= (may_have_grown ? 0.98 : 0.75);
}

std::map<SiteId, bool> short_lived_sites(read::Profile profile) {
    std::map<SiteId, Mortality> sites;
    for (read::Process& process : profile.processes) {
        condense(process, profile.stacks);
        for (const read::Usage& usage : process.usages) sites[profile.stacks[usage.stack].id].add(process, usage);
    }
    std::map<SiteId, bool> verdicts;
    for (const auto& [id, mortality] : sites) verdicts.emplace(id, mortality.is_short());
    return verdicts;
}

}  // namespace memplace::analysis
