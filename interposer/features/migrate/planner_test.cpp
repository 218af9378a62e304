// The planner against a simulated program, whose ticks see one random address of the box that each thread is at.

#include "interposer/features/migrate/planner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <vector>

#include "interposer/support/metadata.h"

namespace memplace::migrate {
namespace {

constexpr Address kHeap = 1 * kTiB;
constexpr Nanoseconds kTickTime = 4 * kMillisecond;
constexpr Node kSlowNode = 2;

struct Program {
    std::size_t boxes = 32;
    std::size_t arrays = 3;  ///< in each box
    Bytes array_size = 1000 * kKiB;
    std::size_t threads = 1;
    std::vector<unsigned> ticks_by_phase{40};  ///< for each box
    /// Rearranges the boxes before each phase.
    std::function<void(std::vector<std::size_t>&, int iteration, std::size_t phase)> reorder;
    double part_in_space = 0.25;
    Bytes page = 4 * kKiB;
    double bandwidth = 400e6;  ///< of one helper
    double peak = 0;
    double drawn = 0;  ///< by the program, as counters would say
    unsigned cpus = 8;
    std::set<std::size_t> pinned;  ///< boxes whose pages never move, once the first iteration is over
};

class Simulation {
public:
    explicit Simulation(Program program)
        : program_(std::move(program)),
          geometry_(
              Geometry::of(static_cast<Bytes>(static_cast<double>(data()) * program_.part_in_space), program_.page)),
          order_(program_.boxes) {
        plan_.peak.in = program_.peak;
        plan_.fast_node_of_cpu.point_at(fast_nodes_);
        auto& objects = *metadata::create<object::Index>();
        for (std::size_t number = 0; number < program_.boxes * program_.arrays; ++number)
            objects.insert({.range = array(number)});
        planner_ = metadata::create<Planner>(plan_, geometry_, objects);
        planner_->set_resources(program_.cpus, 1);
        std::iota(order_.begin(), order_.end(), 0);
    }

    /// Returns, for each phase, the share of the pages that were in the fast tier when work on their box began.
    std::vector<double> iterate(int count) {
        std::vector<double> shares(program_.ticks_by_phase.size());
        for (const int end = iteration_ + count; iteration_ < end; ++iteration_) {
            for (std::size_t phase = 0; phase < shares.size(); ++phase) shares[phase] += sweep(phase) / count;
        }
        return shares;
    }

    Bytes data() const { return program_.boxes * program_.arrays * program_.array_size; }
    Bytes brought() const { return brought_; }
    const PhaseReport& phase(std::size_t id) const { return planner_->phases()[id].report(); }

private:
    Range array(std::size_t number) const {
        return {kHeap + number * program_.array_size, kHeap + (number + 1) * program_.array_size};
    }
    Range box(std::size_t number) const {
        return {array(number * program_.arrays).begin, array((number + 1) * program_.arrays).begin};
    }

    double sweep(std::size_t phase) {
        if (program_.reorder) program_.reorder(order_, iteration_, phase);
        const std::size_t each = program_.boxes / program_.threads;
        double share = 0;
        for (std::size_t turn = 0; turn < each; ++turn) {
            for (std::size_t thread = 0; thread < program_.threads; ++thread)
                share += share_here(box(order_[thread * each + turn])) / static_cast<double>(program_.boxes);
            for (unsigned tick = 0; tick < program_.ticks_by_phase[phase]; ++tick) {
                for (std::size_t thread = 0; thread < program_.threads; ++thread)
                    show(thread, phase, box(order_[thread * each + turn]));
                now_ += kTickTime;
                run_helpers();
            }
        }
        return share;
    }

    double share_here(Range range) const {
        double here = 0;
        for (Address page = range.begin; page < range.end; page += 4 * kKiB)
            here += static_cast<double>(fast_.count(round_down(page, geometry_.frame)) * 4 * kKiB);
        return here / static_cast<double>(range.size());
    }

    void show(std::size_t thread, std::size_t phase, Range range) {
        const Address code = 0x400000 + phase * 0x1000;
        Observation observation{
            .time = now_, .thread = static_cast<pid_t>(thread + 1), .sighting = {.code = {code, code + 4}}};
        observation.sighting.add(range.begin + random_() % range.size());
        planner_->see(observation);
        planner_->note_bandwidth(program_.drawn);
    }

