// memplace topology: shows a machine's nodes, their tiers, the nearest of each tier, and how fast data
// passes between those.

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/topology/machine.h"
#include "profiler/analysis/table.h"
#include "tools/bandwidth/measure.h"
#include "tools/cli/commands.h"

namespace memplace::cli {
namespace {

using Json = nlohmann::ordered_json;
using topology::CpuGroup;
using topology::Machine;
using topology::MemoryNode;
using topology::Tier;

struct TopologyArguments {
    std::string machine;
    std::string format = "text";
    bool measure = false;
};

std::string topology_as_text(const Machine& machine) {
    analysis::Table nodes({"node", "tier", "size", "local CPUs", "bandwidth", "latency", "why this tier"});
    for (const MemoryNode& node : machine.nodes) {
        nodes.add({std::to_string(node.id), name_of(node.tier), format_bytes(node.capacity),
                   node.cpus.empty() ? "-" : format_numbers(node.cpus),
                   node.bandwidth ? format_bytes(*node.bandwidth * kMiB) + "/s" : "-",
                   node.latency ? format_duration(*node.latency) : "-", node.why});
    }
    std::vector<std::string> headings{"CPUs"};
    for (const Tier tier : topology::kPlaceableTiers) headings.push_back("nearest " + name_of(tier));
    analysis::Table nearest(headings);
    for (const CpuGroup& group : machine.cpu_groups()) {
        std::vector row{format_numbers(group.cpus)};
        for (const Tier tier : topology::kPlaceableTiers) {
            const std::optional<Node> node = machine.nearest(group, tier);
            row.push_back(node ? std::to_string(*node) : "-");
        }
        nearest.add(row);
    }
    return nodes.text() + '\n' + nearest.text();
}

std::string bandwidths_as_text(const std::vector<bandwidth::Path>& paths) {
    const auto show = [](double bandwidth) { return format_bytes(static_cast<Bytes>(bandwidth)) + "/s"; };
    analysis::Table rows({"CPUs", "slow node", "fast node", "threads", "copy in", "copy out", "move in", "move out"});
    for (const bandwidth::Path& path : paths) {
        for (const auto& [threads, copies, moves] : path.bandwidths) {
            rows.add({format_numbers(path.cpus), std::to_string(path.slow), std::to_string(path.fast),
                      std::to_string(threads), show(copies.in), show(copies.out), moves ? show(moves->in) : "-",
                      moves ? show(moves->out) : "-"});
        }
    }
    const std::optional<config::Migration> table = bandwidth::as_migration_table(paths);
    return '\n' + rows.text() + '\n' +
           (table ? "For a policy:\n" + config::format_migration(*table)
                  : "No pages move between tiers here: there is only one, or the kernel refuses.\n");
}

Json bandwidths_as_json(const std::vector<bandwidth::Path>& paths) {
    const auto whole = [](double bandwidth) { return Json(static_cast<Bytes>(bandwidth)); };
    Json rows = Json::array();
    for (const bandwidth::Path& path : paths) {
        for (const auto& [threads, copies, moves] : path.bandwidths) {
            rows.push_back({{"cpus", path.cpus},
                            {"slow_node", path.slow},
                            {"fast_node", path.fast},
                            {"threads", threads},
                            {"copy_in", whole(copies.in)},
                            {"copy_out", whole(copies.out)},
                            {"move_in", moves ? whole(moves->in) : Json()},
                            {"move_out", moves ? whole(moves->out) : Json()}});
        }
    }
    return rows;
}

std::string topology_as_json(const Machine& machine, const std::vector<bandwidth::Path>& paths) {
    const auto or_null = [](const auto& optional) { return optional ? Json(*optional) : Json(); };
    Json json{{"version", 1}, {"nodes", Json::array()}, {"tiers", Json::object()}, {"cpu_groups", Json::array()}};
    for (const Tier tier : topology::kPlaceableTiers) json["tiers"][name_of(tier)] = Json::array();
    for (const MemoryNode& node : machine.nodes) {
        json["tiers"][name_of(node.tier)].push_back(node.id);
        json["nodes"].push_back({{"id", node.id},
                                 {"tier", name_of(node.tier)},
                                 {"why", node.why},
                                 {"bytes", node.capacity},
                                 {"cpus", node.cpus},
                                 {"bandwidth_mib_per_s", or_null(node.bandwidth)},
                                 {"latency_ns", or_null(node.latency)}});
    }
    for (const CpuGroup& group : machine.cpu_groups()) {
        Json nearest;
        for (const Tier tier : topology::kPlaceableTiers)
            nearest[name_of(tier)] = or_null(machine.nearest(group, tier));
        json["cpu_groups"].push_back({{"cpus", group.cpus}, {"nearest", nearest}});
    }
    if (!paths.empty()) json["measured"] = bandwidths_as_json(paths);
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

int show_topology(const TopologyArguments& arguments) {
    if (arguments.measure && !arguments.machine.empty())
        throw InputError("--measure times this machine, so it cannot go with --machine");
    const Machine machine = topology::load_machine(arguments.machine);
    const auto paths = arguments.measure ? bandwidth::measure(machine) : std::vector<bandwidth::Path>();
    write_file("", arguments.format == "json"
                       ? topology_as_json(machine, paths)
                       : topology_as_text(machine) + (paths.empty() ? "" : bandwidths_as_text(paths)));
    return 0;
}

}  // namespace

void add_topology(Command& memplace) {
    const auto arguments = std::make_shared<TopologyArguments>();
    Command command = memplace.subcommand("topology", "Show the memory nodes, their tiers and which are nearest");
    command.option("--machine", arguments->machine, "An hwloc description, in place of this machine").shown_as("XML");
    command.option("--format", arguments->format, "The output's form (default: text)").one_of({"text", "json"});
    command.flag("--measure", arguments->measure, "Time copies and page moves between the tiers, for a few seconds");
    command.action([arguments] { return show_topology(*arguments); });
}

}  // namespace memplace::cli
