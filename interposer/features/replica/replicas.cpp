#include "interposer/features/replica/replicas.h"

#include "interposer/arena/lanes.h"
#include "interposer/features/replica/foreign_writes.h"
#include "interposer/object/index.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/support/helper_threads.h"

namespace memplace::replica {
namespace {

constexpr Bytes kLaneWithoutSteering = 512 * kGiB;
/// Most children only prepare an exec, or work on what they have inherited.
constexpr Bytes kWorthHelpersInChild = 8 * kMiB;
constexpr Nanoseconds kSupervisionInterval = 250 * kMillisecond;

bool on_fault(siginfo_t& info, ucontext_t& /*context*/) {
    Replicas* replicas = Replicas::instance();
    return info.si_code == SEGV_ACCERR && replicas != nullptr &&
           replicas->protection().on_fault(address_of(info.si_addr));
}

bool has_copies(Address address) {
    Replicas* replicas = Replicas::instance();
    const Chunk* chunk = replicas == nullptr ? nullptr : replicas->protection().find(address);
    return chunk != nullptr && chunk->has_copies;
}

std::span<const Address> steering_distances() {
    const std::span<Address> distances = metadata::create_array<Address>(steer::layout().copies());
    for (unsigned copy = 0; copy < distances.size(); ++copy) distances[copy] = steer::layout().distance(copy);
    return distances;
}

}  // namespace

Replicas* Replicas::start(const plan::Plan& plan, const Host& host) {
    const auto replicates = [&](std::size_t rule) {
        return plan.rules[rule].placement.replicate && host.applies(rule);
    };
    std::size_t rules = 0;
    bool needs_steering = false;
    for (std::size_t rule = 0; rule < plan.rules.size(); ++rule) {
        if (!replicates(rule)) continue;
        const plan::Array<plan::CopyHome>& homes = plan.rules[rule].replication.homes;
        needs_steering |= are_apart({homes.begin(), homes.size()}, ~CopySet{0});
        ++rules;
    }
    if (rules == 0) return nullptr;

    const plan::Readers& readers = plan.readers;
    const char* why_not_steered =
        !needs_steering
            ? "one copy serves all threads"
            : steer::start(
                  {readers.copies, {readers.copy_of_cpu.begin(), readers.copy_of_cpu.size()}, has_copies, on_read});
    const bool steers = why_not_steered == nullptr;
    const Range range =
        steers ? steer::layout().originals() : arena::claim_lane(std::min(rules * kLaneWithoutSteering, 4 * kTiB));
    auto* replicas = metadata::create<Replicas>(
        plan, host, range, steers ? steering_distances() : std::span<const Address>(), why_not_steered);
    const std::span replicated_rules = metadata::create_array<ReplicatedRule*>(rules);
    const Bytes lane = round_down(range.size() / rules, kGiB);
    const bool is_usable = replicas != nullptr && replicas->protection_.is_usable() && !replicated_rules.empty() &&
                           lane > 0 && object::Index::of_process() != nullptr && signals::claim(SIGSEGV, on_fault);

    std::size_t count = 0;
    for (std::size_t rule = 0; rule < plan.rules.size(); ++rule) {
        if (!replicates(rule)) continue;
        const Range addresses{range.begin + count * lane, range.begin + (count + 1) * lane};
        auto* protector = !is_usable ? nullptr
                                     : metadata::create<RuleProtector>(
                                           plan.rules[rule], rule, addresses, replicas->shared_,
                                           +[](Bytes size) { instance_->note_use(size); });
        if (protector == nullptr) {
            constexpr std::string_view kText = "this system cannot protect and copy pages, so the data is interleaved";
            host.figures_of(rule).obstacles[static_cast<std::size_t>(Obstacle::kNoSteering)].set(kText);
            host.report(rule, Obstacle::kNoSteering, kText);
            continue;
        }
        protector->current_figures = &host.figures_of(rule);
        replicated_rules[count++] = protector;
        if (!steers && are_apart(protector->homes(), protector->wanted(replicas->shared_.reachable)))
            protector->note(Obstacle::kNoSteering, why_not_steered, ", so the data is interleaved");
    }
    if (count == 0) return nullptr;
    replicas->shared_.replicated_rules = replicated_rules.first(count);
    replicas->report_obstacles();
    ForeignWrites::prepare();
    return instance_ = replicas;
}

Replicas::Replicas(const plan::Plan& plan, const Host& host, Range range, std::span<const Address> distances,
                   const char* why_not_steered)
    : host_(host),
      protection_(range, distances, *this),
      shared_{plan.readers, protection_, {}, why_not_steered, std::max(copies_reachable_by(0, plan.readers), only(0))} {
}

RuleProtector* Replicas::protector_of(std::size_t rule) const {
    const auto found = std::ranges::find(shared_.replicated_rules, rule, &ReplicatedRule::index);
    return found == shared_.replicated_rules.end() ? nullptr : static_cast<RuleProtector*>(*found);
}

RuleProtector* Replicas::protector_at(Address address) const {
    for (ReplicatedRule* replicated : shared_.replicated_rules) {
        if (replicated->lane.contains(address)) return static_cast<RuleProtector*>(replicated);
    }
    return nullptr;
}

void Replicas::prepare(Range fresh, Address address, bool is_dense) {
    protector_at(address)->prepare(fresh, is_dense);
}

void Replicas::yield_to(format::UnseenWriter writer, std::string_view module) {
    protection_.end(os::thread_id() == sealing_thread_id_);
    OnceText::Text text;
    text << "the program " << describe(writer);
    if (!module.empty()) text << " (" << module << ')';
    shared_.unseen_writer.set((text << explain(writer) << ", so the data is interleaved").view());
    for (const ReplicatedRule* replicated : shared_.replicated_rules) {
        for (Address address = replicated->lane.begin; address < replicated->top; address += kChunk) {
            const Protection::Lock lock(protection_, address);
            if (Chunk* chunk = protection_.find(address)) protection_.open(address, *chunk);
        }
    }
}

void Replicas::on_sealed_written(Address address) {
    ++protector_at(address)->figures().sealed_writes;
}

void Replicas::on_read(const steer::Read& read) {
    if (const RuleProtector* protector = instance_ == nullptr ? nullptr : instance_->protector_at(read.address))
        protector->count(read);
}

void Replicas::allow_helpers() {
    helpers_from_ = 1;
    if (has_threads_) start_supervisor();
    note_use(0);
}

void Replicas::before_new_thread() {
    has_threads_ = true;
    if (helpers_from_ != kUnlimited) start_supervisor();
}

void Replicas::note_use(Bytes size) {
    if (has_work_.is_open() || used_.fetch_add(size) + size < helpers_from_) return;
    has_work_.open();
    if (!has_threads_) start_supervisor();
}

void Replicas::start_supervisor() {
    if (has_supervisor_.exchange(true)) return;
    const auto body = [](void* replicas) -> void* {
        static_cast<Replicas*>(replicas)->supervise();
        return nullptr;
    };
    if (helper_threads::start(body, this)) return;
    for (ReplicatedRule* replicated : shared_.replicated_rules)
        replicated->note(Obstacle::kNoCopies, "no helper thread can be started, so the data is not replicated");
    report_obstacles();
}

/// The sealing thread has none of the program's descriptors. This thread speaks for it, and outlives it: should the
/// program's threads all end, the last helper runs the exit handlers, which flush the program's files.
void Replicas::supervise() {
    host_.begin_helper();
    while (!has_work_.await(kSupervisionInterval)) {
        if (helper_threads::must_end()) return;
    }
    const auto keep = [](void* argument) -> void* {
        auto& replicas = *static_cast<Replicas*>(argument);
        replicas.sealing_thread_id_ = os::thread_id();
        replicas.host_.begin_helper();
        if (auto* sealing_thread = metadata::create<SealingThread>(replicas.shared_)) sealing_thread->run();
        return nullptr;
    };
    const bool has_sealing_thread = helper_threads::start(keep, this);
    for (ReplicatedRule* replicated : shared_.replicated_rules) {
        if (!has_sealing_thread)
            replicated->note(Obstacle::kNoCopies, "no helper thread can be started, so the data is not replicated");
    }
    do {
        os::sleep(kSupervisionInterval);
        report_obstacles();
    } while (has_sealing_thread && !helper_threads::must_end());
    shared_.is_ending = true;
    while (has_sealing_thread && (sealing_thread_id_ == 0 || os::thread_exists(sealing_thread_id_)))
        os::sleep(10 * kMillisecond);
}

void Replicas::report_obstacles() {
    for (ReplicatedRule* replicated : shared_.replicated_rules) {
        // A sign concerns only the rules that have taken a block.
        const std::string_view unseen_writer = shared_.unseen_writer.view();
        if (!unseen_writer.empty() && replicated->top != replicated->lane.begin)
            replicated->note(Obstacle::kUnseenWriter, unseen_writer);
        for (std::size_t kind = 0; kind < kObstacles; ++kind) {
            const std::string_view text = replicated->obstacles[kind].view();
            if (!text.empty() && !replicated->reported[kind].exchange(true))
                host_.report(replicated->index, static_cast<Obstacle>(kind), text);
        }
    }
}

void Replicas::after_fork_in_child() {
    if (shared_.why_not_steered == nullptr) {
        steer::after_fork_in_child();
        shared_.why_not_steered = "the threads of a forked child are not steered";
    }
    for (ReplicatedRule* replicated : shared_.replicated_rules)
        replicated->current_figures = &host_.figures_of(replicated->index);
    used_ = 0;
    helpers_from_ = kWorthHelpersInChild;
    has_threads_ = has_supervisor_ = false;
    has_work_.close();
    sealing_thread_id_ = 0;
}

}  // namespace memplace::replica
