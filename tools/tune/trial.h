// Runs a command to its end and times it, without a shell.
#pragma once

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>
#include <vector>

#include "tools/tune/race.h"

namespace memplace::tune {

/// Thrown once a signal has asked us to end, and the command has been stopped.
struct Interrupted {
    int signal;
};

/// While one exists, the signals that end a program are held back, so that no run outlives us.
class Trials {
public:
    /// Each run's output replaces the file `log`.
    explicit Trials(std::string log);
    ~Trials();
    Trials(const Trials&) = delete;
    Trials& operator=(const Trials&) = delete;

    /// Calls `tick` about twice a second. If our input is a file, every run reads it anew; otherwise they get none.
    Lap run(const std::vector<std::string>& command, double most_seconds, const std::function<void()>& tick) const;

    /// The end of what the last run wrote.
    std::string last_output(off_t most_bytes) const;

private:
    std::string log_;
    off_t input_start_ = -1;
    sigset_t held_{};
    sigset_t mask_before_{};
};

}  // namespace memplace::tune