    void run_helpers() {
        for (std::size_t number = 0; number < helpers_.size(); ++number) {
            Helper& helper = helpers_[number];
            if (helper.moves.count > 0 && now_ >= helper.began + helper.duration) finish(helper);
            if (helper.moves.count > 0 || number >= planner_->helpers() || !planner_->take(helper.moves, now_))
                continue;
            helper.began = now_;
            const auto bytes = static_cast<double>(helper.moves.count * geometry_.frame);
            helper.duration = static_cast<Nanoseconds>(bytes / program_.bandwidth * kSecond);
        }
    }

    struct Helper {
        Moves moves;
        Nanoseconds began = 0;
        Nanoseconds duration = 0;
    };

    void finish(Helper& helper) {
        const bool inward = helper.moves.inward;
        for (Move& move : helper.moves.all()) {
            const auto holds_frame = [&](std::size_t number) { return box(number).contains(move.frame); };
            if (fast_.contains(move.frame) == inward) continue;
            if (iteration_ > 0 && std::ranges::any_of(program_.pinned, holds_frame)) {
                move.refused = geometry_.frame;
                continue;
            }
            move.from = inward ? kSlowNode : 0;
            move.moved = geometry_.frame;
            brought_ += inward ? move.moved : Bytes{0};
            inward ? void(fast_.insert(move.frame)) : void(fast_.erase(move.frame));
            ASSERT_EQ(move.to, inward ? 0 : kSlowNode);
        }
        ASSERT_LE(fast_.size() * geometry_.frame, geometry_.space);
        planner_->finish(helper.moves, helper.duration, now_);
        helper.moves.count = 0;
    }

