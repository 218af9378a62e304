#include "profiler/report/open.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <set>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "profiler/analysis/digest.h"
#include "profiler/analysis/iteration_hints.h"
#include "profiler/symbols/binary.h"
#include "profiler/symbols/store.h"

namespace memplace::report {
namespace {

void keep_ranks(read::Profile& profile, const std::vector<Interval>& ranks, const std::string& path) {
    std::set<unsigned> present;
    std::erase_if(profile.processes, [&](const read::Process& process) {
        const auto rank = static_cast<unsigned>(std::max(process.rank, 0));
        present.insert(rank);
        return std::ranges::none_of(ranks, [&](const Interval& some) { return some.contains(rank); });
    });
    if (profile.processes.empty()) {
        throw InputError(path + " has none of these ranks, only " + format_numbers({present.begin(), present.end()}));
    }
}

bool is_directory(const std::string& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
}

std::string parent_of(const std::string& file) {
    const std::size_t slash = file.rfind('/');
    return slash == std::string::npos ? "." : file.substr(0, slash);
}

}  // namespace

analysis::Model open_profile(const std::string& directory_or_file, const std::vector<Interval>& ranks) {
    read::Profile profile = analysis::load(directory_or_file);
    if (!ranks.empty()) keep_ranks(profile, ranks, directory_or_file);

    const bool whole = is_directory(directory_or_file);
    symbols::Store store(whole ? directory_or_file : parent_of(directory_or_file));
    analysis::Model model =
        analysis::build_model(std::move(profile), std::bind_front(&symbols::Store::symbolize, &store));
    // A function with less code is empty, as the default of a virtual one often is.
    const auto list_symbols = [](const std::string& module) { return symbols::function_symbols(module, 8); };
    if (model.iterations.found_by == analysis::FoundBy::kNothing)
        model.iterations.hints = likely_iteration_functions(model, list_symbols);
    model.warnings.insert(model.warnings.end(), store.warnings().begin(), store.warnings().end());
    try {
        if (whole && access(directory_or_file.c_str(), W_OK) == 0) store.save();
    } catch (const InputError& error) {
        model.warnings.push_back("the names could not be stored for use without the binaries: " +
                                 std::string(error.what()));
    }
    return model;
}

}  // namespace memplace::report
