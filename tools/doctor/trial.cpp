#include "tools/doctor/trial.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "policy/base/argument_vector.h"
#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/hash.h"
#include "policy/plan/environment.h"

namespace memplace::doctor {
namespace {

/// The user's own settings would send the trial's output elsewhere, or stop it.
std::vector<std::string> environment_for_trial() {
    std::vector<std::string> entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        if (!std::string_view(*entry).starts_with("MEMPLACE_")) entries.emplace_back(*entry);
    }
    return entries;
}

}  // namespace

std::filesystem::path installed_prefix() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

Trial::Trial(const std::vector<std::string>& command, const std::string& policy, Program program) {
    const char* temporary = std::getenv("TMPDIR");
    const std::string parent = temporary != nullptr && *temporary != '\0' ? temporary : "/tmp";
    std::string folder = parent + "/memplace-doctor.XXXXXX";
    if (mkdtemp(folder.data()) == nullptr)
        throw InputError("cannot make a folder in " + parent + ": " + std::strerror(errno) + "; set TMPDIR to another");
    folder_ = std::filesystem::absolute(folder);
    try {
        write_file(path_of("policy.toml"), policy);
        start(command, program);
    } catch (const std::exception&) {
        std::filesystem::remove_all(folder_);
        throw;
    }
}

void Trial::start(const std::vector<std::string>& command, Program program) {
    const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
    std::vector<std::string> words{"sh", "-c", R"(cd "$0" && exec "$@" >/dev/null 2>messages)", folder_, self};
    words.insert(words.end(), command.begin(), command.end());
    words.insert(words.end(), {"--", installed_prefix() / "libexec/memplace/read-table"});
    words.push_back(std::to_string(Hash().add(plan::Environment(environ).job()).value()));
    if (program == Program::kHoldsTable) words.emplace_back("hold");

    std::array<int, 2> pipe{};
    if (pipe2(pipe.data(), O_CLOEXEC) != 0)
        throw InputError(std::string("cannot make a pipe: ") + std::strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe[0], STDIN_FILENO);
    const std::vector<std::string> environment = environment_for_trial();
    const int error = posix_spawn(&child_, "/bin/sh", &actions, nullptr, argument_vector(words).data(),
                                  argument_vector(environment).data());
    posix_spawn_file_actions_destroy(&actions);
    close(pipe[0]);
    input_ = pipe[1];
    if (error == 0) return;
    close(input_);
    throw InputError(std::string("cannot start a program: ") + std::strerror(error));
}

Trial::~Trial() {
    if (child_ != 0) {
        kill(child_, SIGKILL);
        waitpid(child_, nullptr, 0);
    }
    close(input_);
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

bool Trial::await(const std::function<bool()>& is_done, Nanoseconds longest) {
    const auto end = std::chrono::steady_clock::now() + std::chrono::nanoseconds(static_cast<std::uint64_t>(longest));
    while (!is_done()) {
        if (child_ != 0 && waitpid(child_, &status_, WNOHANG) != 0) child_ = 0;
        if (child_ == 0 || std::chrono::steady_clock::now() >= end) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    return true;
}

std::string Trial::complaint() const {
    constexpr std::string_view kPrefix = "memplace: ";
    if (std::string line; std::getline(std::ifstream(path_of("messages")), line))
        return line.starts_with(kPrefix) ? line.substr(kPrefix.size()) : line;
    if (child_ != 0) return "";
    return WIFSIGNALED(status_) ? std::string("the trial was ended by a signal: ") + strsignal(WTERMSIG(status_))
                                : "the trial ended with status " + std::to_string(WEXITSTATUS(status_));
}

}  // namespace memplace::doctor
