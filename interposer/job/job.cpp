#include "interposer/job/job.h"

#include <unistd.h>

#include <algorithm>

#include "interposer/os/process.h"
#include "interposer/support/metadata.h"
#include "policy/base/fields.h"
#include "policy/base/hash.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

namespace memplace::job {

Job::Job(const plan::Plan& plan)
    : plan_(plan),
      pid_(os::process_id()),
      rank_(plan::Environment(environ).rank()),
      is_launcher_(plan::is_launcher(os::program_name())) {
    const plan::Environment environment(environ);
    std::string_view ids = environment.get(plan::kLedgerVariable);
    const std::string_view id_of_all = next_field(ids, ':');
    // The built-in policy alone has nothing to say at the end.
    const bool inheritable = !plan.policy_path.empty() || !plan.summary_path.empty() ||
                             !plan.profile_directory.empty() || plan.dry_run || plan.verbose;

    all_ = Ledger::attach(plan, id_of_all);
    const bool is_first = !all_;
    if (is_first) {
        has_lost_ledger_ = !id_of_all.empty();
        is_cut_off_ = has_lost_ledger_ && os::Segment::is_foreign(static_cast<int>(number_in(id_of_all)));
        all_ = Ledger::create(plan, inheritable);
        if (!all_) return;
        auto& name = all_.header().job;
        for (const char letter : environment.job()) name << (letter == '/' ? '_' : letter);
        if (name.view().empty()) name << (rank_ ? os::parent_id() : pid_);  // the ranks of a host share a parent
    }
    const bool changed =
        choose_summarised(is_first || ids == id_of_all ? all_ : Ledger::attach(plan, ids), inheritable);
    if (!is_usable()) return;
    if (inheritable && (is_first || changed)) {
        export_variable(plan::kLedgerVariable, (Text<32>() << all_.id() << ':' << summarised_.id()).view());
    }
    if (!is_launcher_) for_each_ledger([](const Ledger& ledger) { ++ledger.header().processes; });
}

bool Job::choose_summarised(const Ledger& inherited, bool inheritable) {
    OutputPath path = expand(plan_.summary_path.view());
    const std::uint64_t key = Hash().add(path.text.view()).value();
    summarised_ = inherited;
    if (inherited && inherited.header().summary_key == key) return false;

    if (!inherited || inherited.header().summary_key != 0) summarised_ = Ledger::create(plan_, inheritable);
    if (!summarised_) return false;
    if (!is_first_rank() && !path.tells_ranks_apart && !path.text.view().starts_with("/dev/"))
        path.add_rank(rank_or_zero());
    summarised_.header().rank = rank_;
    summarised_.header().summary_key = key;
    summarised_.header().summary_path = path.text;
    return true;
}

bool Job::after_fork_in_child() {
    pid_ = os::process_id();
    if (plan_.summary_path.empty()) return false;
    const Ledger inherited = summarised_;
    const bool changed = choose_summarised(inherited, false);
    if (!summarised_) summarised_ = inherited;
    if (changed) ++summarised_.header().processes;
    return changed;
}

OutputPath Job::expand(std::string_view pattern) const {
    return {pattern, {os::host_name().view(), name(), rank_or_zero(), pid_}};
}

void Job::stop_if_starting() const {
    if (owns(all_) && !has_lost_ledger_) os::exit_now(plan::kExitOwnFailure);
}

bool Job::is_this_process() const {
    return os::process_id() == pid_;
}

bool Job::speaks_for(const plan::Rule& rule) const {
    return !rank_ || *rank_ == (rule.ranks.empty() ? 0 : rule.ranks[0].first);
}

void export_variable(std::string_view name, std::string_view value) {
    std::size_t count = 0;
    while (environ != nullptr && environ[count] != nullptr) ++count;
    const std::span<char> entry = metadata::create_array<char>(name.size() + value.size() + 2);
    const std::span<char*> entries = metadata::create_array<char*>(count + 2);
    if (entry.empty() || entries.empty()) return;
    const auto equals = std::ranges::copy(name, entry.begin()).out;
    *equals = '=';
    std::ranges::copy(value, equals + 1);
    const auto is_another = [&](const char* old) { return !plan::Environment::sets(old, name); };
    *std::copy_if(environ, environ + count, entries.begin(), is_another) = entry.data();
    environ = entries.data();
}

}  // namespace memplace::job