    Program program_;
    Geometry geometry_;
    std::array<std::uint16_t, 1> fast_nodes_{};
    plan::Migration plan_;
    Planner* planner_;
    std::vector<std::size_t> order_;
    std::set<Address> fast_;
    std::array<Helper, 4> helpers_{};
    std::mt19937_64 random_{1};
    Nanoseconds now_ = kSecond;
    int iteration_ = 0;
    Bytes brought_ = 0;
};

/// The worst phase, over the third to the fifth iteration.
double share_from_third_iteration(const Program& program) {
    Simulation simulation(program);
    simulation.iterate(2);
    return std::ranges::min(simulation.iterate(3));
}

void shuffle_by(std::vector<std::size_t>& order, std::uint64_t seed) {
    std::ranges::sort(order);
    std::ranges::shuffle(order, std::mt19937_64(seed));
}

TEST(Planner, IsAheadOfASweepFromItsThirdIteration) {
    EXPECT_GT(share_from_third_iteration({}), 0.95);
    EXPECT_GT(share_from_third_iteration({.boxes = 16, .arrays = 1, .array_size = 4 * kMiB, .page = 2 * kMiB}), 0.95);
    EXPECT_GT(share_from_third_iteration({.arrays = 100, .array_size = 32 * kKiB}), 0.95);
}

TEST(Planner, NeedsRoomForOnlyTwoBoxes) {
    EXPECT_GT(share_from_third_iteration({.boxes = 8, .arrays = 1, .array_size = 2 * kMiB, .ticks_by_phase = {100}}),
              0.9);
}

TEST(Planner, MakesDoWithFourHugePages) {
    EXPECT_GT(share_from_third_iteration({.boxes = 16, .arrays = 1, .array_size = 2 * kMiB, .page = 2 * kMiB}), 0.9);
    EXPECT_GT(share_from_third_iteration({.boxes = 20, .arrays = 6, .array_size = 360 * kKiB, .page = 2 * kMiB}), 0.9);
    EXPECT_GT(share_from_third_iteration({.boxes = 8, .arrays = 1, .array_size = 4 * kMiB, .page = 2 * kMiB}), 0.9);
}

TEST(Planner, LearnsAnOrderThatTheAddressesDoNotGive) {
    EXPECT_GT(share_from_third_iteration({.reorder = [](auto& order, int, std::size_t) { shuffle_by(order, 7); }}),
              0.9);
}

TEST(Planner, TellsPhasesWithOrdersOfTheirOwnApart) {
    const auto by_phase = [](auto& order, int, std::size_t phase) { shuffle_by(order, phase); };
    EXPECT_GT(share_from_third_iteration({.ticks_by_phase = {40, 60, 40}, .reorder = by_phase}), 0.9);
}

TEST(Planner, FollowsOneLoopForwardsAndBackwards) {
    Simulation simulation({.reorder = [](auto& order, int, std::size_t) { std::ranges::reverse(order); }});
    simulation.iterate(4);
    EXPECT_GT(simulation.iterate(6)[0], 0.9);
}

TEST(Planner, FollowsEachThread) {
    EXPECT_GT(share_from_third_iteration({.boxes = 64, .threads = 4, .ticks_by_phase = {60}}), 0.9);
}

TEST(Planner, BacksOffWhileTheOrderIsRandomAndResumesOnceItSettles) {
    constexpr int kSettles = 12;
    Simulation simulation({.reorder = [&](auto& order, int iteration, std::size_t) {
        shuffle_by(order, static_cast<std::uint64_t>(std::min(iteration, kSettles)));
    }});
    simulation.iterate(3);
    const Bytes early = simulation.brought();
    simulation.iterate(kSettles - 3);
    EXPECT_EQ(simulation.phase(0).verdict, Verdict::kUnpredictable);
    EXPECT_LT(simulation.brought() - early, simulation.data() / 4);

    simulation.iterate(4);
    EXPECT_GT(simulation.iterate(2)[0], 0.9);
}

TEST(Planner, PassesOverAPhaseThatIsFasterThanTheMoves) {
    Simulation simulation({.ticks_by_phase = {400, 8}, .bandwidth = 12e6, .cpus = 2});
    simulation.iterate(3);
    const Bytes early = simulation.brought();
    EXPECT_GT(simulation.iterate(2)[0], 0.9);
    EXPECT_EQ(simulation.phase(0).verdict, Verdict::kMigrating);
    EXPECT_EQ(simulation.phase(1).verdict, Verdict::kRuledOut);
    EXPECT_LT(simulation.brought() - early, 5 * simulation.data() / 2);
}

TEST(Planner, GivesEachPhaseTheHelpersThatItNeeds) {
    Simulation simulation({.ticks_by_phase = {120, 30}, .bandwidth = 30e6});
    simulation.iterate(4);
    EXPECT_EQ(simulation.phase(0).choice.helpers, 1U);
    EXPECT_EQ(simulation.phase(1).choice.helpers, 2U);
    EXPECT_EQ(simulation.phase(1).choice.binding, model::Constraint::kOverlap);
    EXPECT_GT(std::ranges::min(simulation.iterate(2)), 0.85);
}

TEST(Planner, LeavesAProgramTheBandwidthThatItDraws) {
    Simulation modest({.peak = 1e9, .drawn = 0.5e9});
    modest.iterate(3);
    EXPECT_EQ(modest.phase(0).verdict, Verdict::kMigrating);
    EXPECT_TRUE(modest.phase(0).choice.bandwidth_checked);

    Simulation hungry({.peak = 1e9, .drawn = 0.9e9});
    hungry.iterate(3);
    EXPECT_EQ(hungry.phase(0).verdict, Verdict::kRuledOut);
    EXPECT_EQ(hungry.phase(0).choice.binding, model::Constraint::kBandwidth);
}

TEST(Planner, MovesDataThatFitsOnlyOnce) {
    Simulation simulation({.part_in_space = 1.1});
    simulation.iterate(2);
    EXPECT_GT(simulation.iterate(5)[0], 0.99);
    EXPECT_LT(simulation.brought(), simulation.data() + simulation.data() / 10);
}

TEST(Planner, WorksAroundPinnedPages) {
    EXPECT_GT(share_from_third_iteration({.pinned = {0, 20}}), 0.88);
}

TEST(Planner, TriesEverMoreSeldomWhenMovesDoNotArrive) {
    std::set<std::size_t> most;
    for (std::size_t box = 8; box < 32; ++box) most.insert(box);
    Simulation simulation({.pinned = most});
    simulation.iterate(40);
    EXPECT_EQ(simulation.phase(0).verdict, Verdict::kNotPaying);
}

}  // namespace
}  // namespace memplace::migrate
