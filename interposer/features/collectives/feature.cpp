#include "interposer/features/collectives/feature.h"

#include <unistd.h>

#include <utility>

#include "interposer/os/message.h"
#include "interposer/os/restart.h"
#include "interposer/summary/json_writer.h"
#include "interposer/job/variables.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

namespace memplace::runtime {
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

bool CollectiveCalls::publish(collectives::Counts& total) {
    bool any = false;
    for (std::size_t at = 0; at < total.paths.size(); ++at) {
        const auto& now = counts_.paths[at];
        any |= publish_paths(now.by_algorithm, published_.paths[at].by_algorithm, total.paths[at].by_algorithm);
        any |= publish_paths(now.by_handover, published_.paths[at].by_handover, total.paths[at].by_handover);
    }
    return any;
}

void CollectiveCalls::forget() {
    collectives::Counts discarded;
    publish(discarded);
}

void notice_mpi_preloads() {
    if (os::preloads(plan::kMpiPreloadPrefix) && plan::Environment(environ).get(plan::kCollectivesVariable).empty()) {
        export_variable(plan::kCollectivesVariable, "1");
    }
}

void bring_mpi_preloads(const plan::Collectives& plan, char** arguments) {
    if (!plan.enabled || os::preloads(plan::kMpiPreloadPrefix)) return;
    os::restart_with_preloads(arguments, plan::kMpiPreloads);
    if (plan::Environment(environ).is_first_rank()) {
        os::say("cannot add the MPI preloads, so collectives run untouched; name one in LD_PRELOAD, ",
                "unless this memplace was built without MPI");
    }
}

void write_collectives(JsonWriter& json, const collectives::Counts& counts) {
    std::string_view separator = "{";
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

}  // namespace memplace::runtime
