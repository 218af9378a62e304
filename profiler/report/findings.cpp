#include "profiler/report/findings.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "policy/base/text.h"
#include "policy/match/glob.h"
#include "profiler/advisor/rule.h"
#include "profiler/advisor/usage.h"
#include "profiler/analysis/sources.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/together.h"
#include "profiler/analysis/wording.h"
#include "profiler/analysis/wrappers.h"
#include "profiler/report/layout.h"
#include "profiler/report/ranks.h"

namespace memplace::report {
namespace {

using analysis::counted;
using analysis::format_amount;
using analysis::Group;
using analysis::Model;
using analysis::Site;
using Level = Finding::Level;
using Found = std::optional<Finding>;

/// Less is not worth a person's attention.
constexpr double kLeastTable = 4 * kMiB;

template <typename Test>
Sites sites_where(const Model& model, const Test& test) {
    Sites sites;
    for (const Site& site : model.sites) {
        if (test(site)) sites.push_back(&site);
    }
    return sites;
}

template <typename Amount>
double total(const Sites& sites, const Amount& amount) {
    double sum = 0;
    for (const Site* site : sites) sum += amount(*site);
    return sum;
}

/// The few functions or lines with most. It stops short of those that would add up to more than `whole`, as peaks
/// do that were at different times.
template <typename Amount, typename Format>
std::vector<Finding::Source> leaders(const Labels& labels, const Sites& sites, double whole, const Amount& amount,
                                     const Format& format) {
    constexpr std::size_t kNamed = 3;
    const std::vector<Group> groups = labels.gather(sites);
    std::vector<std::pair<double, const Group*>> sorted;
    sorted.reserve(groups.size());
    for (const Group& group : groups) sorted.emplace_back(std::min(amount(group), whole), &group);
    std::ranges::stable_sort(sorted, std::greater(), [](const auto& entry) { return entry.first; });
    std::vector<Finding::Source> sources;
    double left = whole * (1 + 1e-6);  // for the rounding of sums
    for (const auto& [part, group] : sorted) {
        left -= part;
        if (sources.size() == kNamed || part <= 0 || part < 0.02 * sorted.front().first || left < 0) break;
        sources.push_back({format(part), labels.model().label(*group->sites.front()), group->label});
    }
    return sources;
}

/// The same, for an amount that adds up over sites.
template <typename Amount, typename Format>
std::vector<Finding::Source> leaders(const Labels& labels, const Sites& sites, const Amount& amount,
                                     const Format& format) {
    const auto sum = [&](const Group& group) { return total(group.sites, amount); };
    return leaders(labels, sites, total(sites, amount), sum, format);
}

double peak_of(const Site& site) {
    return site.totals.peak_bytes;
}

double peak_of_group(const Group& group) {
    return group.totals.peak_bytes;
}

double samples_of(const Site& site) {
    return advisor::samples_in(site.access);
}

Found host_limit(const Model& model) {
    const std::vector<Host> hosts = hosts_of(model);
    if (hosts.empty() || hosts[0].limit == 0 || hosts[0].resident == 0) return {};
    const Host& host = hosts[0];
    const double share = host.resident / host.limit;
    const bool is_tight = share >= 0.8;
    return Finding{
        "host_limit", is_tight ? Level::kWarning : Level::kNote,
        "Host " + host.name + " peaks at " + format_amount(host.resident) + " resident, " + percent(share) +
            " of its limit of " + format_amount(host.limit) + '.',
        std::string(hosts.size() > 1 ? "It is the fullest of " + std::to_string(hosts.size()) + " hosts. " : "") +
            "That counts the profiled processes alone." +
            (is_tight ? " A little more, and the kernel swaps or kills the job." : "")};
}

Found outside_heap(const Model& model) {
    double resident = 0;
    double outside = 0;
    double unreached = 0;
    for (const Host& host : hosts_of(model)) {
        resident += host.resident;
        outside += host.outside_heap;
        unreached += host.outside_heap - host.beyond_heap;
    }
    if (resident == 0) return {};
    const bool is_much =
        unreached >= 0.5 * resident && unreached >= 64 * kMiB * static_cast<double>(model.processes.size());
    return Finding{"outside_heap", is_much ? Level::kAdvice : Level::kNote,
                   "About " + format_amount(outside) + ", or " + percent(outside / resident) +
                       " of resident memory, lies outside the heap.",
                   std::string("A rule reaches static data and mappings with source, variable or mapped_file.") +
                       (is_much ? " A policy's options.rest places all else together." : "")};
}

Found resident_memory(const Model& model) {
    const std::optional<analysis::Resident> resident = analysis::resident_of(model);
    if (!resident || resident->total() < kLeastTable) return {};
    Finding finding{"resident", Level::kNote,
                    percent(resident->named() / resident->total()) + " of the " +
                        (model.processes.size() > 1 ? "fullest process's " : "") + format_amount(resident->total()) +
                        " of resident memory lies in objects that this report names."};
    for (const analysis::ResidentPart& part : resident->parts) {
        if (part.bytes >= resident->total() / 1000)
            finding.sources.push_back({format_amount(part.bytes), "", part.description});
    }
    return finding;
}

Found equal_tables(const Labels& labels) {
    const Model& model = labels.model();
    const Sites sites = sites_where(model, advisor::is_table_of_every_rank);
    const auto equal = [](const Site& site) { return site.equal_bytes; };
    const double bytes = std::min(total(sites, equal), balance_of(model).least);
    if (bytes < kLeastTable) return {};
    const auto equal_in = [&](const Group& group) { return total(group.sites, equal); };
    const auto ranks = static_cast<double>(advisor::ranks_on_a_host(model));
    Sites read = sites;
    std::erase_if(read, [](const Site* site) { return !site->access.read_only; });
    const bool are_tables = total(read, equal) >= bytes / 2;
    std::string text;
    if (ranks > 1) {
        text = "With place = \"replicate\", the " + counted(ranks, "rank") + " of a host save up to " +
               format_amount(bytes * (ranks - 1)) +
               (are_tables         ? "."
                : model.has_access ? ", if nothing writes to it: too few samples tell."
                                   : ", if nothing writes to it: profile with --access to see.");
    }
    return Finding{"equal_across_ranks",
                   Level::kAdvice,
                   "Every rank holds the same " + format_amount(bytes) + (are_tables ? " of tables." : "."),
                   text,
                   leaders(labels, sites, bytes, equal_in, format_amount),
                   sites};
}

Found unbound_threads(const Model& model) {
    double threads = 0;
    double unbound = 0;
    for (const read::Process& process : model.processes) {
        if (process.threads < 2 && (model.ranks.size() < 2 || process.rank == format::kNoRank)) continue;
        threads += process.threads;
        unbound += process.unbound_threads;
    }
    if (unbound == 0) return {};
    return Finding{
        "unbound_threads", Level::kWarning,
        analysis::format_count(unbound) + " of " + counted(threads, "thread") + (unbound == 1 ? " is" : " are") +
            " not bound.",
        "On a machine with several nodes, a thread that moves leaves its pages behind. Set OMP_PROC_BIND=true "
        "and OMP_PLACES=cores, or have the launcher bind each rank."};
}

Found false_sharing(const Labels& labels) {
    const Model& model = labels.model();
    const auto falsely_shared = [](const Site& site) { return site.access.falsely_shared; };
    const Sites sites = sites_where(
        model, [&](const Site& site) { return falsely_shared(site) >= std::max(8.0, 0.05 * site.access.writes); });
    if (sites.empty()) return {};
    const auto writes = [](double count) { return counted(count, "sample"); };
    return Finding{"false_sharing",
                   Level::kWarning,
                   "False sharing: threads write their own bytes of one cache line.",
                   "No placement mends that: give each thread's data 64 bytes of its own.",
                   leaders(labels, sites, falsely_shared, writes),
                   sites};
}

Found imbalance(const Labels& labels) {
    const Model& model = labels.model();
    const Balance all = balance_of(model);
    if (all.imbalance() < 1.1 || all.most - all.mean < kMiB) return {};
    const auto fullest = std::ranges::find(model.ranks, all.fullest_rank) - model.ranks.begin();
    const auto excess = [&](const Group& group) {
        return peaks_by_rank(model, group).begin()[fullest] - balance_of(model, group).mean;
    };
    const Sites sites = sites_where(model, [&](const Site& site) {
        return excess({.sites = {&site}, .totals = site.totals}) >= 0.01 * (all.most - all.mean);
    });
    std::string text = "Its heap peaks at " + format_amount(all.most) + ", against a mean of " +
                       format_amount(all.mean) + " and a least of " + format_amount(all.least) + '.';
    if (!sites.empty()) text += " These exceed their mean by most:";
    return Finding{"imbalance",
                   Level::kWarning,
                   "Rank " + std::to_string(all.fullest_rank) + " holds " + fixed(all.imbalance(), 2) +
                       " times the memory of the mean rank.",
                   text,
                   leaders(labels, sites, all.most, excess, format_amount),
                   sites};
}

Found remote_access(const Labels& labels) {
    const Model& model = labels.model();
    const auto remote = [](const Site& site) { return site.access.remote_share.value_or(0) * samples_of(site); };
    const Sites sites = sites_where(model, [&](const Site& site) { return remote(site) > 0; });
    const double all = total(sites_where(model, samples_of), samples_of);
    if (all < 100 || total(sites, remote) < 0.15 * all) return {};
    const auto share = [&](double samples) { return percent(samples / all); };
    return Finding{"remote_access",
                   Level::kWarning,
                   share(total(sites, remote)) + " of the accesses to the heap go to another node.",
                   "\"memplace advise\" says where to place them.",
                   leaders(labels, sites, remote, share),
                   sites};
}

Found shared_tables(const Labels& labels) {
    const Model& model = labels.model();
    const Sites sites = sites_where(model, [](const Site& site) {
        return site.access.read_only && advisor::is_shared(site.access) && !site.mortality.is_short();
    });
    const double bytes = together(model, sites).peak_bytes;
    if (bytes < kLeastTable || !advisor::is_well_sampled(advisor::access_of(sites))) return {};
    return Finding{"shared_read_only",
                   Level::kAdvice,
                   "Threads share " + format_amount(bytes) + " that they only read.",
                   "On several nodes, place = \"replicate\" gives each a copy.",
                   leaders(labels, sites, bytes, peak_of_group, format_amount),
                   sites};
}

Found temporaries(const Labels& labels) {
    const Model& model = labels.model();
    const Sites sites = sites_where(model, [](const Site& site) {
        return site.mortality.is_short() && site.totals.bytes >= 2 * site.totals.peak_bytes;
    });
    const auto allocated = [](const Site& site) { return site.totals.bytes * site.mortality.short_share(); };
    const double bytes = total(sites, allocated);
    if (bytes < std::max(0.25 * model.totals.bytes, 16.0 * kMiB)) return {};
    const bool are_large =
        total(sites, [](const Site& site) {
            return site.totals.bytes >= advisor::kLargeBlock * site.totals.allocations ? site.totals.bytes : 0;
        }) >= bytes / 2;
    return Finding{"temporaries",
                   are_large ? Level::kAdvice : Level::kNote,
                   "Temporaries are " + percent(bytes / model.totals.bytes) + " of all bytes allocated.",
                   are_large ? "They recur. \"memplace run\" pools them, which spares their page faults." : "",
                   leaders(labels, sites, allocated, format_amount),
                   sites};
}

Found hottest(const Labels& labels) {
    const Model& model = labels.model();
    const Sites sites = sites_where(model, samples_of);
    const double all = total(sites, samples_of);
    if (all < 100) return {};
    Sites hot = sites;
    std::ranges::stable_sort(hot, std::greater(),
                             [](const Site* site) { return samples_of(*site) / std::max(peak_of(*site), 1.0); });
    double taken = 0;
    std::erase_if(hot, [&](const Site* site) { return std::exchange(taken, taken + samples_of(*site)) >= 0.8 * all; });
    const auto share = [&](double samples) { return percent(samples / all); };
    return Finding{
        "hot_objects",
        Level::kNote,
        format_amount(together(model, hot).peak_bytes) + " get " + share(total(hot, samples_of)) + " of the accesses.",
        "",
        leaders(labels, hot, samples_of, share),
        hot};
}

Found largest(const Labels& labels) {
    const Model& model = labels.model();
    const Sites sites = sites_where(model, [](const Site& site) { return !site.mortality.is_short(); });
    const double bytes = model.sizes.bins.empty() ? together(model, sites).peak_bytes : model.sizes.long_lived.peak;
    if (sites.empty() || bytes == 0) return {};
    return Finding{"long_lived",
                   Level::kNote,
                   "Long-lived objects hold up to " + format_amount(bytes) + '.',
                   "",
                   leaders(labels, sites, bytes, peak_of_group, format_amount),
                   sites};
}

Found stripped_code(const Model& model) {
    std::map<std::string_view, Sites> by_module;
    for (const Site& site : model.sites) by_module[analysis::stripped_module(model, site)].push_back(&site);
    by_module.erase("");
    Sites sites;
    std::vector<std::string> names;
    for (const auto& [module, own] : by_module) {
        if (together(model, own).peak_bytes < std::max(0.1 * model.totals.peak_bytes, kLeastTable)) continue;
        names.emplace_back(match::base_name(module));
        sites.insert(sites.end(), own.begin(), own.end());
    }
    if (sites.empty()) return {};
    return Finding{"stripped_code",
                   Level::kNote,
                   "Stripped code holds up to " + format_amount(together(model, sites).peak_bytes) + '.',
                   "It is shown by its nearest named caller, or by its address. For the names in " + join(names, ", ") +
                       ", install the debug package (-dbgsym or -debuginfo) or run \"debuginfod-find debuginfo FILE\", "
                       "and report again.",
                   {},
                   sites};
}

}  // namespace

const char* Finding::level_name() const {
    return level == Level::kWarning ? "warning" : level == Level::kAdvice ? "advice" : "note";
}

std::vector<Finding> findings_of(const Labels& labels) {
    const Model& model = labels.model();
    std::vector<Finding> findings;
    for (const Found& found :
         {false_sharing(labels), imbalance(labels), remote_access(labels), unbound_threads(model), equal_tables(labels),
          shared_tables(labels), temporaries(labels), largest(labels), hottest(labels), host_limit(model),
          outside_heap(model), stripped_code(model), resident_memory(model)}) {
        if (found) findings.push_back(*found);
    }
    std::ranges::stable_sort(findings, {}, &Finding::level);
    return findings;
}

}  // namespace memplace::report
