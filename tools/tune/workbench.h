// Turns candidates into command lines, and keeps the files that they need until the tuning ends.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/tune/candidates.h"

namespace memplace::tune {

/// What is tuned.
struct Job {
    std::vector<std::string> launcher;  ///< goes before memplace; may be empty
    std::vector<std::string> program;
    std::string iteration;        ///< the function that starts one; may be empty
    std::int64_t stop_after = 0;  ///< iterations; 0 lets each run end by itself
};

class Workbench {
public:
    /// Makes a directory: with a launcher in the working directory, which its hosts can see as well. Throws InputError.
    explicit Workbench(Job job);
    ~Workbench();
    Workbench(const Workbench&) = delete;
    Workbench& operator=(const Workbench&) = delete;

    std::string path(const std::string& name) const { return directory_ + '/' + name; }

    std::vector<std::string> command_for(const Candidate& candidate);
    std::vector<std::string> command_to_profile(const std::string& directory) const;

private:
    /// `words` come between the launcher and the program.
    std::vector<std::string> around(const std::vector<std::string>& words) const;
    std::vector<std::string> under_memplace(std::vector<std::string> words) const;

    Job job_;
    std::string memplace_;
    std::string directory_;
    int policies_ = 0;
};

}  // namespace memplace::tune
