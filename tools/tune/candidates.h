// The ways to run a program that `tune` compares.
#pragma once

#include <string>
#include <vector>

#include "profiler/advisor/advisor.h"

namespace memplace::tune {

struct Candidate {
    std::string name;
    /// What is written if it wins.
    std::string policy;
    /// Whether it runs under `policy`. If not, `wrapper` is all that is done to the program.
    bool placed = true;
    std::vector<std::string> wrapper;
    std::string file;  ///< where `policy` already lies, if anywhere
};

/// The plain run first, then those that need no profile and can differ on this machine.
std::vector<Candidate> standard_candidates(const advisor::Target& target, bool has_numactl);

/// Adds `candidate` unless its policy differs from an earlier one's in comments alone. Returns that one's name if so.
std::string add_if_new(std::vector<Candidate>& candidates, Candidate candidate);

}  // namespace memplace::tune
