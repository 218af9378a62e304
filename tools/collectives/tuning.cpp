#include "tools/collectives/tuning.h"

#include <algorithm>
#include <map>
#include <sstream>
#include <string>

namespace memplace::collectives {

std::vector<Timing> parse_timings(std::string_view output) {
    std::vector<Timing> timings;
    std::istringstream lines{std::string(output)};
    for (std::string line; std::getline(lines, line);) {
        std::istringstream words(line);
        std::string name;
        Timing timing{};
        double library = 0;
        double ours = 0;
        if (!(words >> name >> timing.ranks >> timing.bytes >> library >> ours) || ours <= 0) continue;
        timing.speedup = library / ours;
        for (const Collective collective : kCollectives) {
            timing.collective = collective;
            if (name_of(collective) == name) timings.push_back(timing);
        }
    }
    return timings;
}

std::vector<Choice> best_choices(const std::vector<Timing>& timings, Collective collective) {
    constexpr double kClearlyFaster = 1.05;
    std::map<std::uint64_t, std::map<Algorithm, double>> speedups;
    int ranks = 0;
    for (const Timing& timing : timings) {
        if (timing.collective != collective) continue;
        speedups[timing.bytes][Algorithm::kLibrary] = 1;
        speedups[timing.bytes][timing.algorithm] = timing.speedup;
        ranks = timing.ranks;
    }
    std::vector<Choice> choices;
    for (auto& [bytes, at_size] : speedups) {
        const auto best = std::ranges::max_element(at_size, {}, [](const auto& entry) { return entry.second; });
        const double current = choices.empty() ? 0 : at_size[choices.back().algorithm];
        if (current < 1 || best->second > kClearlyFaster * current) {
            choices.push_back({.algorithm = best->first, .min_ranks = ranks, .max_ranks = ranks});
        }
        choices.back().max_bytes = bytes;
    }
    if (!choices.empty()) choices.back().max_bytes = Choice{}.max_bytes;
    return choices;
}

}  // namespace memplace::collectives
