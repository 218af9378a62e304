// memplace status: shows the four spaces and each rule's memory in a running program.

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "tools/cli/commands.h"
#include "tools/cli/live_process.h"

namespace memplace::cli {
namespace {

using plan::Space;

constexpr int kStatusVersion = 1;

struct StatusArguments {
    std::int64_t pid = 0;
    std::string format = "text";
};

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

std::string status_as_text(const LiveProcess& process) {
    std::string text = "process " + std::to_string(process.pid) + " (" + analysis::printable(process.name) + ')';
    if (process.rank) text += ", rank " + std::to_string(*process.rank);
    for (const auto& [resource, name] : {std::pair(plan::Resource::kHbm, "HBM"),
                                         {plan::Resource::kDram, "DRAM"},
                                         {plan::Resource::kDirectory, "directory"}}) {
        if (process.shares.of(resource) != kUnlimited)
            text += ", " + (name + (" budget " + format_bytes(process.shares.of(resource))));
    }
    if (process.pages_are_sampled) text += "; its pages are estimated from a sample";
    const auto size = [](Bytes bytes) { return bytes == 0 ? "-" : format_bytes(bytes); };
    analysis::Table spaces({"space", "size", "in DRAM now"});
    for (const SpaceStatus& space : spaces_of(process))
        spaces.add({space.name, size(space.size), size(space.resident)});
    analysis::Table rules({"rule", "place", "space", "spilled", "in files", "moved out", "moved in", "by node"});
    for (const LiveRule& rule : process.rules) {
        const plan::Holdings& held = rule.holdings;
        rules.add({rule.name, rule.place, plan::kSpaceNames.at(static_cast<std::size_t>(rule.space)),
                   size(held.spilled), size(held.in_directory), size(held.moved_out), size(held.moved_in),
                   by_node(rule.resident)});
    }
    rules.add({"(all else)", "-", "-", "-", "-", "-", "-", by_node(process.elsewhere)});
    return text + "\n\n" + spaces.text() + '\n' + rules.text();
}

nlohmann::ordered_json status_as_json(const LiveProcess& process) {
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
              {"rules", Json::array()},
              {"other_bytes_by_node", nodes(process.elsewhere)}};
    for (const SpaceStatus& space : spaces_of(process))
        json["spaces"][space.name] = {{"bytes", space.size}, {"resident_bytes", space.resident}};
    json["spaces"]["migration"]["used_bytes"] = process.migration_use;
    for (const LiveRule& rule : process.rules) {
        json["rules"].push_back({{"name", rule.name},
                                 {"effective", rule.place},
                                 {"space", plan::kSpaceNames.at(static_cast<std::size_t>(rule.space))},
                                 {"spilled_bytes", rule.holdings.spilled},
                                 {"directory_bytes", rule.holdings.in_directory},
                                 {"moved_out_bytes", rule.holdings.moved_out},
                                 {"moved_in_bytes", rule.holdings.moved_in},
                                 {"bytes_by_node", nodes(rule.resident)}});
    }
    return json;
}

int show_status(const StatusArguments& arguments) {
    if (arguments.pid <= 0 || arguments.pid > std::numeric_limits<pid_t>::max())
        throw InputError(std::to_string(arguments.pid) + " is not a process id");
    const std::vector<LiveProcess> processes = inspect_with_descendants(static_cast<pid_t>(arguments.pid));
    if (processes.empty()) {
        throw InputError("neither process " + std::to_string(arguments.pid) +
                         " nor one that it has started runs under a policy file of this release of memplace");
    }
    std::vector<std::string> texts;
    nlohmann::ordered_json json{{"version", kStatusVersion}};
    for (const LiveProcess& process : processes) {
        texts.push_back(status_as_text(process));
        json["processes"].push_back(status_as_json(process));
    }
    write_file("", arguments.format == "json"
                       ? json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + '\n'
                       : join(texts, "\n"));
    return 0;
}

}  // namespace

void add_status(Command& memplace) {
    const auto arguments = std::make_shared<StatusArguments>();
    Command command = memplace.subcommand("status", "Show where a running program's memory is");
    command.option("PID", arguments->pid, "The program, or a launcher or script that has started it").required();
    command.option("--format", arguments->format, "How to print it").one_of({"text", "json"});
    command.action([arguments] { return show_status(*arguments); });
}

}  // namespace memplace::cli
