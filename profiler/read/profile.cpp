#include "profiler/read/profile.h"

#include <malloc.h>

#include <algorithm>
#include <filesystem>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/plan/environment.h"
#include "profiler/read/parser.h"

namespace memplace::read {
namespace {

/// More than a million sites of one process.
constexpr Bytes kLargestFile = kGiB;

std::vector<std::string> files_in(const std::string& directory) {
    std::vector<std::string> files;
    std::error_code error;
    for (std::filesystem::directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        if (entry->path().extension() == format::kExtension) files.push_back(entry->path());
    }
    if (error) throw InputError("cannot read " + directory + ": " + error.message());
    if (files.empty()) {
        throw InputError(directory + " holds no profile (no file named *" + std::string(format::kExtension) +
                         "): make one with \"memplace profile -o DIR -- CMD\"");
    }
    std::ranges::sort(files);
    return files;
}

void add_file(Parser& parser, const std::string& file) {
    std::error_code ignored;
    if (std::filesystem::is_other(file, ignored)) throw InputError(file + " is not a regular file");
    parser.add(file, read_file(file, kLargestFile));
}

}  // namespace

Profile load(const std::string& directory_or_file, const OnRead& on_read) {
    Parser parser(on_read);
    if (std::error_code ignored; !std::filesystem::is_directory(directory_or_file, ignored)) {
        add_file(parser, directory_or_file);
        return std::move(parser).finish();
    }

    // Else the memory for each file and its trace goes back to the kernel, and is faulted in anew for the next.
    mallopt(M_MMAP_THRESHOLD, 32 * kMiB);
    mallopt(M_TRIM_THRESHOLD, 128 * kMiB);

    // One rank's full disk should not cost the profile of all the others.
    std::vector<std::string> skipped;
    for (const std::string& file : files_in(directory_or_file)) {
        try {
            add_file(parser, file);
        } catch (const InputError& error) {
            skipped.emplace_back(error.what());
        }
    }
    Profile profile = std::move(parser).finish();
    std::erase_if(profile.processes, [](const Process& process) { return plan::is_launcher(process.program); });
    if (profile.processes.empty()) {
        throw InputError(skipped.empty() ? directory_or_file + " holds only the profiles of launchers: put " +
                                               "\"memplace profile\" after the launcher, just before the program"
                                         : skipped.front());
    }
    profile.skipped = std::move(skipped);
    return profile;
}

}  // namespace memplace::read
