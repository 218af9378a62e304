#include "profiler/analysis/warnings.h"

#include "policy/base/text.h"
#include "profiler/analysis/timeline.h"
#include "profiler/analysis/wording.h"

namespace memplace::analysis {
namespace {

/// The first few of what may be thousands.
std::string some_of(std::vector<std::string> items, std::string_view separator) {
    constexpr std::size_t kShown = 3;
    if (const std::size_t count = items.size(); count > kShown + 1) {
        items.resize(kShown);
        items.push_back("and " + std::to_string(count - kShown) + " more");
    }
    return join(items, separator);
}

std::string describe(const read::Process& process) {
    const std::string rank = process.rank != format::kNoRank ? "rank " + std::to_string(process.rank) + ", " : "";
    return process.program + " (" + rank + "pid " + std::to_string(process.pid) + ')';
}

/// Each by its process with the highest peak.
std::vector<std::string> describe_runs(const Model& model) {
    const Timeline timeline(model.processes);
    std::vector<const read::Process*> busiest(timeline.runs());
    for (std::size_t index = 0; index < model.processes.size(); ++index) {
        const read::Process*& one = busiest[timeline.run_of(index)];
        if (one == nullptr || model.processes[index].peak_bytes > one->peak_bytes) one = &model.processes[index];
    }
    std::vector<std::string> runs;
    runs.reserve(busiest.size());
    for (const read::Process* process : busiest) runs.push_back(describe(*process));
    return runs;
}

}  // namespace

void warn_of_run(Model& model, const std::vector<std::string>& skipped) {
    std::vector<std::string> unfinished;
    std::vector<std::string> truncated;
    for (const read::Process& process : model.processes) {
        if (process.end == read::Process::End::kUnknown) unfinished.push_back(describe(process));
        if (process.truncated) truncated.push_back(describe(process));
    }
    const auto warn_partial = [&](const std::string& cause, const std::vector<std::string>& items, const char* comma) {
        if (!items.empty()) model.warnings.push_back("the profile is partial: " + cause + some_of(items, comma));
    };
    warn_partial(
        "the end of these processes was not seen (killed, or still running?), so their live blocks count as "
        "long-lived: ",
        unfinished, ", ");
    warn_partial("the files of these processes could not grow (a full disk or a quota?), so sites are missing: ",
                 truncated, ", ");
    warn_partial("", skipped, "; ");
    if (model.runs > 1) {
        model.warnings.push_back("the directory holds " + counted(static_cast<double>(model.runs), "run") + ", of " +
                                 some_of(describe_runs(model), "; ") +
                                 ": counts and bytes are their sum, and peaks their highest; give each run a "
                                 "directory of its own to tell them apart");
    }
}

void warn_of_modules(Model& model, const std::vector<std::string>& failures) {
    if (failures.empty()) return;
    model.warnings.push_back("some frames have no names, since a binary has changed or is gone: " +
                             some_of(failures, "; "));
}

}  // namespace memplace::analysis
