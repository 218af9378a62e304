#include "interposer/features/replica/feature.h"

#include "interposer/features/replica/objects.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/job/strict.h"
#include "interposer/observe/pace/entries.h"
#include "interposer/observe/pace/pace.h"

namespace memplace::features {
namespace {

using replica::Obstacle;
using replica::Replicas;
using replica::ReplicatedRule;
namespace unseen_writers = replica::unseen_writers;

/// For the callbacks.
constinit Replication* replication_feature = nullptr;

class IterationSignal final : public pace::Listener {
public:
    explicit IterationSignal(ReplicatedRule& replicated) : replicated_(replicated) {}

    void on_iteration(pace::Source /*source*/) override {
        if (pace::iteration() >= replicated_.rule.replication.seal_iteration) replicated_.signal();
    }

private:
    ReplicatedRule& replicated_;
};

void await_signal(ReplicatedRule& replicated) {
    const plan::Replication& replication = replicated.rule.replication;
    if (!replication.seal_function.empty()) {
        pace::on_entry(
            replication.seal_function.view(), [](void* waiting) { static_cast<ReplicatedRule*>(waiting)->signal(); },
            &replicated);
    } else if (auto* listener =
                   replication.seal_iteration == 0 ? nullptr : metadata::create<IterationSignal>(replicated)) {
        pace::listen(*listener);
    }
}

void note_missing_signal(ReplicatedRule& replicated) {
    const plan::Replication& replication = replicated.rule.replication;
    if (replicated.may_seal || (!replicated.has_writable_data && !replicated.has_read_only_data)) return;
    if (replication.seal_iteration != 0) {
        replicated.note(Obstacle::kNoSignal, "iteration ", replication.seal_iteration,
                        " never began, so nothing was sealed",
                        pace::iteration() == 0 ? "; options.iteration names the function that begins one" : "");
    } else {
        replicated.note(Obstacle::kNoSignal, "a call of \"", replication.seal_function.view(),
                        "\" was never seen, so nothing was sealed");
    }
}

}  // namespace

void Replication::report_obstacle(std::size_t rule, Obstacle kind, std::string_view text) const {
    const plan::Rule& planned = context_.plan.rules[rule];
    const bool is_news = !context_.job.all().entry(rule).replicas.said[static_cast<std::size_t>(kind)].exchange(true);
    const bool hits_all_ranks =
        kind == Obstacle::kNoSteering || kind == Obstacle::kNoSignal || kind == Obstacle::kUnseenWriter;
    job::complain(is_news && (!hits_all_ranks || context_.job.speaks_for(planned)), "rule \"", planned.name.view(),
                  "\": ", text);
}

void Replication::report_shortfall(std::size_t rule) const {
    const replica::OnceText::Text text = shortfall_of(context_.job.summarised().entry(rule).replicas);
    if (!text.view().empty() && context_.job.speaks_for(context_.plan.rules[rule]) &&
        !context_.job.all().entry(rule).replicas.has_explained_shortfall.exchange(true))
        os::say("rule \"", context_.plan.rules[rule].name.view(), "\": ", text.view());
}

void Replication::record_unseen_writers() const {
    if (is_profiled()) profiling_.profile()->note_unseen_writers(unseen_writers::noted());
}

void Replication::on_unseen_writer(format::UnseenWriter writer, std::string_view module) {
    const os::KeepErrno keep;
    if (Replicas* replicas = Replicas::instance()) replicas->yield_to(writer, module);
    replication_feature->record_unseen_writers();
}

void Replication::start() {
    replication_feature = this;
    if (is_profiled()) unseen_writers::begin(on_unseen_writer);
    if (context_.plan.readers.copies == 0) return;
    const Replicas::Host host{
        .applies = [](std::size_t rule) { return replication_feature->context_.arenas[rule] != nullptr; },
        .figures_of = [](std::size_t rule) -> replica::Figures& {
            return replication_feature->context_.job.summarised().entry(rule).replicas;
        },
        .report = [](std::size_t rule, Obstacle kind,
                     std::string_view text) { replication_feature->report_obstacle(rule, kind, text); },
        .begin_helper = [] { this_thread.busy = true; }};
    Replicas* replicas = Replicas::start(context_.plan, host);
    if (replicas == nullptr) return;
    if (!is_profiled()) unseen_writers::begin(on_unseen_writer);
    for (std::size_t rule = 0; rule < context_.arenas.size(); ++rule) {
        replica::RuleProtector* protector = replicas->protector_of(rule);
        if (protector == nullptr) continue;
        context_.arenas[rule]->set_protector(*protector);
        context_.arenas[rule]->index_in(*object::Index::of_process());
        await_signal(*protector);
    }
    objects_ = metadata::create<replica::Objects>(*replicas);
    if (objects_ != nullptr) object::listen(*objects_);
}

Address Replication::address_for_mapping(Bytes size, int protection, int flags) const {
    return objects_ == nullptr ? 0 : objects_->address_for_mapping(size, protection, flags);
}

void Replication::while_unloading(Callback<> work) {
    Replicas::instance() == nullptr ? work() : Replicas::instance()->while_unloading(work);
}

void Replication::start_helpers() {
    if (is_profiled()) unseen_writers::look_at_modules();
    if (Replicas* replicas = Replicas::instance()) replicas->allow_helpers();
}

bool Replication::relies_on_helpers() const {
    return Replicas::instance() != nullptr;
}

void Replication::before_new_thread() {
    if (Replicas* replicas = Replicas::instance()) replicas->before_new_thread();
}

void Replication::in_new_thread() {
    steer::begin_thread();
}

void Replication::after_load() {
    // A helper looks at all modules before it protects anything, so a process without one is spared the time.
    const Replicas* replicas = Replicas::instance();
    if (is_profiled() || (replicas != nullptr && replicas->is_at_work())) unseen_writers::look_at_modules();
}

void Replication::before_address_limit(Bytes limit) {
    steer::give_way_to(limit);
}

void Replication::after_fork_in_child(bool /*has_new_ledger*/) {
    is_forked_ = true;
    if (Replicas* replicas = Replicas::instance()) replicas->after_fork_in_child();
}

void Replication::finish() {
    Replicas* replicas = Replicas::instance();
    if (is_profiled()) {
        unseen_writers::look_at_process();
        if (replicas == nullptr) unseen_writers::look_at_addresses();
        record_unseen_writers();  // a forked child has inherited some
    }
    if (replicas == nullptr) return;
    for (std::size_t rule = 0; rule < context_.plan.rules.size() && !is_forked_; ++rule) {
        if (ReplicatedRule* replicated = replicas->protector_of(rule)) note_missing_signal(*replicated);
    }
    replicas->report_obstacles();
    for (const ReplicatedRule* replicated : replicas->replicated_rules()) {
        if (!replicated->is_on_request() && !is_forked_) report_shortfall(replicated->index);
    }
}

bool Replication::publish(const Ledger& ledger) {
    if (replication_feature == nullptr || context_.plan.readers.copies == 0) return false;
    std::uint64_t revision = 0;
    for (std::size_t rule = 0; rule < context_.plan.rules.size(); ++rule)
        revision += ledger.entry(rule).replicas.revision;
    return std::exchange(summarised_revision_, revision) != revision;
}

}  // namespace memplace::features
