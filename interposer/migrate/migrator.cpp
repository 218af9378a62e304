#include "interposer/migrate/migrator.h"

#include <algorithm>

#include "interposer/migrate/look_ahead.h"
#include "interposer/os/clock.h"
#include "interposer/os/metadata.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/process.h"

namespace memplace::migrate {
namespace {

/// An idle helper sleeps for an eighth of the time since the last move, so it is late by no more than that.
constexpr Nanoseconds kShortestSleep = kMillisecond;
constexpr Nanoseconds kLongestSleep = 50 * kMillisecond;

unsigned count_of(const cpu_set_t& cpus) {
    return static_cast<unsigned>(CPU_COUNT(&cpus));
}

}  // namespace

Migrator::Migrator(const plan::Migration& plan, Geometry geometry, std::span<arena::Arena* const> arenas, Host host)
    : plan_(plan), geometry_(geometry), host_(host), blocks_(arenas), director_(plan, geometry, blocks_) {}

void Migrator::on_tick(ucontext_t& context) {
    if (has_stopped_.load(std::memory_order_relaxed)) return;
    Sighting sighting;
    look_ahead(context, blocks_, sighting);
    if (sighting.count == 0) return;
    sighting.time = os::now();
    sighting.thread = os::thread_id();
    sighting.cpu = os::current_cpu();
    sightings_.push(sighting);
}

bool Migrator::add_helper() {
    const auto body = [](void* argument) -> void* {
        auto& helper = *static_cast<Helper*>(argument);
        helper.migrator.work(helper);
        return nullptr;
    };
    const Mover mover(geometry_.frame, director_.space().batch_size(), plan_.fast_nodes);
    auto* helper = os::create<Helper>(*this, helpers_started_++, mover);
    return helper != nullptr && mover.is_usable() && os::start_thread(body, helper);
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
        if (idle > kSecond && os::is_last_thread()) return;  // else the process would outlive its own threads
        os::sleep(std::clamp(idle / 8, is_wanted ? kShortestSleep : 4 * kShortestSleep, kLongestSleep));
    }
}

bool Migrator::find_work(Helper& helper) {
    const os::Lock lock(mutex_);
    if (read_sightings()) publish_phases();
    if (std::exchange(helper.cpus_seen, count_of(cpus_)) != count_of(cpus_)) os::run_on(cpus_);
    const bool has_work = director_.take(helper.moves, os::now());
    helpers_wanted_ = std::min(director_.helpers(), plan::kMostHelpers);
    return has_work;
}

bool Migrator::read_sightings() {
    constexpr unsigned kMostAtOnce = 1024;  // a fork waits for the lock
    unsigned count = 0;
    for (Sighting sighting; count < kMostAtOnce && sightings_.pop(sighting); ++count) {
        if (!director_.follows(sighting.thread)) meet(sighting.thread);
        director_.see(sighting);
    }
    return count > 0;
}

/// Helpers run where the program's threads may. But launchers bind a rank to one CPU by default, where a helper could
/// only take turns with it: it may then use the rank's part of all that the cpuset allows.
void Migrator::meet(pid_t thread) {
    if (count_of(program_cpus_) == 0) host_.report.space += geometry_.space;  // not in a shell that only starts it
    director_.drop_threads([](pid_t known) { return !os::thread_exists(known); });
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
    director_.set_resources(std::max(count, 1U), host_.ranks);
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
    const os::Lock lock(mutex_);
    director_.finish(moves, now - began, now);
    host_.note_use(director_.space().bytes_held());
}

void Migrator::publish_phases() const {
    pid_t speaker = 0;
    if (!host_.report.phases_of.compare_exchange_strong(speaker, process_) && speaker != process_) return;
    std::ranges::transform(director_.phases(), host_.report.phases.begin(), &Phase::report);
}

}  // namespace memplace::migrate
