#include "tools/tune/race.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>
#include <set>

#include "tools/tune/results.h"

namespace memplace::tune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Entrants with these true times, on a machine whose runs scatter by `noise` and that slows down by 5% each round.
std::vector<Entrant> simulate(const std::vector<double>& truth, double noise, unsigned seed,
                              Limits limits = {10, 1e9}) {
    std::mt19937 random(seed);
    std::normal_distribution<double> scatter(0, noise);
    std::vector<std::string> names{"plain", "b", "c", "d", "e"};
    names.resize(truth.size());
    return race(names, limits, [&](std::size_t entrant, std::size_t round, double left) {
        const double seconds = truth[entrant] * std::exp(scatter(random)) * std::pow(1.05, round);
        return seconds > left ? Lap{Lap::End::kOutOfTime, left} : Lap{Lap::End::kFinished, seconds};
    });
}

TEST(Statistics, AgreesWithTheTablesOfStudentsT) {
    EXPECT_NEAR(t_bound(1, 0.95), 12.706, 0.001);
    EXPECT_NEAR(t_bound(2, 0.95), 4.303, 0.001);
    EXPECT_NEAR(t_bound(9, 0.99), 3.250, 0.001);
    EXPECT_NEAR(t_bound(30, 0.95), 2.042, 0.001);
}

TEST(Race, FindsAGainThatIsSmallerThanTheDrift) {
    const std::vector<Entrant> entrants = simulate({10, 10, 9.5, 10.1}, 0.01, 1);
    const Verdict verdict = judge(entrants);
    EXPECT_EQ(verdict.winner, 2);
    EXPECT_NEAR(verdict.ratios[2].value, 0.95, 0.015);
    EXPECT_THAT(conclusion(entrants, verdict), HasSubstr("The winner is \"c\""));
}

TEST(Race, SeldomFindsAWinnerInNoise) {
    int winners = 0;
    for (unsigned seed = 0; seed < 300; ++seed) winners += judge(simulate({5, 5, 5, 5, 5}, 0.1, seed)).winner ? 1 : 0;
    EXPECT_LE(winners, 15);
}

TEST(Race, AGainUnderOnePercentIsNone) {
    const std::vector<Entrant> entrants = simulate({10, 9.95}, 1e-6, 1);
    EXPECT_THAT(conclusion(entrants, judge(entrants)), HasSubstr("No winner: in 10 rounds"));
}

TEST(Race, NamesThoseAsGoodAsTheWinner) {
    const Verdict verdict = judge(simulate({10, 5, 5, 9}, 0.01, 2));
    ASSERT_TRUE(verdict.winner);
    EXPECT_THAT(verdict.ties, ElementsAre(3 - *verdict.winner));
}

TEST(Race, ClearLosersLeaveEarly) {
    const std::vector<Entrant> entrants = simulate({10, 9, 30}, 0.001, 1);
    EXPECT_EQ(entrants[1].seconds.size(), 10);
    EXPECT_EQ(entrants[2].seconds.size(), kLeastRounds);
    EXPECT_THAT(results_table(entrants, judge(entrants), ""), HasSubstr("c (left early"));
}

TEST(Race, KeepsToItsTimeAndCountsWholeRoundsOnly) {
    for (const double budget : {31.0, 40.0}) {
        const std::vector<Entrant> entrants = simulate({10, 5}, 1e-6, 1, {10, budget});
        EXPECT_EQ(entrants[0].seconds.size(), 2);
        EXPECT_FALSE(judge(entrants).winner);
        EXPECT_THAT(conclusion(entrants, judge(entrants)), HasSubstr("the time ran out after 2 rounds"));
    }
    EXPECT_THAT(simulate({10, 5}, 1e-6, 1, {10, 12})[0].seconds, testing::IsEmpty());
}

TEST(Race, OneThatFailsCannotWinAndTheOrderVaries) {
    std::set<std::size_t> openers;
    std::size_t next_round = 0;
    const std::vector<Entrant> entrants =
        race({"plain", "b", "c"}, {6, 1e9}, [&](std::size_t entrant, std::size_t round, double) {
            if (round == next_round) openers.insert(entrant);
            next_round = round + 1;
            if (entrant == 1 && round == 5) return Lap{Lap::End::kFailed, 1, "exit status 1"};
            return Lap{Lap::End::kFinished, entrant == 1 ? 0.987 : entrant == 2 ? 0.995 : 1};
        });
    EXPECT_EQ(entrants[1].failure, "exit status 1");
    EXPECT_FALSE(judge(entrants).winner);
    EXPECT_EQ(openers.size(), 3);
}

}  // namespace
}  // namespace memplace::tune
