// memplace status: shows where a running program's memory is: by source, node and tier, and under a policy by rule.

#include <unistd.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <thread>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/topology/machine.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/layout.h"
#include "tools/cli/commands.h"
#include "tools/cli/live_process.h"

namespace memplace::cli {
namespace {

using plan::Space;

constexpr int kStatusVersion = 1;

struct StatusArguments {
    std::int64_t pid = 0;
    std::string format = "text";
    bool watch = false;
    std::string interval;
};

using TierNames = std::map<Node, std::string>;

struct SpaceStatus {
    const char* name;
    Bytes size = 0;
    Bytes resident = 0;  ///< in DRAM, by the kernel's account
};

std::vector<SpaceStatus> spaces_of(const LiveProcess& process) {
    std::vector<SpaceStatus> spaces;
    spaces.reserve(plan::kSpaceNames.size());
    for (const char* name : plan::kSpaceNames) spaces.push_back({name});
    for (const LiveRule& rule : process.rules) {
        Bytes resident = 0;
        for (const auto& [node, bytes] : rule.resident)
            resident += process.dram_nodes.empty() || process.dram_nodes.contains(node) ? bytes : Bytes{0};
        SpaceStatus& space = spaces.at(static_cast<std::size_t>(rule.space));
        space.resident += resident;
        space.size += rule.has_account ? rule.holdings.space : resident;
    }
    spaces[static_cast<std::size_t>(Space::kMigration)].size = process.migration_space;
    return spaces;
}

std::string by_node(const Residence& resident) {
    std::vector<std::string> parts;
    for (const auto& [node, bytes] : resident) parts.push_back(format_bytes(bytes) + " on " + std::to_string(node));
    return parts.empty() ? "-" : join(parts, ", ");
}

std::string size_or_dash(Bytes bytes) {
    return bytes == 0 ? "-" : format_bytes(bytes);
}

Residence all_of_process(const LiveProcess& process) {
    Residence all;
    for (const auto& [source, resident] : process.by_source) add_to(all, resident);
    return all;
}

/// The process may use nodes that this command's cpuset hides.
std::string tier_of(const TierNames& tiers, Node node) {
    return tiers.contains(node) ? tiers.at(node) : "unknown";
}

std::map<std::string, Bytes> by_tier(const Residence& resident, const TierNames& tiers) {
    std::map<std::string, Bytes> sums;
    for (const auto& [node, bytes] : resident) sums[tier_of(tiers, node)] += bytes;
    return sums;
}

/// A row for each node, since a machine may have many, and a column for each source that the process has.
std::string source_table(const LiveProcess& process, const TierNames& tiers) {
    std::vector<std::string> headings{"node", "tier", "share", "total"};
    for (const auto& [source, resident] : process.by_source)
        headings.emplace_back(kMappingKindNames.at(static_cast<std::size_t>(source)));
    analysis::Table table(headings, headings.size());
    const Residence all = all_of_process(process);
    const auto add = [&](const std::string& name, const std::string& tier, const auto& includes) {
        const auto part_of = [&](const Residence& resident) {
            Bytes part = 0;
            for (const auto& [node, bytes] : resident) part += includes(node) ? bytes : Bytes{0};
            return part;
        };
        const double share = static_cast<double>(part_of(all)) / std::max(static_cast<double>(total_of(all)), 1.0);
        std::vector<std::string> cells{name, tier, report::percent(share), size_or_dash(part_of(all))};
        for (const auto& [source, resident] : process.by_source) cells.push_back(size_or_dash(part_of(resident)));
        table.add(cells);
    };
    for (const auto& [node, bytes] : all)
        add(std::to_string(node), tier_of(tiers, node), [only = node](Node other) { return other == only; });
    if (const auto sums = by_tier(all, tiers); sums.size() > 1 && sums.size() < all.size()) {
        for (const auto& sum : sums)
            add("all", sum.first, [&](Node node) { return tier_of(tiers, node) == sum.first; });
    }
    if (all.size() != 1) add("all", "", [](Node) { return true; });
    return table.text();
}

std::string decision_table(const LiveProcess& process) {
    if (process.decisions.empty()) return "";
    analysis::Table table({"decided at", "size", "place", "object", "why"}, 2);
    for (const auto& [time, object, bytes, place, why] : process.decisions)
        table.add({format_duration(time), format_bytes(bytes), place, object, why});
    return '\n' + table.text();
}

std::string status_as_text(const LiveProcess& process, const TierNames& tiers) {
    std::string text = "process " + std::to_string(process.pid) + " (" + analysis::printable(process.name) + ')';
    if (process.rank) text += ", rank " + std::to_string(*process.rank);
    for (const auto& [resource, name] : {std::pair(plan::Resource::kHbm, "HBM"),
                                         {plan::Resource::kDram, "DRAM"},
                                         {plan::Resource::kDirectory, "directory"}}) {
        if (process.shares.of(resource) != kUnlimited)
            text += ", " + (name + (" budget " + format_bytes(process.shares.of(resource))));
    }
    if (process.pages_are_sampled) text += "; its pages are estimated from a sample";
    text += "\n\n" + source_table(process, tiers);
    if (!process.has_record) return text;
    const auto size = size_or_dash;
    analysis::Table spaces({"space", "size", "in DRAM now"});
    for (const SpaceStatus& space : spaces_of(process))
        spaces.add({space.name, size(space.size), size(space.resident)});
    analysis::Table rules(
        {"rule", "place", "space", "replicated", "spilled", "in files", "moved out", "moved in", "by node"});
    for (const LiveRule& rule : process.rules) {
        const plan::Holdings& held = rule.holdings;
        rules.add({rule.name, rule.place, plan::kSpaceNames.at(static_cast<std::size_t>(rule.space)), size(rule.sealed),
                   size(held.spilled), size(held.in_directory), size(held.moved_out), size(held.moved_in),
                   by_node(rule.resident)});
    }
    rules.add({"(all else)", "-", "-", "-", "-", "-", "-", "-", by_node(process.elsewhere)});
    return text + '\n' + spaces.text() + '\n' + rules.text() + decision_table(process);
}

nlohmann::ordered_json status_as_json(const LiveProcess& process, const TierNames& tiers) {
    using Json = nlohmann::ordered_json;
    const auto nodes = [](const Residence& resident) {
        Json json = Json::object();
        for (const auto& [node, bytes] : resident) json[std::to_string(node)] = bytes;
        return json;
    };
    const auto share = [&](plan::Resource resource) {
        return process.shares.of(resource) == kUnlimited ? Json() : Json(process.shares.of(resource));
    };
    Json json{{"pid", process.pid},
              {"name", process.name},
              {"rank", process.rank ? Json(*process.rank) : Json()},
              {"dram_budget", share(plan::Resource::kDram)},
              {"hbm_budget", share(plan::Resource::kHbm)},
              {"pages_sampled", process.pages_are_sampled},
              {"bytes_by_node", nodes(all_of_process(process))},
              {"bytes_by_tier", by_tier(all_of_process(process), tiers)},
              {"sources", Json::object()},
              {"spaces", Json::object()},
              {"rules", Json::array()},
              {"decisions", Json::array()},
              {"other_bytes_by_node", nodes(process.elsewhere)}};
    for (const auto& [source, resident] : process.by_source)
        json["sources"][kMappingKindNames.at(static_cast<std::size_t>(source))] = {{"bytes_by_node", nodes(resident)}};
    if (!process.has_record) return json;
    for (const SpaceStatus& space : spaces_of(process))
        json["spaces"][space.name] = {{"bytes", space.size}, {"resident_bytes", space.resident}};
    json["spaces"]["migration"]["used_bytes"] = process.migration_use;
    for (const LiveRule& rule : process.rules) {
        json["rules"].push_back({{"name", rule.name},
                                 {"effective", rule.place},
                                 {"space", plan::kSpaceNames.at(static_cast<std::size_t>(rule.space))},
                                 {"replicated_bytes", rule.sealed},
                                 {"spilled_bytes", rule.holdings.spilled},
                                 {"directory_bytes", rule.holdings.in_directory},
                                 {"moved_out_bytes", rule.holdings.moved_out},
                                 {"moved_in_bytes", rule.holdings.moved_in},
                                 {"bytes_by_node", nodes(rule.resident)}});
    }
    for (const auto& [time, object, bytes, place, why] : process.decisions) {
        json["decisions"].push_back({{"seconds", static_cast<double>(time) / kSecond},
                                     {"object", object},
                                     {"bytes", bytes},
                                     {"place", place},
                                     {"why", why}});
    }
    return json;
}

std::string status_of(const StatusArguments& arguments, const TierNames& tiers) {
    std::vector<std::string> texts;
    nlohmann::ordered_json json{{"version", kStatusVersion}};
    for (const LiveProcess& process : inspect_with_descendants(static_cast<pid_t>(arguments.pid))) {
        texts.push_back(status_as_text(process, tiers));
        json["processes"].push_back(status_as_json(process, tiers));
    }
    if (arguments.format == "text") return join(texts, "\n");
    return json.dump(arguments.watch ? -1 : 2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

/// On a terminal each look replaces the last. Elsewhere they follow each other, in JSON one to a line.
void watch_status(const StatusArguments& arguments, const TierNames& tiers) {
    const Nanoseconds interval = arguments.interval.empty() ? 2 * kSecond : parse_duration(arguments.interval);
    if (interval < 10 * kMillisecond) throw InputError("--interval must be at least 10 ms");
    const bool is_text = arguments.format == "text";
    const std::string clear_screen = is_text && isatty(STDOUT_FILENO) != 0 ? "\x1b[H\x1b[2J" : "";
    for (std::string status = status_of(arguments, tiers);;) {
        write_file("", clear_screen + status + (is_text ? "\n" : ""));
        std::this_thread::sleep_for(std::chrono::nanoseconds(static_cast<std::uint64_t>(interval)));
        try {
            status = status_of(arguments, tiers);
        } catch (const InputError&) {
            if (!has_ended(static_cast<pid_t>(arguments.pid))) throw;
            return;
        }
    }
}

int show_status(const StatusArguments& arguments) {
    if (arguments.pid <= 0 || arguments.pid > std::numeric_limits<pid_t>::max())
        throw InputError(std::to_string(arguments.pid) + " is not a process id");
    if (!arguments.interval.empty() && !arguments.watch) throw InputError("--interval is for --watch");
    TierNames tiers;
    for (const topology::MemoryNode& node : topology::load_machine("").nodes) tiers[node.id] = name_of(node.tier);
    arguments.watch ? watch_status(arguments, tiers) : write_file("", status_of(arguments, tiers));
    return 0;
}

}  // namespace

void add_status(Command& memplace) {
    const auto arguments = std::make_shared<StatusArguments>();
    Command command =
        memplace.subcommand("status", "Show where any running program's memory is, by node, tier, source and rule");
    command.option("PID", arguments->pid, "The program, or a launcher or script that has started it").required();
    command.option("--format", arguments->format, "How to print it").one_of({"text", "json"});
    command.flag("--watch", arguments->watch, "Show it again and again, until the process ends");
    command.option("--interval", arguments->interval, "With --watch: the time between two looks (default: 2 s)")
        .shown_as("TIME");
    command.action([arguments] { return show_status(*arguments); });
}

}  // namespace memplace::cli
