#include "tools/tune/candidates.h"

#include <algorithm>

#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "tools/plan/automatic.h"

namespace memplace::tune {
namespace {

constexpr const char* kSmallPages = R"(version = 1

# Recycles large blocks without huge pages, which cost a program that touches its blocks sparsely.
[[rule]]
name = "large blocks"
min_size = "32 KiB"
place = "pool"
huge_pages = false
)";

constexpr const char* kInterleaved = R"(version = 1

# Spreads large blocks over the nodes, and leaves small ones and stacks with their threads.
[[rule]]
name = "large blocks"
min_size = "32 KiB"
place = "interleave"
huge_pages = true
)";

constexpr const char* kAllInterleaved = R"(version = 1

# Interleaves all memory, the heap or not, as "numactl --interleave=all" does.
[options]
rest = "interleave"
)";

std::vector<std::string> without_comments(std::string_view policy) {
    std::vector<std::string> lines = split(policy, '\n');
    std::erase_if(lines, [](const std::string& line) { return line.empty() || line.starts_with('#'); });
    return lines;
}

}  // namespace

std::string add_if_new(std::vector<Candidate>& candidates, Candidate candidate) {
    for (const Candidate& earlier : candidates) {
        if (earlier.placed && without_comments(earlier.policy) == without_comments(candidate.policy)) {
            return earlier.name;
        }
    }
    candidates.push_back(std::move(candidate));
    return "";
}

std::vector<Candidate> standard_candidates(const advisor::Target& target, bool has_numactl) {
    std::vector<Candidate> candidates{{.name = "plain", .placed = false},
                                      {"built-in", std::string(config::kBuiltinPolicy)}};
    if (target.huge_pages) candidates.push_back({"pool on small pages", kSmallPages});
    if (target.machine.nodes_of(topology::Tier::kDram).size() > 1) {
        candidates.push_back({"large blocks interleaved", kInterleaved});
    }
    if (tools::offers_choice(target.machine)) candidates.push_back({"--auto", std::string(tools::kAutomaticPolicy)});
    if (has_numactl) {
        candidates.push_back({"numactl --interleave=all", kAllInterleaved, false, {"numactl", "--interleave=all"}});
    }
    return candidates;
}

}  // namespace memplace::tune
