#include "policy/model/tally.h"

#include <algorithm>
#include <cmath>

namespace memplace::model {
namespace {

// Each of these is a time for one particle.

double communication(const TallyRun& run) {
    return run.events * (run.alpha / run.packing + run.bytes * run.beta);
}

double accumulation(const TallyRun& run) {
    return run.accumulate * run.bytes;
}

double sender_wait(const TallyRun& run) {
    return run.blocking ? communication(run) : 0;
}

}  // namespace

double overhead(const TallyRun& run) {
    return (sender_wait(run) - accumulation(run)) / (1 / run.rate + accumulation(run));
}

double time_ratio(const TallyRun& run, double support_ratio) {
    return (1 + 1 / support_ratio) * (1 + overhead(run));
}

// A server has no other work to hide its receives behind, so it pays for them even when its senders do not.
double server_load(const TallyRun& run, double support_ratio) {
    return support_ratio * (communication(run) + accumulation(run)) / (1 / run.rate + sender_wait(run));
}

double servers_for_load(const TallyRun& run, double compute_ranks, double most_load) {
    return std::max(1.0, std::ceil(server_load(run, compute_ranks) / most_load));
}

double servers_for_memory(Bytes tally, Bytes host_memory, double servers_per_host) {
    const Bytes hosts = tally / host_memory + (tally % host_memory != 0 ? 1 : 0);
    return static_cast<double>(hosts) * servers_per_host;
}

}  // namespace memplace::model
