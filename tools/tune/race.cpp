#include "tools/tune/race.h"

#include <algorithm>

namespace memplace::tune {
namespace {

constexpr double kLeastGain = 0.01;

bool is_in(const Entrant& entrant) {
    return entrant.failure.empty() && !entrant.outrun;
}

/// The more entrants, the likelier that one looks good by chance. So they share the 5% of doubt.
double confidence_for(const std::vector<Entrant>& entrants) {
    return 1 - 0.05 / static_cast<double>(std::max<std::size_t>(entrants.size() - 1, 1));
}

/// Their time is better spent on more rounds for the others. Only losers leave early: to stop as soon as one looks
/// like a winner would find winners in noise.
void drop_losers(std::vector<Entrant>& entrants) {
    if (entrants.front().seconds.size() < kLeastRounds) return;
    for (std::size_t i = 1; i < entrants.size(); ++i) {
        if (!is_in(entrants[i])) continue;
        entrants[i].outrun = std::ranges::any_of(entrants, [&](const Entrant& other) {
            return is_in(other) &&
                   paired_ratio(entrants[i].seconds, other.seconds, confidence_for(entrants)).low > 1 + kLeastGain;
        });
    }
}

/// Those that are still in. The order rotates and turns, so that none always follows the same one.
std::vector<std::size_t> order_for(const std::vector<Entrant>& entrants, std::size_t round) {
    std::vector<std::size_t> order;
    for (std::size_t i = 0; i < entrants.size(); ++i) {
        if (is_in(entrants[i])) order.push_back(i);
    }
    std::ranges::rotate(order, order.begin() + static_cast<std::ptrdiff_t>(round / 2 % order.size()));
    if (round % 2 == 1) std::ranges::reverse(order);
    return order;
}

}  // namespace

std::vector<Entrant> race(const std::vector<std::string>& names, const Limits& limits, const Runner& run) {
    std::vector<Entrant> entrants;
    entrants.reserve(names.size());
    for (const std::string& name : names) entrants.push_back({name});

    double left = limits.seconds;
    for (std::size_t round = 0; round < limits.rounds; ++round) {
        const std::vector<std::size_t> order = order_for(entrants, round);
        double expected = 0;
        for (const std::size_t i : order) expected += round > 0 ? entrants[i].seconds.back() : 0;
        if (order.size() < 2 || expected >= left) break;

        std::vector<Entrant> after = entrants;  // a round counts whole or not at all
        for (const std::size_t i : order) {
            const Lap lap = run(i, round, left);
            left -= lap.seconds;
            if (lap.end == Lap::End::kOutOfTime) return entrants;
            if (lap.end == Lap::End::kFinished) {
                after[i].seconds.push_back(lap.seconds);
                continue;
            }
            entrants[i].failure = after[i].failure = lap.failure;
            if (i == 0) return entrants;
        }
        entrants = std::move(after);
        drop_losers(entrants);
    }
    return entrants;
}

Verdict judge(const std::vector<Entrant>& entrants) {
    Verdict verdict;
    const double confidence = confidence_for(entrants);
    for (std::size_t i = 0; i < entrants.size(); ++i) {
        const Ratio ratio = paired_ratio(entrants[i].seconds, entrants.front().seconds, confidence);
        verdict.ratios.push_back(ratio);
        const bool proven = is_in(entrants[i]) && entrants[i].seconds.size() >= kLeastRounds && ratio.high < 1 &&
                            ratio.value <= 1 - kLeastGain;
        if (proven && (!verdict.winner || ratio.value < verdict.ratios[*verdict.winner].value)) verdict.winner = i;
    }
    for (std::size_t i = 1; verdict.winner && i < entrants.size(); ++i) {
        if (i == *verdict.winner || !is_in(entrants[i])) continue;
        const Ratio to_winner = paired_ratio(entrants[i].seconds, entrants[*verdict.winner].seconds, confidence);
        if (to_winner.low <= 1) verdict.ties.push_back(i);
    }
    return verdict;
}

}  // namespace memplace::tune
