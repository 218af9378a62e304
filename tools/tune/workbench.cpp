#include "tools/tune/workbench.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"

namespace memplace::tune {

Workbench::Workbench(Job job) : job_(std::move(job)), memplace_(std::filesystem::read_symlink("/proc/self/exe")) {
    const std::filesystem::path parent =
        job_.launcher.empty() ? std::filesystem::temp_directory_path() : std::filesystem::current_path();
    directory_ = std::filesystem::absolute(parent / "memplace-tune-XXXXXX");
    if (mkdtemp(directory_.data()) == nullptr) {
        throw InputError("cannot make a directory in " + parent.string() + ": " + std::strerror(errno));
    }
}

Workbench::~Workbench() {
    std::error_code ignored;
    std::filesystem::remove_all(directory_, ignored);
}

std::vector<std::string> Workbench::command_for(const Candidate& candidate) {
    std::vector<std::string> words = candidate.wrapper;
    if (!candidate.placed && job_.stop_after == 0) return around(words);

    std::string file = candidate.file;
    if (file.empty()) {
        file = path(std::to_string(++policies_) + ".toml");
        // Only the preload can stop a run, so even the plain one then has it, with nothing to place.
        write_file(file, candidate.placed ? candidate.policy : "version = 1\n");
    }
    for (std::string& word : under_memplace({"run", "-p", file})) words.push_back(std::move(word));
    return around(words);
}

std::vector<std::string> Workbench::command_to_profile(const std::string& directory) const {
    return around(under_memplace({"profile", "--access", "-o", escaped(directory, "%", '%')}));
}

std::vector<std::string> Workbench::around(const std::vector<std::string>& words) const {
    std::vector<std::string> command = job_.launcher;
    command.insert(command.end(), words.begin(), words.end());
    command.insert(command.end(), job_.program.begin(), job_.program.end());
    return command;
}

std::vector<std::string> Workbench::under_memplace(std::vector<std::string> words) const {
    words.insert(words.begin(), memplace_);
    if (!job_.iteration.empty()) words.insert(words.end(), {"--iteration", job_.iteration});
    if (job_.stop_after > 0) words.insert(words.end(), {"--stop-after", std::to_string(job_.stop_after)});
    words.emplace_back("--");
    return words;
}

}  // namespace memplace::tune
