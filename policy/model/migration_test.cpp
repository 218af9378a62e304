#include "policy/model/migration.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <random>
#include <vector>

namespace memplace::model {
namespace {

constexpr std::array<CopyBandwidth, 4> kRisingCopy{{{4e9, 2e9}, {8e9, 4e9}, {12e9, 6e9}, {16e9, 5e9}}};

MigrationPhase phase_taking(double seconds) {
    return {.data_in = 4e8,
            .data_out = 4e8,
            .compute_time = seconds,
            .copy = kRisingCopy,
            .peak = kOptanePeak,
            .max_threads = 24};
}

TEST(MigrationModel, TheSlowerDirectionSetsTheCopyTime) {
    MigrationPhase phase = phase_taking(1);
    EXPECT_DOUBLE_EQ(copy_time(phase, 1), 0.2);
    phase.in_turn = true;
    EXPECT_DOUBLE_EQ(copy_time(phase, 1), 0.3);
    phase.data_out = 0;
    EXPECT_DOUBLE_EQ(copy_time(phase, 2), 0.05);
}

TEST(MigrationModel, NamesTheConstraintThatBinds) {
    EXPECT_EQ(choose_helpers(phase_taking(0.25)).binding, Constraint::kNone);

    const MigrationChoice two = choose_helpers(phase_taking(0.15));
    EXPECT_TRUE(two.feasible);
    EXPECT_EQ(two.helpers, 2U);
    EXPECT_EQ(two.compute_threads, 22U);
    EXPECT_EQ(two.binding, Constraint::kOverlap);
    EXPECT_FALSE(two.bandwidth_checked);

    EXPECT_EQ(choose_helpers(phase_taking(0.07)).binding, Constraint::kThreads);
    EXPECT_FALSE(choose_helpers(phase_taking(0.01)).feasible);
    EXPECT_EQ(choose_helpers(phase_taking(0.01)).binding, Constraint::kOverlap);

    MigrationPhase hungry = phase_taking(0.15);
    hungry.program_bandwidth = 30e9;
    const MigrationChoice starved = choose_helpers(hungry);
    EXPECT_FALSE(starved.feasible);
    EXPECT_TRUE(starved.bandwidth_checked);
    EXPECT_EQ(starved.binding, Constraint::kBandwidth);
    EXPECT_EQ(starved.helpers, 1U);
}

TEST(MigrationModel, IdleCpusAreFreeForHelpers) {
    MigrationPhase phase = phase_taking(0.07);
    phase.program_threads = 16;
    EXPECT_EQ(choose_helpers(phase).helpers, 3U);
    EXPECT_EQ(choose_helpers(phase).compute_threads, 16U);
}

/// Tries every pair of thread counts against the equations as the paper prints them. Gives the pair with the most
/// compute threads and then the fewest helpers, or zeroes.
std::pair<unsigned, unsigned> search_all_pairs(const MigrationPhase& phase) {
    for (unsigned compute = phase.max_threads; compute >= 1 && compute + 2 >= phase.max_threads; --compute) {
        for (unsigned helpers = 1; helpers <= phase.copy.size(); ++helpers) {
            const auto [in, out] = phase.copy[helpers - 1];
            const bool overlap = std::max(phase.data_in / in, phase.data_out / out) <= phase.compute_time;
            const bool bandwidth =
                !phase.program_bandwidth ||
                *phase.program_bandwidth + in + out <= std::max(phase.peak.in, phase.peak.out) / phase.ranks;
            if (overlap && bandwidth && compute + helpers <= phase.max_threads) return {compute, helpers};
        }
    }
    return {};
}

TEST(MigrationModel, AgreesWithABruteForceSearch) {
    std::mt19937 random(1);  // the same cases each time
    const auto between = [&](double low, double high) { return std::uniform_real_distribution(low, high)(random); };
    std::array<int, 4> bindings{};
    for (int round = 0; round < 20'000; ++round) {
        std::vector<CopyBandwidth> copy(1 + random() % 6);
        for (std::size_t i = 0; i < copy.size(); ++i) {
            const auto threads = static_cast<double>(i + 1);
            copy[i] = {between(1e9, 4e9) * threads, between(0.3e9, 2e9) * threads};
        }
        const MigrationPhase phase{.data_in = between(1e6, 5e8),
                                   .data_out = between(1e6, 5e8),
                                   .compute_time = between(0.01, 0.4),
                                   .copy = copy,
                                   .program_bandwidth = round % 3 == 0 ? std::optional<double>() : between(0, 15e9),
                                   .peak = {between(5e9, 40e9), between(5e9, 40e9)},
                                   .ranks = 1 + static_cast<unsigned>(random() % 3),
                                   .max_threads = 1 + static_cast<unsigned>(random() % 8)};
        const MigrationChoice choice = choose_helpers(phase);
        const auto chosen = choice.feasible ? std::pair(choice.compute_threads, choice.helpers) : std::pair(0U, 0U);
        ASSERT_EQ(chosen, search_all_pairs(phase)) << "round " << round;
        ++bindings[static_cast<std::size_t>(choice.binding)];
    }
    EXPECT_GT(std::ranges::min(bindings), 500) << "the cases must reach every outcome";
}

}  // namespace
}  // namespace memplace::model
