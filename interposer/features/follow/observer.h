// Takes samples of the followed objects on the program's threads, and queues them for the helper. Most come from
// looking ahead in the code on a tick, which is cheap. Where that cannot work out an address, as in a random lookup, a
// burst of steps stands in for the ticks since the last one.
#pragma once

#include <atomic>

#include "interposer/features/follow/attention.h"
#include "interposer/features/follow/sample.h"
#include "interposer/object/index.h"
#include "interposer/observe/sample/look_ahead.h"
#include "interposer/observe/sample/sampling.h"
#include "interposer/support/signal_queue.h"
#include "policy/plan/plan.h"

namespace memplace::follow {

class Observer final : public sample::Listener {
public:
    Observer(const plan::Plan& plan, const object::Index& objects) : plan_(plan), objects_(objects) {}
    bool is_usable() const { return queue_.is_usable() && !looks_.empty(); }

    /// Nothing is sampled before the first call, nor after `stop`.
    void attend(Attention attention);
    void stop() { tick_ = 0; }
    /// For one thread at a time.
    bool take(Sample& sample) { return queue_.pop(sample); }

    /// Each hoard of that rule then counts as one object, and so does the C library's main heap. Call it before the
    /// helper starts.
    void include_small_blocks(std::size_t rule) { small_blocks_rule_ = rule; }
    /// The object at that address, if its rule has it followed.
    std::optional<object::Object> followed_at(Address address) const;

    Nanoseconds tick_interval() const override;
    double share() const override;
    void on_tick(ucontext_t& context) override;
    void on_burst(const sample::Burst& burst) override;

private:
    /// Of one thread, or of an ended one that had its number. They are no thread-locals, for which a preload has
    /// little room.
    struct alignas(64) Looks {
        std::uint64_t last_moment;
        Nanoseconds last_look;  ///< by its CPU clock
        Nanoseconds unseen;     ///< its time that looks have not accounted for
        bool wants_burst;
        std::array<Address, sample::Sighting::kMostAddresses> last_pages;
    };

    std::optional<object::Object> main_heap_at(Address address) const;
    Looks& own_looks() const;
    void report(const sample::Sighting& sighting, Nanoseconds weight, bool is_irregular);

    const plan::Plan& plan_;
    const object::Index& objects_;
    std::optional<std::size_t> small_blocks_rule_;
    std::atomic<Nanoseconds> tick_{0};
    std::atomic<double> stepping_share_{0};
    std::span<Looks> looks_ = metadata::create_array<Looks>(8192);
    SignalQueue<Sample> queue_{16384};
};

}  // namespace memplace::follow
