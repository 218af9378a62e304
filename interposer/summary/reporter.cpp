#include "interposer/summary/reporter.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "interposer/job/strict.h"
#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/os/message.h"
#include "interposer/os/output.h"
#include "interposer/os/process.h"
#include "interposer/summary/summary.h"
#include "interposer/summary/troubles.h"
#include "interposer/support/metadata.h"

namespace memplace::summary {
namespace {

bool lies_astray(const arena::Backing& backing, const BytesByNode& resident) {
    const plan::Placement& placement = backing.placement();
    Bytes total = 0;
    Bytes astray = 0;
    for (Node node = 0; node < kMaxNodes; ++node) {
        total += resident[node];
        if (!placement.nodes.contains(node)) astray += resident[node];
    }
    if (const arena::Quota* quota = backing.quota())
        astray = quota->unaccounted(backing.rule(), total - astray, astray);
    return placement.may_overflow && astray > total / 100;
}

/// Those that are local to all of this process's CPUs. Nothing if its threads may run near different ones.
std::optional<NodeSet> nodes_local_to_process(const plan::Plan& plan) {
    cpu_set_t own{};
    os::for_each_thread(os::process_id(), [&](pid_t thread) { os::add_cpus_of(thread, own); });
    NodeSet local;
    for (const plan::SummaryNode& node : plan.summary_nodes) {
        const auto near = std::ranges::count_if(node.cpus, [&](unsigned cpu) { return CPU_ISSET(cpu, &own); });
        if (near == 0) continue;
        if (near != CPU_COUNT(&own)) return std::nullopt;
        local.insert(node.id);
    }
    return local.empty() ? std::nullopt : std::optional(local);
}

}  // namespace

Reporter::Reporter(const plan::Plan& plan, const job::Job& job, std::span<arena::Arena* const> arenas,
                   Sections sections)
    : plan_(plan),
      job_(job),
      arenas_(arenas),
      sections_(sections),
      counts_pages_(
          keeps_account() ||
          std::ranges::any_of(plan.rules, [](const plan::Rule& rule) { return rule.placement.may_overflow; })),
      page_counter_(counts_pages_ ? arenas : arenas.first(0), keeps_account() && !plan.tiers.rest_requested.empty()),
      overflowed_(metadata::create_array<bool>(plan.rules.size())),
      localities_(metadata::create_array<Locality>(plan.summary_nodes.size() > 1 ? plan.rules.size() : 0)) {}

bool Reporter::begin() {
    if (plan_.verbose && job_.owns(job_.summarised())) os::keep_standard_error();
    if (has_summary() && job_.has_lost_ledger()) stack_.run([&] { resume_summary(plan_, job_.summarised()); });
    if (!has_summary() || job_.is_launcher() || !job_.owns(job_.summarised())) return true;
    std::string_view directory = job_.summarised().header().summary_path.view();
    if (os::refuses_link(directory)) return false;
    directory.remove_suffix(match::base_name(directory).size());
    os::make_directories(directory);
    // A file system may write a file out at once if it replaces another, which would delay the start.
    if (const char* path = job_.summarised().header().summary_path.c_str(); !os::is_special(path)) os::remove(path);
    stack_.run([&] { save(false); });
    return !save_has_failed_;
}

void Reporter::note_match(std::size_t rule) const {
    job_.summarised().entry(rule).matched = true;
    job_.all().entry(rule).matched_in_job = true;
}

void Reporter::note_unplaced(std::size_t rule) const {
    ++job_.summarised().entry(rule).unplaced_blocks;
    note_trouble(rule, arena::Trouble::kNoAddressSpace, 0);
}

void Reporter::note_trouble(std::size_t rule, arena::Trouble trouble, os::Error error) const {
    const auto kind = static_cast<std::size_t>(trouble);
    if (job_.summarised().entry(rule).troubles[kind] != 0 && !plan_.strict) return;
    const bool concerns_one_rule = !kind_of(trouble).hits_all_ranks;
    bool is_news = job_.all().entry(rule).troubles[kind].exchange(error + 1) == 0;
    for (std::size_t other = 0; other < plan_.rules.size() && !concerns_one_rule; ++other) {
        is_news &= other == rule || job_.all().entry(other).troubles[kind] == 0;
    }
    job_.summarised().entry(rule).troubles[kind] = error + 1;

    // The built-in policy asks only for what happens to be possible, but --auto must say when it can do nothing.
    const bool ends_auto = plan_.rules[rule].placement.decides &&
                           (trouble == arena::Trouble::kNotFollowed || trouble == arena::Trouble::kMovesRefused ||
                            trouble == arena::Trouble::kProcessHasPolicy);
    const bool is_wanted =
        (!plan_.policy_path.empty() || ends_auto) && (concerns_one_rule || job_.speaks_for(plan_.rules[rule]));
    job::complain(is_news && is_wanted, "rule \"", plan_.rules[rule].name.view(),
                  "\": ", describe(trouble, error).view());
}

bool Reporter::refresh(Occasion occasion) {
    const TryLock lock(refreshing_);
    if (!lock) return false;
    worth_awaiting_until_ = occasion == Occasion::kBackground ? os::coarse_now() + 200 * kMillisecond : Nanoseconds{0};
    if (finishing_ && occasion != Occasion::kExit) return true;
    const auto work = [&] {
        if (occasion == Occasion::kRelease) page_counter_.note_release();
        if (occasion != Occasion::kBackground || page_counter_.is_affordable()) count_pages();
        for (Section* section : sections_) has_news_ |= section->publish(job_.summarised());
        if (occasion == Occasion::kExit) report_overflows();
        const bool is_last_word =
            occasion == Occasion::kExit && job_.owns(job_.summarised()) && job_.summarised().header().processes > 0;
        if (has_summary() && (has_news_ || is_last_word)) save(is_last_word);
    };
    occasion == Occasion::kBackground ? os::run_with_own_descriptors(work) : stack_.run(work);
    report_overflows();
    return true;
}

/// A refresh in the background may count nothing, or have counted too early, so it is awaited, unless its file system
/// hangs. Another thread that is about to free pages counts for both.
void Reporter::count_before_release() {
    while (!refresh(Occasion::kRelease) && os::coarse_now() < worth_awaiting_until_) os::sleep(kMillisecond);
}

void Reporter::count_pages() {
    const Ledger& ledger = job_.summarised();
    const PageCount count =
        page_counter_.take([&](std::size_t rule, const BytesByNode& before, const BytesByNode& now) {
            auto& resident = rule < plan_.rules.size() ? ledger.entry(rule).resident : ledger.header().rest_resident;
            for (Node node = 0; node < kMaxNodes; ++node) {
                if (now[node] != before[node]) resident[node] += now[node] - before[node];
            }
            if (rule < overflowed_.size()) overflowed_[rule] = lies_astray(arenas_[rule]->backing(), now);
            if (rule < localities_.size()) note_locality(rule, now);
            has_news_ = true;
        });
    if (count == PageCount::kSampled) ledger.header().pages_are_sampled = true;
    for (std::size_t rule = 0; rule < plan_.rules.size() && count == PageCount::kRefused; ++rule)
        ledger.entry(rule).count_is_refused = true;
}

void Reporter::note_locality(std::size_t rule, const BytesByNode& resident) {
    Locality now;
    if (const std::optional<NodeSet> local = nodes_local_to_process(plan_)) {
        for (Node node = 0; node < kMaxNodes; ++node) {
            now.bound += resident[node];
            if (local->contains(node)) now.local += resident[node];
        }
    }
    const Locality before = std::exchange(localities_[rule], now);
    job_.summarised().entry(rule).bound += now.bound - before.bound;
    job_.summarised().entry(rule).local += now.local - before.local;
}

void Reporter::save(bool at_exit) {
    // Another process may save at the same time, and its older text may land last. Then it sees that, and saves again.
    Ledger::Header& header = job_.summarised().header();
    if (at_exit) header.complete = true;
    os::Error error = 0;
    std::uint64_t revision = ++header.revision;
    for (int attempt = 0; attempt < 4; ++attempt) {
        error = write_summary(plan_, job_.summarised(), sections_, at_exit);
        if (error != 0 || at_exit || std::exchange(revision, header.revision) == header.revision) break;
    }
    if (error != 0 && !save_has_failed_)
        os::say("cannot write the summary ", header.summary_path.view(), ": ", Cause{error});
    save_has_failed_ |= error != 0;
    has_news_ = false;
}

void Reporter::report_overflows() const {
    using enum arena::Trouble;
    for (std::size_t rule = 0; rule < overflowed_.size(); ++rule) {
        const auto& troubles = job_.summarised().entry(rule).troubles;
        const bool is_explained =
            std::ranges::any_of(std::array{kBindRefused, kPagesShared, kTooManyMappings},
                                [&](arena::Trouble cause) { return troubles[static_cast<std::size_t>(cause)] != 0; });
        if (!overflowed_[rule] || is_explained) continue;
        // The page cache puts pages anywhere, and they are moved a little later.
        const bool may_be_cached = plan_.rules[rule].sources.overlaps({plan::Source::kStatic, plan::Source::kFile});
        if (!may_be_cached || finishing_) note_trouble(rule, may_be_cached ? kCachedElsewhere : kOverflowed, 0);
    }
}

void Reporter::finish() {
    const bool is_silent = plan_.policy_path.empty() && !has_summary() && !plan_.dry_run && !plan_.verbose;
    if (finishing_.exchange(true) || is_silent) return;
    for (int attempt = 0; attempt < 2000 && !refresh(Occasion::kExit); ++attempt) os::sleep(kMillisecond);
    if (job_.has_last_word() && job_.all().header().processes > 0) report_on_job();
    if (!gives_verdict()) return;
    const TryLock lock(refreshing_);  // for the stack
    job_.summarised().header().complete = true;
    if (lock) stack_.run([&] { show_verdict(plan_, job_.summarised(), sections_); });
}

/// Ranks that are started apart know only of themselves, and a table from each would flood the terminal.
bool Reporter::gives_verdict() const {
    const Ledger& ledger = job_.summarised();
    if (!plan_.verbose || !job_.owns(ledger) || !job_.is_first_rank() || ledger.header().processes == 0) return false;
    bool has_matched = false;
    for (std::size_t rule = 0; rule < plan_.rules.size(); ++rule) has_matched |= ledger.entry(rule).matched;
    return has_matched || job_.has_last_word();
}

void Reporter::report_on_job() const {
    const auto scope = job_.rank() ? Text<32>() << " in rank " << *job_.rank() : Text<32>();
    for (std::size_t index = 0; index < plan_.rules.size(); ++index) {
        const plan::Rule& rule = plan_.rules[index];
        const Ledger::Entry& entry = job_.all().entry(index);
        if (!job_.speaks_for(rule)) continue;
        const bool is_added = index + 1 == plan_.rules.size() && plan::Environment(environ).is_on(plan::kAutoVariable);
        if (!entry.matched_in_job && !plan_.policy_path.empty() && !is_added) {
            os::say("rule \"", rule.name.view(), "\" never matched", scope.view(),
                    rule.sites.empty() ? "" : "; a site id holds only for the build that was profiled");
        } else if (plan_.dry_run) {
            os::say("dry run: rule \"", rule.name.view(), "\" (", rule.effective.view(), ") would take ",
                    entry.blocks_in_job.load(), " blocks, ", entry.bytes_in_job.load(), " bytes", scope.view());
        }
    }
}

void Reporter::after_fork_in_child(bool has_new_ledger) {
    os::release_standard_error();
    // The pages that a child inherits are in its parent's ledger already.
    if (has_new_ledger || refreshing_) {
        page_counter_.clear();
        std::ranges::fill(localities_, Locality{});
    }
    has_news_ = false;
    refreshing_ = false;
}

}  // namespace memplace::summary
