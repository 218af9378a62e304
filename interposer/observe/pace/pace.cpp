#include "interposer/observe/pace/pace.h"

#include <algorithm>
#include <array>

#include "interposer/base/chain.h"
#include "interposer/os/clock.h"
#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"

namespace memplace::pace {
namespace {

struct OwnPace {
    std::uint64_t entered;  ///< a bit for each phase that it has ever entered
    pid_t id;               ///< 0 until it is needed
    std::uint8_t phase;
    bool is_main;
};

constinit thread_local OwnPace own{};
constinit std::atomic<std::uint64_t> current_iteration{0};
constinit std::atomic<Nanoseconds> began{0};
constinit std::atomic<Phase> current_phase{0};
constinit Chain<Listener> listeners;

constinit Mutex naming;
constinit std::array<std::string_view, kMostPhases> names{};
constinit std::atomic<Phase> named{1};

class Leadership {
public:
    enum class Role : std::uint8_t { kFollows, kLeads, kTakesOver };

    Role role() {
        if (own.id == 0) {
            own.id = os::thread_id();
            own.is_main = own.id == os::process_id();
        }
        pid_t leader = leader_.load(std::memory_order_relaxed);
        if (leader == own.id) return Role::kLeads;
        if (main_leads_.load(std::memory_order_relaxed)) return Role::kFollows;
        const bool is_vacant = leader == 0 || !os::thread_exists(leader);
        if (!(is_vacant || own.is_main) || !leader_.compare_exchange_strong(leader, own.id)) return Role::kFollows;
        main_leads_ = own.is_main;
        return is_vacant ? Role::kLeads : Role::kTakesOver;
    }

private:
    std::atomic<pid_t> leader_{0};
    std::atomic<bool> main_leads_{false};
};

constinit Leadership of_iterations;
constinit Leadership of_phases;

void change_phase(Phase phase, Source source) {
    const Phase ended = current_phase.exchange(phase, std::memory_order_relaxed);
    if (ended == phase) return;
    for (Listener& listener : listeners) listener.on_phase(ended, source);
}

Phase find_phase(std::string_view name) {
    const Phase count = named.load(std::memory_order_acquire);
    return static_cast<Phase>(std::find(names.begin() + 1, names.begin() + count, name) - names.begin()) % count;
}

}  // namespace

std::uint64_t iteration() {
    return current_iteration.load(std::memory_order_acquire);
}

Nanoseconds iteration_began() {
    return began.load(std::memory_order_relaxed);
}

Phase phase() {
    return current_phase.load(std::memory_order_relaxed);
}

Phase phase_of_thread() {
    const Phase of_leader = phase();
    return of_leader != 0 && (own.entered >> of_leader & 1) != 0 ? own.phase : of_leader;
}

std::string_view name_of(Phase phase) {
    return phase < named.load(std::memory_order_acquire) ? names[phase] : "";
}

void listen(Listener& listener) {
    listeners.add(listener);
}

void begin_iteration(Source source) {
    // A thread that takes over arrives in an iteration that another has just counted.
    if (of_iterations.role() != Leadership::Role::kLeads) return;
    const os::KeepErrno keep;
    change_phase(0, source);
    began.store(os::now(), std::memory_order_relaxed);
    current_iteration.fetch_add(1, std::memory_order_release);
    for (Listener& listener : listeners) listener.on_iteration(source);
}

void begin_phase(Phase phase, Source source) {
    own.phase = static_cast<std::uint8_t>(phase);
    own.entered |= std::uint64_t{1} << phase;
    if (of_phases.role() == Leadership::Role::kFollows) return;
    const os::KeepErrno keep;
    change_phase(phase, source);
}

Phase phase_named(std::string_view name) {
    if (const Phase known = find_phase(name)) return known;
    const Lock lock(naming);
    if (const Phase known = find_phase(name)) return known;
    const Phase next = named.load();
    if (next == kMostPhases) {
        static constinit bool has_said = false;
        if (!std::exchange(has_said, true))
            os::say("only ", kMostPhases - 1, " phases are told apart; \"", name, "\" and later ones count as other");
        return 0;
    }
    names[next] = metadata::keep(name);
    named.store(next + 1, std::memory_order_release);
    return next;
}

}  // namespace memplace::pace
