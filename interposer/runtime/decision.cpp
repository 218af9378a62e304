#include "interposer/runtime/decision.h"

namespace memplace::runtime {

float renew_credit(Runtime& runtime, Bytes size) {
    constexpr std::int64_t kBetweenRounds = kMiB;
    runtime.pools.tend();
    if (!runtime.is_profiled()) {
        this_thread.credit = kBetweenRounds;
        return 0;
    }
    record::Sampler& sampler = this_thread.sampler;
    if (!sampler.started()) {
        this_thread.credit = sampler.start(os::random_seed()) - record::cost_of(size);
        if (this_thread.credit >= 0) return 0;
    }
    while (this_thread.credit < 0) this_thread.credit += sampler.next_distance();
    return static_cast<float>(record::weight_of(size));
}

}  // namespace memplace::runtime
