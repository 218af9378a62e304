#include "interposer/features/budget/feature.h"

#include <pthread.h>
#include <unistd.h>

#include <utility>

#include "interposer/job/strict.h"
#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/file_memory.h"
#include "interposer/os/message.h"
#include "interposer/support/metadata.h"

namespace memplace::features {
namespace {

/// A migrating rule without a budget of its own takes at most this part of the process's.
constexpr unsigned kDefaultPartOfBudget = 4;

// A child must have its own copy of the files even where it gives the rest of the runtime up.
constinit budget::Budget* budget_with_files = nullptr;
constinit thread_local os::ForkLatch fork_latch;

void guard_files_across_fork(budget::Budget& budget) {
    budget_with_files = &budget;
    pthread_atfork([] { fork_latch.before_fork(); }, [] { fork_latch.wait_in_parent(); },
                   [] {
                       const Busy busy;
                       budget_with_files->copy_files_for_child();
                       fork_latch.open_in_child();
                   });
}

/// Adds the change since `published` to `sum`.
bool publish_change(std::atomic<Bytes>& sum, Bytes& published, Bytes now) {
    sum += now - published;
    return std::exchange(published, now) != now;
}

}  // namespace

Budgets::Budgets(const Context& context)
    : Feature(context),
      on_host_(locate_rank()),
      budget_(plan_.tiers, plan::shares_of(plan_.tiers, on_host_), plan_.rules.size()),
      published_(metadata::create_array<plan::Holdings>(plan_.rules.size())) {
    if (plan_.tiers.directory.empty() || plan_.dry_run || job_.is_launcher()) return;
    const char* failure = os::load_memkind();
    if (failure != nullptr && job_.is_first_rank() && job_.owns(job_.all()))
        os::say("pm_directory needs memkind, which cannot be loaded: ", failure);
}

plan::RankOnHost Budgets::locate_rank() {
    if (plan_.tiers.nodes.empty()) return {};
    const plan::Environment environment(environ);
    // An OpenMP runtime may have bound this thread already, which says nothing of where the others will run.
    const bool binds_threads = std::ranges::any_of(std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY"},
                                                   [&](const char* name) { return !environment.get(name).empty(); });
    return {plan::ranks_on_host(environment).value_or(1),
            !binds_threads && os::add_cpus_of(0, cpus_) ? &cpus_ : nullptr};
}

void Budgets::start() {
    if ((!plan_.policy_path.empty() || !plan_.following.homes.empty()) && !plan_.dry_run) begin();
    for (arena::Arena* arena : context_.arenas) {
        if (arena != nullptr) enrol(*arena);
    }
}

void Budgets::begin() {
    budget_.status().open(plan_, job_.rank() ? std::int64_t{*job_.rank()} : -1, budget_.shares());
    if (!plan_.tiers.nodes.empty()) pace::listen(*this);
    if (!plan_.tiers.directory.empty()) guard_files_across_fork(budget_);

    const auto complain = [&](const auto&... parts) { job::complain(job_.is_first_rank(), parts...); };
    if (plan_.tiers.limits != plan::kNoLimits && job_.rank() && !plan::ranks_on_host(plan::Environment(environ)))
        complain(
            "the launcher does not say how many ranks share this host, so each has the whole budget; set "
            "PMI_LOCAL_SIZE");
    if (plan_.tiers.rest.binding == plan::Binding::kNone) return;
    if (const os::Error error = os::set_default_level(plan_.tiers.rest, plan_.tiers)) {
        job_.summarised().header().rest_is_refused = true;
        complain("the kernel refuses set_mempolicy (", Cause{error}, "), so options.rest has no effect");
    }
}

void Budgets::enrol(arena::Arena& arena) {
    const plan::Tiering& tiering = arena.backing().placement().tiering;
    if (tiering.has_account()) {
        budget::Account::Caps caps{};
        for (std::size_t level = 0; level < tiering.levels.size(); ++level)
            caps[level] = plan::room_on(plan_.tiers, tiering.levels[level], on_host_);
        caps[0] = std::min(caps[0], tiering.budget);
        budget_.open_account(arena.backing(), caps);
        needs_tending_ |= tiering.pinned || !tiering.uses_directory();
    }
    arena.join(budget_, budget_.account(arena.backing().rule()) != nullptr);
}

Bytes Budgets::reserve_migration_space(const plan::Migration::Claim& claim) {
    const plan::Resource resource = plan_.migration.is_into_dram ? plan::Resource::kDram : plan::Resource::kHbm;
    const Bytes most = claim.is_default ? budget_.share(resource) / kDefaultPartOfBudget : kUnlimited;
    const Bytes granted = budget_.set_aside(resource, std::min(claim.space, most));
    migration_space_ += granted;
    return granted;
}

void Budgets::note_migration_use(Bytes now) {
    budget_.status().show_migration_use(now);
    for (Bytes most = most_migration_use_; now > most && !most_migration_use_.compare_exchange_weak(most, now);) {
    }
}

void Budgets::on_iteration(pace::Source /*source*/) {
    const std::uint64_t number = pace::iteration();
    for (std::size_t rule = 0; rule < context_.arenas.size() && number <= 2; ++rule) {
        budget::Account* account = budget_.account(rule);
        if (account == nullptr || account->tiering.space != plan::Space::kTemporary) continue;
        Bytes most_in_use = 0;
        for (arena::Heap& heap : context_.arenas[rule]->heaps()) {
            if (number == 1) heap.forget_peak();
            most_in_use += heap.peak_in_use();
        }
        number == 1 ? budget_.make_claim_lasting(*account) : budget_.note_first_iteration(*account, most_in_use);
    }
}

void Budgets::tend(unsigned /*round*/) {
    budget_.tend(os::now());
}

void Budgets::after_fork_in_child(bool has_new_ledger) {
    budget_.status().after_fork_in_child();
    if (!has_new_ledger) return;
    std::ranges::fill(published_, plan::Holdings{});
    published_migration_space_ = published_migration_use_ = 0;
}

bool Budgets::publish(const Ledger& ledger) {
    if (job_.is_launcher()) return false;
    job::SpaceTotals& totals = ledger.header().spaces;
    if (const Bytes share = budget_.share(plan::Resource::kDram); share != kUnlimited) totals.dram_share = share;
    bool changed = publish_change(totals.migration_space, published_migration_space_, migration_space_);
    changed |= publish_change(totals.migration_use, published_migration_use_, most_migration_use_);
    for (std::size_t rule = 0; rule < published_.size(); ++rule) {
        const budget::Account* account = budget_.account(rule);
        if (account == nullptr) continue;
        job::HoldingTotals& sums = ledger.entry(rule).holdings;
        plan::Holdings& before = published_[rule];
        changed |= publish_change(sums.space, before.space, account->at_peak.space);
        changed |= publish_change(sums.spilled, before.spilled, account->at_peak.spilled);
        changed |= publish_change(sums.in_directory, before.in_directory, account->at_peak.in_directory);
        changed |= publish_change(sums.moved_out, before.moved_out, account->moved_out);
        changed |= publish_change(sums.moved_in, before.moved_in, account->moved_in);
        changed |= publish_change(sums.first_iteration, before.first_iteration, account->first_iteration);
    }
    return changed;
}

}  // namespace memplace::features
