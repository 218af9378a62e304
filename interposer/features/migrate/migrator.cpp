#include "interposer/features/migrate/migrator.h"

#include <algorithm>

#include "interposer/os/affinity.h"
#include "interposer/os/aside.h"
#include "interposer/os/clock.h"
#include "interposer/os/counters.h"
#include "interposer/os/descriptors.h"
#include "interposer/os/process.h"
#include "interposer/support/helper_threads.h"
#include "interposer/support/metadata.h"

namespace memplace::migrate {
namespace {

/// An idle helper sleeps for an eighth of the time since the last move, so it is late by no more than that.
constexpr Nanoseconds kShortestSleep = 4 * kMillisecond;  // a tick
constexpr Nanoseconds kLongestSleep = 50 * kMillisecond;

/// A thread lets ticks pass where looking would take more than a tenth of its time, as under an emulator.
constexpr Nanoseconds kTimeForEachLook = 10;
constinit thread_local Nanoseconds look_cost = 0;
constinit thread_local Nanoseconds next_look = 0;

unsigned count_of(const cpu_set_t& cpus) {
    return static_cast<unsigned>(CPU_COUNT(&cpus));
}

}  // namespace

Migrator::Migrator(const plan::Migration& plan, Geometry geometry, const object::Index& objects, Host host)
    : plan_(plan), geometry_(geometry), host_(host), planner_(plan, geometry, objects) {}

void Migrator::on_tick(ucontext_t& context) {
    if (has_stopped_.load(std::memory_order_relaxed)) return;
    Observation observation{.time = os::now()};
    if (observation.time < next_look) return;
    const auto migrates = [&](Address address, bool& answer) { answer = host_.migrates(address); };
    sample::look_ahead(context, migrates, observation.sighting);
    if (observation.sighting.count == 0) sample::look_at_registers(context, migrates, observation.sighting);
    if (observation.sighting.count > 0) {
        observation.thread = os::thread_id();
        observation.named_phase = pace::phase_of_thread();
        observation.cpu = os::current_cpu();
        observations_.push(observation);
    }
    // One look that was preempted must not count for much.
    look_cost = std::min(os::now() - observation.time, 2 * look_cost + kMillisecond / 10);
    next_look = observation.time + kTimeForEachLook * look_cost;
}

bool Migrator::start() {
    const auto meter = [](void* migrator) -> void* {
        static_cast<Migrator*>(migrator)->meter_bandwidth();
        return nullptr;
    };
    const bool has_peak = plan_.peak.in > 0 || plan_.peak.out > 0;
    if (has_peak && !plan_.program_bandwidth) helper_threads::start(meter, this);
    return add_helper();
}

bool Migrator::add_helper() {
    const auto body = [](void* argument) -> void* {
        auto& helper = *static_cast<Helper*>(argument);
        helper.migrator.work(helper);
        return nullptr;
    };
    const Mover mover(geometry_.frame, planner_.space().batch_size(), plan_.fast_nodes, host_.migrates);
    auto* helper = metadata::create<Helper>(*this, helpers_started_++, mover);
    return helper != nullptr && mover.is_usable() && helper_threads::start(body, helper);
}

void Migrator::work(Helper& helper) {
    while (!has_stopped_) {
        if (helper.number == 0 && helpers_started_ < helpers_wanted_) add_helper();
        const bool is_wanted = helper.number < helpers_wanted_;
        if (is_wanted && find_work(helper)) {
            carry_out(helper);
            continue;
        }
        const Nanoseconds last_busy = last_busy_;
        const Nanoseconds idle = os::now() - last_busy;
        if (idle > kSecond && helper_threads::must_end()) return;  // else the process would outlive its own threads
        os::sleep(std::clamp(idle / 8, kShortestSleep, kLongestSleep));
    }
}

bool Migrator::find_work(Helper& helper) {
    const Lock lock(mutex_);
    if (read_observations()) publish_phases();
    if (std::exchange(helper.cpus_seen, count_of(cpus_)) != count_of(cpus_)) os::run_on(cpus_);
    const bool has_work = planner_.take(helper.moves, os::now());
    helpers_wanted_ = std::min(planner_.helpers(), plan::kMostHelpers);
    return has_work;
}

bool Migrator::read_observations() {
    constexpr unsigned kMostAtOnce = 1024;  // a fork waits for the lock
    unsigned count = 0;
    for (Observation observation; count < kMostAtOnce && observations_.pop(observation); ++count) {
        if (!planner_.follows(observation.thread)) meet(observation.thread);
        planner_.see(observation);
    }
    return count > 0;
}

/// Helpers run where the program's threads may. But launchers bind a rank to one CPU by default, where a helper could
/// only take turns with it: it may then use the rank's part of all that the cpuset allows.
void Migrator::meet(pid_t thread) {
    if (count_of(program_cpus_) == 0) host_.report.space += geometry_.space;  // not in a shell that only starts it
    planner_.drop_threads([](pid_t known) { return !os::thread_exists(known); });
    os::add_cpus_of(thread, program_cpus_);
    cpus_ = program_cpus_;
    unsigned count = count_of(cpus_);
    if (count == 1) {
        for (std::size_t cpu = 0; cpu < plan_.fast_node_of_cpu.size(); ++cpu) CPU_SET(cpu, &cpus_);
        os::run_on(cpus_);
        CPU_ZERO(&cpus_);
        os::add_cpus_of(0, cpus_);
        count = count_of(cpus_) / host_.ranks;
    }
    planner_.set_resources(std::max(count, 1U), host_.ranks);
}

void Migrator::carry_out(Helper& helper) {
    Moves& moves = helper.moves;
    const Nanoseconds began = os::now();
    if (const os::Error error = helper.mover.carry_out(moves)) {
        if (!has_stopped_.exchange(true)) host_.note_refusal(error);
        return;
    }
    const Nanoseconds now = os::now();
    for (const Move& move : moves.all()) {
        (moves.inward ? host_.report.brought : host_.report.returned) += move.moved;
        host_.report.refused += move.refused;
        if (move.moved > 0) last_busy_ = now;
    }
    const Lock lock(mutex_);
    planner_.finish(moves, now - began, now);
    host_.note_use(planner_.space().bytes_held());
}

void Migrator::publish_phases() const {
    pid_t speaker = 0;
    if (!host_.report.phases_of.compare_exchange_strong(speaker, process_) && speaker != process_) return;
    std::ranges::transform(planner_.phases(), host_.report.phases.begin(), &Phase::report);
}

/// Takes each miss in the last cache for a line from memory. It ends at once on a machine without counters.
void Migrator::meter_bandwidth() {
    constexpr Nanoseconds kCounting = 50 * kMillisecond;
    constexpr double kLine = 64;
    for (std::optional<std::uint64_t> misses = 0; misses && !has_stopped_ && !helper_threads::must_end();) {
        os::sleep(4 * kCounting);
        std::array<pid_t, os::kMostCountedThreads> room{};
        std::span<const pid_t> threads;
        {
            const Lock lock(mutex_);
            threads = planner_.list_threads(room);
        }
        if (threads.empty()) continue;
        misses.reset();
        os::run_with_own_descriptors([&] {
            if (os::take_own_descriptors() == 0) misses = os::count_events(os::Event::kCacheMiss, threads, kCounting);
        });
        const Lock lock(mutex_);
        if (misses) planner_.note_bandwidth(static_cast<double>(*misses) * kLine * kSecond / kCounting);
    }
}

}  // namespace memplace::migrate
