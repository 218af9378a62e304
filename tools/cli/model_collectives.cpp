// `memplace model collectives`: the cache-line transfers on each algorithm's critical path.
#include <cmath>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/collectives/tree.h"
#include "policy/topology/domains.h"
#include "tools/cli/commands.h"
#include "tools/cli/sweep.h"

namespace memplace::cli {
namespace {

struct CollectivesModelArguments {
    std::string collective = "barrier";
    std::string ranks = "64,256";
    std::string degree = std::to_string(collectives::kDefaultDegree);
    std::string machine;
    std::string format = "text";
};

std::vector<int> parse_counts(const std::string& flag, const std::string& text) {
    std::vector<int> counts;
    for (const double count : parse_sweep(flag, text)) {
        if (count < 2 || count > collectives::kMaxRanksPerHost || count != std::floor(count)) {
            throw InputError(flag + " takes whole numbers from 2 to " + std::to_string(collectives::kMaxRanksPerHost));
        }
        counts.push_back(static_cast<int>(count));
    }
    return counts;
}

std::vector<collectives::Location> seat_ranks(int ranks, const std::string& machine) {
    std::vector<collectives::Location> locations(static_cast<std::size_t>(ranks));
    if (machine.empty()) return locations;
    const topology::Domains domains = topology::load_domains(machine);
    if (locations.size() > domains.fill_order.size()) {
        throw InputError(machine + " has only " + std::to_string(domains.fill_order.size()) + " CPUs; lower --ranks");
    }
    for (std::size_t rank = 0; rank < locations.size(); ++rank) {
        locations[rank] = domains.by_cpu[domains.fill_order[rank]];
    }
    return locations;
}

int run_model_collectives(const CollectivesModelArguments& arguments) {
    std::vector<Point> points;
    for (const auto collective : collectives::kCollectives) {
        if (name_of(collective) != arguments.collective) continue;
        for (const int ranks : parse_counts("--ranks", arguments.ranks)) {
            const auto locations = seat_ranks(ranks, arguments.machine);
            for (const int degree : parse_counts("--degree", arguments.degree)) {
                Point& point = points.emplace_back();
                point = {{"ranks", static_cast<double>(ranks)}, {"degree", static_cast<double>(degree)}};
                for (const auto algorithm : algorithms_for(collective)) {
                    if (const auto transfers = critical_transfers(collective, algorithm, locations, degree)) {
                        point.push_back({std::string(name_of(algorithm)), static_cast<double>(*transfers)});
                    }
                }
            }
        }
    }
    write_file("-", format_sweep(points, arguments.format));
    return 0;
}

}  // namespace

void add_model_collectives(Command& model) {
    Command command =
        model.subcommand("collectives", "The cache-line transfers on the critical path of an 8-byte collective");
    const auto arguments = std::make_shared<CollectivesModelArguments>();
    std::vector<std::string> names;
    names.reserve(collectives::kCollectives.size());
    for (const auto collective : collectives::kCollectives) names.emplace_back(name_of(collective));
    command.option("--collective", arguments->collective, "By default the barrier").one_of(names);
    command.option("--ranks", arguments->ranks, "Ranks on the host: 64,256 or 2..256").shown_as("N");
    command.option("--degree", arguments->degree, "The degree of trees; also a list").shown_as("N");
    command.option("--machine", arguments->machine, "Trees follow this machine's domains").shown_as("XML");
    command.option("--format", arguments->format, "How to print the results").one_of({"text", "csv", "json"});
    command.action([arguments] { return run_model_collectives(*arguments); });
}

}  // namespace memplace::cli
