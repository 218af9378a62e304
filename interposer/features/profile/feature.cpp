#include "interposer/features/profile/feature.h"

#include "interposer/os/message.h"
#include "interposer/runtime/runtime.h"

namespace memplace::runtime {

bool wants_profile(const plan::Plan& plan, const Job& job) {
    return !plan.profile_directory.empty() && match::holds_rank(plan.profiled_ranks, job.rank_or_zero());
}

record::Profile* new_profile(const plan::Plan& plan, const Job& job) {
    if (!wants_profile(plan, job)) return nullptr;
    const std::string_view directory = os::keep(job.expand(plan.profile_directory.view()).text.view());
    return os::create<record::Profile>(record::Profile::Description{directory, job.name(), job.rank(), plan.exact,
                                                                    plan.pace.iteration.view(), plan.memory_limit});
}

void start_access_sampling(Runtime& runtime) {
    if (!runtime.plan.samples_access || !runtime.records || !runtime.watcher->profile()->is_open()) return;
    auto* recorder = os::create<sample::AccessRecorder>(*runtime.watcher);
    const char* failure = recorder == nullptr ? "there is no memory for it" : recorder->start();
    if (failure == nullptr) {
        runtime.accesses = recorder;
    } else if (runtime.job.is_first_rank() && runtime.job.owns(runtime.job.all())) {
        os::say("accesses are not sampled: ", failure);
    }
}

}  // namespace memplace::runtime
