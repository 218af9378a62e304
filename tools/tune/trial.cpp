#include "tools/tune/trial.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <ctime>

#include "policy/base/argument_vector.h"
#include "policy/base/error.h"

namespace memplace::tune {
namespace {

double now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

/// Returns the signal, or -1 if none came within `seconds`, which is less than one.
int await(const sigset_t& signals, double seconds) {
    const timespec limit{0, static_cast<long>(std::max(seconds, 0.0) * 1e9)};
    return sigtimedwait(&signals, nullptr, &limit);
}

/// It stays a zombie, so that the id of its group is not given to another.
bool has_ended(pid_t child) {
    siginfo_t info{};
    return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/// SIGTERM comes first, since a launcher must pass it on to its ranks.
void stop(pid_t group) {
    constexpr double kGrace = 5;
    kill(-group, SIGTERM);
    for (const double end = now() + kGrace; !has_ended(group) && now() < end;) usleep(10'000);
    kill(-group, SIGKILL);
    waitpid(group, nullptr, 0);
}

/// In a process group of its own.
pid_t spawn(const std::vector<std::string>& command, const std::string& log, bool keeps_input, const sigset_t& mask) {
    const std::vector<char*> words = argument_vector(command);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    if (!keeps_input) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    pid_t child = 0;
    const int error = posix_spawnp(&child, words[0], &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error != 0) throw InputError("cannot run " + command[0] + ": " + std::strerror(error));
    return child;
}

}  // namespace

Trials::Trials(std::string log) : log_(std::move(log)) {
    if (struct stat input{}; fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode)) {
        input_start_ = lseek(STDIN_FILENO, 0, SEEK_CUR);
    }
    std::signal(SIGCHLD, SIG_DFL);  // if it is ignored, children leave no status
    sigemptyset(&held_);
    for (const int number : {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM}) {
        struct sigaction action{};
        sigaction(number, nullptr, &action);
        if (action.sa_handler != SIG_IGN) sigaddset(&held_, number);  // as under nohup
    }
    sigprocmask(SIG_BLOCK, &held_, &mask_before_);
}

Trials::~Trials() {
    sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
}

Lap Trials::run(const std::vector<std::string>& command, double most_seconds, const std::function<void()>& tick) const {
    constexpr double kTick = 0.5;
    const bool keeps_input = input_start_ >= 0 && lseek(STDIN_FILENO, input_start_, SEEK_SET) >= 0;
    tick();
    const double start = now();
    const pid_t child = spawn(command, log_, keeps_input, mask_before_);
    while (!has_ended(child)) {
        const double left = start + most_seconds - now();
        const int signal = await(held_, std::min(left, kTick));
        if (signal == SIGCHLD) continue;
        if (signal > 0 || left <= 0) {
            stop(child);
            if (signal > 0) throw Interrupted{signal};
            return {Lap::End::kOutOfTime, now() - start};
        }
        tick();
    }
    const double seconds = now() - start;
    int status = 0;
    waitpid(child, &status, 0);
    if (status == 0) return {Lap::End::kFinished, seconds};
    return {Lap::End::kFailed, seconds,
            WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "exit status " + std::to_string(WEXITSTATUS(status))};
}

std::string Trials::last_output(off_t most_bytes) const {
    const int file = open(log_.c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) return "";
    std::string text(static_cast<std::size_t>(most_bytes), '\0');
    const ssize_t count =
        pread(file, text.data(), text.size(), std::max(lseek(file, 0, SEEK_END) - most_bytes, off_t{0}));
    close(file);
    text.resize(static_cast<std::size_t>(std::max(count, ssize_t{0})));
    return text;
}

}  // namespace memplace::tune
