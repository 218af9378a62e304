#include "interposer/runtime/threads.h"

#include <new>
#include <utility>

#include "interposer/observe/sample/sampling.h"
#include "interposer/observe/signals/masks.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/os/process.h"
#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/next.h"
#include "interposer/runtime/runtime.h"
#include "interposer/support/metadata.h"

namespace memplace::runtime {
namespace {

constinit os::NextDefinition<int(thrd_t*, thrd_start_t, void*)> next_thrd_create{"thrd_create"};

template <typename Result>
struct ThreadStart {
    Result (*body)(void*);
    void* argument;
    signals::LastMask mask = signals::last_mask();
};

template <typename Result>
Result begin_thread(void* record) {
    const auto start = *static_cast<ThreadStart<Result>*>(record);
    next.free(record);
    signals::begin_thread(start.mask);
    sample::begin_thread();
    if (const Runtime* runtime = fast_path.runtime) {
        for (Feature* feature : runtime->features) feature->in_new_thread();
    }
    return start.body(start.argument);  // a tail call, which leaves no frame of ours
}

/// `create` takes a body and its argument, and returns 0 if it has started the thread.
template <typename Result>
int create_with(const auto& create, const ThreadStart<Result>& wanted, Address caller) {
    start_early(caller);  // a library's constructor may start threads before ours has run
    tell_features(&Feature::before_new_thread);
    void* record = signals::any_claimed() ? next.malloc(sizeof wanted) : nullptr;
    if (record == nullptr) return create(wanted.body, wanted.argument);
    const int error = create(begin_thread<Result>, new (record) ThreadStart<Result>(wanted));
    if (error != 0) next.free(record);
    return error;
}

}  // namespace

Threads::Threads(std::size_t rules) : rules_(rules), process_(os::process_id()) {}

ThreadState* Threads::adopt() {
    const Lock lock(mutex_);
    if (spares_ == nullptr && owned_ >= owned_at_next_collection_) collect_spares();
    ThreadState* state = spares_;
    if (state != nullptr) {
        spares_ = state->next_spare;
        state->finder.walker.forget_stack();
        state->forget_cpu(rules_);
        state->close_shortcuts(rules_);
    } else {
        // In one piece, so that the counters of two threads never share a cache line.
        const Bytes size = round_up(sizeof(ThreadState) + rules_ * sizeof(RuleUse), alignof(ThreadState));
        state = static_cast<ThreadState*>(metadata::allocate(size, alignof(ThreadState)));
        if (state == nullptr) return nullptr;
        state->uses = reinterpret_cast<RuleUse*>(state + 1);
        all_.add(*state);
    }
    // A child of vfork leaves the state behind, to a thread whose id it does not know. The process's outlasts that.
    state->owner = os::process_id() == process_ ? os::thread_id() : process_;
    ++owned_;
    return state;
}

/// It runs each time that the states in use have doubled, which keeps both its cost and their number proportionate.
void Threads::collect_spares() {
    if (os::process_id() != process_) return;  // a child of vfork or clone, to which every owner would seem gone
    for (ThreadState& state : all_) {
        if (state.owner == 0 || os::thread_exists(state.owner)) continue;
        state.owner = 0;
        state.next_spare = std::exchange(spares_, &state);
        --owned_;
    }
    owned_at_next_collection_ = 2 * owned_;
}

void Threads::for_each_unused_cache(Callback<arena::ThreadCache&> each) {
    const auto visit = [&](const ThreadState& state) {
        for (const RuleUse& use : std::span(state.uses, rules_)) {
            if (use.cache != nullptr) each(*use.cache);
        }
    };
    if (this_thread.state != nullptr) visit(*this_thread.state);
    ThreadState* ended = nullptr;
    {
        const Lock lock(mutex_);
        collect_spares();
        ended = std::exchange(spares_, nullptr);
    }
    while (ended != nullptr) {
        ThreadState& state = *std::exchange(ended, ended->next_spare);
        visit(state);
        const Lock lock(mutex_);
        state.next_spare = std::exchange(spares_, &state);
    }
}

Counts Threads::counts_of(std::size_t rule) const {
    Counts counts;
    for (const ThreadState& state : all_) {
        counts.blocks += state.uses[rule].blocks.load(std::memory_order_relaxed);
        counts.bytes += state.uses[rule].bytes.load(std::memory_order_relaxed);
    }
    return counts;
}

void Threads::after_fork_in_child() {
    process_ = os::process_id();
    all_.clear();
    spares_ = nullptr;
    owned_ = owned_at_next_collection_ = 0;
    ThreadState* own = this_thread.state;
    if (own == nullptr) return;
    own->owner = os::thread_id();
    own->close_shortcuts(rules_);
    for (RuleUse& use : std::span(own->uses, rules_)) use.blocks = use.bytes = 0;
    all_.add(*own);
    ++owned_;
}

BlockCounts::BlockCounts(const features::Context& context, const Threads& threads)
    : Feature(context), threads_(threads), published_(metadata::create_array<Counts>(context.plan.rules.size())) {}

void BlockCounts::after_fork_in_child(bool /*has_new_ledger*/) {
    std::ranges::fill(published_, Counts{});
}

bool BlockCounts::publish(const job::Ledger& ledger) {
    bool has_news = false;
    for (std::size_t rule = 0; rule < published_.size(); ++rule) {
        const Counts counts = threads_.counts_of(rule);
        const Counts before = std::exchange(published_[rule], counts);
        if (counts == before) continue;
        ledger.entry(rule).blocks += counts.blocks - before.blocks;
        ledger.entry(rule).bytes += counts.bytes - before.bytes;
        context_.job.all().entry(rule).blocks_in_job += counts.blocks - before.blocks;
        context_.job.all().entry(rule).bytes_in_job += counts.bytes - before.bytes;
        has_news = true;
    }
    return has_news;
}

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
                  Address caller) {
    const auto create = [&](auto... start) { return os::next_pthread_create(thread, attributes, start...); };
    return create_with<void*>(create, {body, argument}, caller);
}

int create_thread(thrd_t* thread, thrd_start_t body, void* argument, Address caller) {
    return create_with<int>([&](auto... start) { return next_thrd_create(thread, start...); }, {body, argument},
                            caller);
}

}  // namespace memplace::runtime
