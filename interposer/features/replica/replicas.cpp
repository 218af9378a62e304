#include "interposer/features/replica/replicas.h"

#include <pthread.h>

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
constexpr Nanoseconds kSteeringInterval = 20 * kMillisecond;

bool on_fault(siginfo_t& info, ucontext_t& /*context*/) {
    Replicas* replicas = Replicas::instance();
    return info.si_code == SEGV_ACCERR && replicas != nullptr &&
           replicas->protection().on_fault(replicas->protected_address(address_of(info.si_addr)));
}

bool takes_heap(const plan::Rule& rule) {
    return rule.sources.contains(plan::Source::kHeap);
}

/// The other signs concern only memory that the program may write to.
bool concerns_read_only_data(format::UnseenWriter writer) {
    using enum format::UnseenWriter;
    // A fault of a steered load would be fatal or read the wrong memory, or a mapping could end unseen.
    return std::ranges::count(std::array{kTimerThread, kHiddenFaults, kGsSegment, kFixedAddresses, kDeepBinding},
                              writer) != 0;
}

std::span<const Address> steering_distances() {
    const std::span<Address> distances = metadata::create_array<Address>(steer::layout().copies());
    for (unsigned copy = 0; copy < distances.size(); ++copy) distances[copy] = steer::layout().distance(copy);
    return distances;
}

}  // namespace

Replicas* Replicas::start(const plan::Plan& plan, const Host& host) {
    const auto replicates = [&](std::size_t rule) {
        return !plan.rules[rule].replication.homes.empty() && host.applies(rule);
    };
    std::size_t rules = 0;
    std::size_t heaps = 0;
    bool adopts = false;
    bool needs_steering = false;
    for (std::size_t rule = 0; rule < plan.rules.size(); ++rule) {
        if (!replicates(rule)) continue;
        const plan::Array<plan::CopyHome>& homes = plan.rules[rule].replication.homes;
        needs_steering |= are_apart({homes.begin(), homes.size()}, ~CopySet{0});
        ++rules;
        heaps += takes_heap(plan.rules[rule]) ? 1U : 0U;
        adopts |= plan.rules[rule].sources.overlaps(plan::kBeyondHeap);
    }
    if (rules == 0) return nullptr;

    const plan::Readers& readers = plan.readers;
    const char* why_not_steered =
        !needs_steering
            ? "one copy serves all threads"
            : steer::start(
                  {readers.copies, {readers.copy_of_cpu.begin(), readers.copy_of_cpu.size()}, memory_at, on_read});
    const bool steers = why_not_steered == nullptr;
    const Range range = steers
                            ? steer::layout().originals()
                            : arena::claim_lane(std::min((heaps + (adopts ? 4 : 0)) * kLaneWithoutSteering, 4 * kTiB));
    const Bytes lane = heaps == 0 ? 0 : round_down(range.size() / (adopts ? 2 : 1) / heaps, kGiB);
    const Range for_adoption = adopts ? Range{range.begin + heaps * lane, range.end} : Range{};
    auto* replicas = metadata::create<Replicas>(
        plan, host, range, for_adoption, steers ? steering_distances() : std::span<const Address>(), why_not_steered);
    const std::span replicated_rules = metadata::create_array<ReplicatedRule*>(rules);
    const bool is_usable = replicas != nullptr && replicas->protection_.is_usable() && !replicated_rules.empty() &&
                           !range.empty() && (lane > 0 || heaps == 0) && object::Index::of_process() != nullptr &&
                           signals::claim(SIGSEGV, on_fault);

    std::size_t count = 0;
    Range addresses{range.begin, range.begin};
    for (std::size_t rule = 0; rule < plan.rules.size(); ++rule) {
        if (!replicates(rule)) continue;
        addresses = {addresses.end, addresses.end + (takes_heap(plan.rules[rule]) ? lane : Bytes{0})};
        auto* protector = !is_usable ? nullptr
                                     : metadata::create<RuleProtector>(
                                           plan.rules[rule], rule, addresses, replicas->shared_,
                                           +[](Bytes size) { instance_->note_use(size); });
        if (protector == nullptr) {
            constexpr std::string_view kText = "this system cannot protect and copy pages, so the data is interleaved";
            host.figures_of(rule).obstacles[static_cast<std::size_t>(Obstacle::kNoSteering)].set(kText);
            if (plan.rules[rule].placement.replicate) host.report(rule, Obstacle::kNoSteering, kText);
            continue;
        }
        protector->current_figures = &host.figures_of(rule);
        replicated_rules[count++] = protector;
        if (!steers && !protector->is_on_request() &&
            are_apart(protector->homes(), protector->wanted(replicas->shared_.reachable)))
            protector->note(Obstacle::kNoSteering, why_not_steered, ", so the data is interleaved");
    }
    if (count == 0) return nullptr;
    replicas->shared_.replicated_rules = replicated_rules.first(count);
    replicas->report_obstacles();
    ForeignWrites::prepare();
    instance_ = replicas;
    // A child needs these even if it must give the rest of our state up.
    pthread_atfork([] { instance_->protection_.before_fork(); }, [] { instance_->protection_.after_fork(false); },
                   [] {
                       instance_->protection_.after_fork(true);
                       instance_->end_copies_of_files();
                   });
    return replicas;
}

