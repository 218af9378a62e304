#include "interposer/features/profile/feature.h"

#include "interposer/os/aside.h"
#include "interposer/os/inspect.h"
#include "interposer/os/message.h"
#include "policy/match/rules.h"

namespace memplace::features {

bool Profiling::is_wanted() const {
    const plan::Plan& plan = context_.plan;
    return !plan.profile_directory.empty() && match::holds_rank(plan.profiled_ranks, context_.job.rank_or_zero());
}

record::Profile* Profiling::new_profile(Bytes inherited) const {
    if (!is_wanted()) return nullptr;
    const plan::Plan& plan = context_.plan;
    const job::Job& job = context_.job;
    const std::string_view directory = metadata::keep(job.expand(plan.profile_directory.view()).text.view());
    return metadata::create<record::Profile>(record::Profile::Description{
        directory, job.name(), job.rank(), plan.exact, plan.pace.iteration.view(), plan.memory_limit, inherited});
}

void Profiling::leave_empty_profile() const {
    if (record::Profile* empty = new_profile()) empty->open();
}

void Profiling::start() {
    const plan::Plan& plan = context_.plan;
    const bool learns = std::ranges::any_of(plan.rules, [&](const plan::Rule& rule) {
        return rule.lifetime != plan::Lifetime::kAny && match::holds_rank(rule.ranks, context_.job.rank_or_zero());
    });
    record::Profile* first = new_profile();
    if (first != nullptr && !first->open()) context_.job.stop_if_starting();
    if (first == nullptr && !learns) return;
    auto* watcher = metadata::create<record::Watcher>(first, plan.exact, plan.short_lifetime);
    if (watcher == nullptr || !watcher->is_usable())
        return os::say("there is no memory to watch blocks, for a profile or for lifetimes");
    watcher_ = watcher;
}

void Profiling::before_new_thread() {
    if (profile() != nullptr) watcher_->inspector()->before_new_thread();
}

void Profiling::after_fork_in_child(bool /*has_new_ledger*/) {
    if (profile() != nullptr) watcher_->switch_to(new_profile(os::residence().anonymous));
}

void Profiling::tend(unsigned round) {
    // Ever less often, down to once a minute, since such a file system may serve a whole cluster.
    const bool is_due = round < 120 ? std::has_single_bit(round + 1) : round % 120 == 0;
    if (is_due) os::run_with_own_descriptors([&] { save_progress(); });
}

void Profiling::finish() {
    if (profile() != nullptr) watcher_->finish();
}

void AccessSampling::start() {
    if (!context_.plan.samples_access || profiling_.profile() == nullptr || !profiling_.profile()->is_open()) return;
    auto* recorder = metadata::create<sample::AccessRecorder>(*profiling_.watcher());
    const char* failure = recorder == nullptr ? "there is no memory for it" : recorder->start();
    if (failure == nullptr) {
        recorder_ = recorder;
    } else if (context_.job.is_first_rank() && context_.job.owns(context_.job.all())) {
        os::say("accesses are not sampled: ", failure);
    }
}

}  // namespace memplace::features
