#include "interposer/features/collectives/feature.h"

#include <unistd.h>

#include <utility>

#include "interposer/job/job.h"
#include "interposer/loader/restart.h"
#include "interposer/os/message.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

namespace memplace::features {
namespace {

bool publish_paths(const auto& now, auto& published, auto& total) {
    bool any = false;
    for (std::size_t path = 0; path < now.size(); ++path) {
        const std::uint64_t calls = now[path].load(std::memory_order_relaxed);
        const std::uint64_t news = calls - published[path].exchange(calls);
        if (news != 0) total[path] += news;
        any |= news != 0;
    }
    return any;
}

void write_paths(JsonWriter& json, const auto& calls, const auto& name_of_path) {
    std::string_view separator;
    json << '{';
    for (std::size_t path = 0; path < calls.size(); ++path) {
        if (calls[path] == 0) continue;
        json << std::exchange(separator, ", ") << JsonWriter::String{name_of_path(path)} << ": " << calls[path].load();
    }
    json << '}';
}

}  // namespace

bool Collectives::add_news_to(collectives::Counts& total) {
    bool any = false;
    for (std::size_t at = 0; at < total.paths.size(); ++at) {
        const auto& now = counts_.paths[at];
        any |= publish_paths(now.by_algorithm, published_.paths[at].by_algorithm, total.paths[at].by_algorithm);
        any |= publish_paths(now.by_handover, published_.paths[at].by_handover, total.paths[at].by_handover);
    }
    return any;
}

bool Collectives::publish(const Ledger& ledger) {
    return context_.plan.collectives.enabled && add_news_to(ledger.header().collective_calls);
}

void Collectives::after_fork_in_child(bool /*has_new_ledger*/) {
    if (!context_.plan.collectives.enabled) return;
    collectives::Counts discarded;
    add_news_to(discarded);
}

void Collectives::notice_preloads() {
    if (loader::preloads(plan::kMpiPreloadPrefix) &&
        plan::Environment(environ).get(plan::kCollectivesVariable).empty()) {
        job::export_variable(plan::kCollectivesVariable, "1");
    }
}

void Collectives::bring_preloads(char** arguments) const {
    if (!context_.plan.collectives.enabled || loader::preloads(plan::kMpiPreloadPrefix)) return;
    loader::restart_with_preloads(arguments, plan::kMpiPreloads);
    if (plan::Environment(environ).is_first_rank()) {
        os::say("cannot add the MPI preloads, so collectives run untouched; name one in LD_PRELOAD, ",
                "unless this memplace was built without MPI");
    }
}

void Collectives::write(JsonWriter& json, const Ledger& ledger) const {
    if (!context_.plan.collectives.enabled) return;
    const collectives::Counts& counts = ledger.header().collective_calls;
    std::string_view separator = ",\n  \"collectives\": {";
    for (const collectives::Collective collective : collectives::kCollectives) {
        const auto& paths = counts.paths[index_of(collective)];
        json << std::exchange(separator, ",") << "\n    " << JsonWriter::String{name_of(collective)};
        write_paths(json << ": {\"shared_memory\": ", paths.by_algorithm,
                    [](std::size_t path) { return name_of(static_cast<collectives::Algorithm>(path)); });
        write_paths(json << ", \"library\": ", paths.by_handover,
                    [](std::size_t path) { return collectives::kHandoverNames[path]; });
        json << '}';
    }
    json << "\n  }";
}

}  // namespace memplace::features