Replicas::Replicas(const plan::Plan& plan, const Host& host, Range range, Range for_adoption,
                   std::span<const Address> distances, const char* why_not_steered)
    : host_(host),
      protection_(range, distances, *this),
      adoption_(for_adoption),
      shared_{plan.readers, protection_, adoption_,       loans_,
              files_,       {},          why_not_steered, std::max(copies_reachable_by(0, plan.readers), only(0))} {}

RuleProtector* Replicas::protector_of(std::size_t rule) const {
    const auto found = std::ranges::find(shared_.replicated_rules, rule, &ReplicatedRule::index);
    return found == shared_.replicated_rules.end() ? nullptr : static_cast<RuleProtector*>(*found);
}

RuleProtector* Replicas::protector_at(Address address) const {
    const Chunk* chunk = protection_.find(address);
    return chunk == nullptr ? nullptr : static_cast<RuleProtector*>(shared_.rule_of(address, *chunk));
}

void Replicas::for_each_protected_part(Range range, Callback<Range> each) const {
    const Range all = protection_.range();
    if (range.begin < all.end && all.begin < range.end)
        each({std::max(range.begin, all.begin), std::min(range.end, all.end)});
    adoption_.for_each_stand_in(range,
                                [&](Range part, Address shift) { each({part.begin + shift, part.end + shift}); });
}

Address Replicas::protected_address(Address address) const {
    Address found = 0;
    for_each_protected_part({address, address + 1}, [&](Range part) { found = part.begin; });
    return found;
}

void Replicas::for_each_chunk_in_use(Callback<Address, Chunk&> each) {
    for (const ReplicatedRule* replicated : shared_.replicated_rules)
        protection_.chunks().for_each({replicated->lane.begin, replicated->top}, each);
    for (const Range range : adoption_.in_use()) protection_.chunks().for_each(range, each);
}

void Replicas::prepare(Range fresh, Address address, bool is_dense) {
    protector_at(address)->prepare(fresh, is_dense);
}

void Replicas::yield_to(format::UnseenWriter writer, std::string_view module) {
    OnceText::Text text;
    text << "the program " << describe(writer);
    if (!module.empty()) text << " (" << module << ')';
    shared_.unseen_writer.set((text << explain(writer) << ", so the data is interleaved").view());
    protection_.end(os::thread_id() == sealing_thread_id_, concerns_read_only_data(writer));
}

void Replicas::on_sealed_written(Address address) {
    ++protector_at(address)->figures().sealed_writes;
}

