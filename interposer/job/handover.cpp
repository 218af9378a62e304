#include "interposer/job/handover.h"

#include <unistd.h>

#include <atomic>
#include <cerrno>

#include "interposer/job/strict.h"
#include "interposer/loader/obstacle.h"
#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "policy/base/hash.h"

namespace memplace::job {
namespace {

/// Hashes of the programs that have been named. A shell shares them with its children, so a loop gives one message.
using Named = std::array<std::atomic<std::uint64_t>, 256>;

struct Handovers {
    pid_t first_process = 0;
    Named* named = nullptr;  ///< null unless this program's children count too
};
constinit Handovers handovers;

bool only_starts_others(std::string_view program) {
    constexpr auto kWrappers =
        std::to_array<std::string_view>({"bash", "csh", "dash", "env", "hwloc-bind", "ksh", "nice", "numactl", "sh",
                                         "taskset", "tcsh", "time", "timeout", "zsh"});
    return program != "memplace" && (plan::is_launcher(program) || std::ranges::count(kWrappers, program) != 0);
}

bool is_news(std::string_view file) {
    const std::uint64_t hash = Hash().add(file).value();
    return handovers.named == nullptr || (*handovers.named)[hash % handovers.named->size()].exchange(hash) != hash;
}

[[gnu::noinline]] void examine(const char* word, bool searches, const char* const* arguments,
                               const char* const* environment) {
    const plan::Environment own(environ);
    const Path file = searches ? loader::find_program(word, own.get("PATH")) : Path() << word;
    const char* obstacle = loader::obstacle_to_preload(file.c_str(), arguments, environment);
    if (obstacle == nullptr) return;
    const bool stops = is_strict && os::process_id() == handovers.first_process;
    // A launcher gives the rank to the new program alone.
    const bool is_first_rank = (own.rank() ? own : plan::Environment(environment)).is_first_rank();
    complain_before_exec(stops, is_first_rank && is_news(file.view()), word, ' ', obstacle);
}

}  // namespace

void watch_handovers(const Job& job) {
    // The command speaks for itself.
    if (job.owns(job.all()) && os::program_name() != "memplace") handovers.first_process = os::process_id();
    if (only_starts_others(program_invocation_short_name))  // of a script, that is its interpreter's
        handovers.named = static_cast<Named*>(os::map_shared(os::page_size()).data());
}

void before_exec(const char* file, bool searches, const char* const* arguments, const char* const* environment) {
    if (file != nullptr && (handovers.named != nullptr || os::process_id() == handovers.first_process))
        examine(file, searches, arguments, environment);
}

}  // namespace memplace::job