steer::Memory Replicas::memory_at(Address address) {
    if (instance_ != nullptr) address = instance_->protected_address(address);
    const Chunk* chunk = instance_ == nullptr ? nullptr : instance_->protection_.find(address);
    if (chunk == nullptr || chunk->used == 0 || !chunk->part_of(address).contains(address))
        return steer::Memory::kOther;
    // No load is steered to the ends of a static table.
    if (chunk->has_copies && (chunk->shift == 0 || chunk->is_whole())) return steer::Memory::kCopied;
    const bool is_awaiting = chunk->state != Chunk::State::kOpen && !chunk->has_copies && !chunk->is_writable &&
                             !chunk->history.has_been_written() && !instance_->shared_.spare.is_short();
    return is_awaiting ? steer::Memory::kAwaitingCopies : steer::Memory::kUnsealed;
}

void Replicas::on_read(const steer::Read& read) {
    const Address address = instance_->protected_address(read.address);
    if (const RuleProtector* protector = instance_->protector_at(address))
        protector->count(read, address, *instance_->protection_.find(address));
}

void Replicas::allow_helpers() {
    helpers_from_ = 1;
    if (has_threads_) before_new_thread();
    note_use(0);
}

void Replicas::before_new_thread() {
    has_threads_ = true;
    if (helpers_from_ != kUnlimited && !std::ranges::all_of(shared_.replicated_rules, &ReplicatedRule::is_on_request))
        start_supervisor();
}

void Replicas::begin_work() {
    has_work_.open();
    start_supervisor();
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

/// This thread rewrites loads, so that steering never waits for a batch to be copied.
///
/// The sealing thread has none of the program's descriptors. This thread speaks for it, and outlives it: should the
/// program's threads all end, the last helper runs the exit handlers, which flush the program's files.
void Replicas::supervise() {
    host_.begin_helper();
    while (!has_work_.await(kSupervisionInterval)) {
        if (helper_threads::must_end()) return;
    }
    const auto seal = [](void* argument) -> void* {
        auto& replicas = *static_cast<Replicas*>(argument);
        replicas.sealing_thread_id_ = os::thread_id();
        replicas.host_.begin_helper();
        if (auto* sealing_thread = metadata::create<SealingThread>(replicas.shared_)) sealing_thread->run();
        return nullptr;
    };
    const bool has_sealing_thread = helper_threads::start(seal, this);
    for (ReplicatedRule* replicated : shared_.replicated_rules) {
        if (!has_sealing_thread)
            replicated->note(Obstacle::kNoCopies, "no helper thread can be started, so the data is not replicated");
    }
    do {
        for (const Nanoseconds until = os::now() + kSupervisionInterval; os::now() < until;)
            os::sleep(steer::work() ? kSteeringInterval : 4 * kSteeringInterval);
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
        if (!unseen_writer.empty() &&
            (replicated->has_writable_data || (replicated->has_read_only_data && protection_.has_ended_for_all())))
            replicated->note(Obstacle::kUnseenWriter, unseen_writer);
        for (std::size_t kind = 0; kind < kObstacles && !replicated->is_on_request(); ++kind) {
            const std::string_view text = replicated->obstacles[kind].view();
            if (!text.empty() && !replicated->reported[kind].exchange(true))
                host_.report(replicated->index, static_cast<Obstacle>(kind), text);
        }
    }
}

void Replicas::while_unloading(Callback<> work) {
    const std::size_t count = adoption_.stand_in_count();
    adoption_.for_each_unloadable(count, [&](Range stand_in) { protection_.hold(stand_in); });
    work();
    adoption_.for_each_unloadable(count, [&](Range stand_in) { protection_.release(stand_in); });
}

void Replicas::end_copies_of_files() {
    files_.after_fork_in_child();
    protection_.chunks().for_each(adoption_.in_use()[0], [&](Address address, Chunk& chunk) {
        if (chunk.file != nullptr) protection_.open(address, chunk);  // there is no other thread to lock out
    });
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
