// `memplace model migration`: how many helper threads a phase needs, and the constraint that binds.
#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <thread>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "policy/model/migration.h"
#include "tools/cli/commands.h"
#include "tools/cli/sweep.h"

namespace memplace::cli {
namespace {

struct MigrationArguments {
    std::string data;
    std::string data_out;
    std::string compute_time;
    std::string copy_in;
    std::string copy_out;
    std::string peak_in;
    std::string peak_out;
    std::string program_bandwidth;
    std::string policy;
    std::int64_t threads = std::max(std::thread::hardware_concurrency(), 1U);
    std::int64_t program_threads = 0;
    std::int64_t ranks = 1;
    bool in_turn = false;
    std::string format = "text";
};

/// A sweep of numbers, or a list of sizes with units. Empty if the flag is not given.
std::vector<double> amounts(const std::string& flag, const std::string& text, bool may_be_zero = false) {
    std::vector<double> values;
    if (text.empty()) return values;
    for (std::string& item : split(text, ',')) {
        if (item.ends_with("/s")) item.resize(item.size() - 2);
        if (item.empty() || std::isalpha(static_cast<unsigned char>(item.back())) == 0) {
            std::ranges::copy(parse_sweep(flag, item), std::back_inserter(values));
            continue;
        }
        try {
            values.push_back(static_cast<double>(parse_bytes(item)));
        } catch (const InputError& error) {
            throw InputError(flag + ": " + error.what());
        }
    }
    if (std::ranges::any_of(values, [&](double value) { return value < 0 || (value == 0 && !may_be_zero); }))
        throw InputError(flag + " must be " + (may_be_zero ? "0 or more" : "above 0"));
    return values;
}

std::optional<double> one_amount(const std::string& flag, const std::string& text, bool may_be_zero = false) {
    const std::vector<double> values = amounts(flag, text, may_be_zero);
    if (values.size() > 1) throw InputError(flag + " takes one value");
    return values.empty() ? std::nullopt : std::optional(values[0]);
}

unsigned checked_count(const std::string& flag, std::int64_t count, std::int64_t least) {
    constexpr std::int64_t kMost = 1'000'000;
    if (count < least || count > kMost)
        throw InputError(flag + " must be from " + std::to_string(least) + " to 1000000");
    return static_cast<unsigned>(count);
}

/// The policy's table, with what the flags say in its place.
config::Migration migration_table(const MigrationArguments& arguments) {
    config::Migration table;
    if (!arguments.policy.empty()) table = config::read_policy(arguments.policy).migration;
    table.peak.in = one_amount("--peak-in", arguments.peak_in).value_or(table.peak.in);
    table.peak.out = one_amount("--peak-out", arguments.peak_out).value_or(table.peak.out);
    if (const auto bandwidth = one_amount("--program-bandwidth", arguments.program_bandwidth, true))
        table.program_bandwidth = bandwidth;

    const std::vector<double> in = amounts("--copy-in", arguments.copy_in);
    const std::vector<double> out = amounts("--copy-out", arguments.copy_out);
    if (in.size() != out.size()) throw InputError("--copy-in and --copy-out need equally many bandwidths");
    if (!in.empty()) table.copy.clear();
    for (std::size_t i = 0; i < in.size(); ++i) table.copy.push_back({in[i], out[i]});
    // As a run does with its own timings.
    for (unsigned helpers = 2; in.size() == 1 && helpers <= plan::kMostHelpers; ++helpers)
        table.copy.push_back({helpers * in[0], helpers * out[0]});
    if (table.copy.empty()) {
        throw InputError(
            "the copy bandwidths are missing: give --copy-in and --copy-out, or a policy with the "
            "[migration] table that `memplace topology --measure` prints");
    }
    return table;
}

Point migration_point(const model::MigrationPhase& phase) {
    const model::MigrationChoice choice = model::choose_helpers(phase);
    return {{"data", phase.data_in},
            {"data_out", phase.data_out},
            {"compute_time", phase.compute_time},
            {"feasible", choice.feasible ? 1.0 : 0.0, Figure::Unit::kTruth},
            {"helpers", static_cast<double>(choice.helpers)},
            {"compute_threads", static_cast<double>(choice.compute_threads)},
            {"copy_time", choice.copy_time},
            {"binding", 0, Figure::Unit::kWord, model::name_of(choice.binding)},
            {"bandwidth_constraint", 0, Figure::Unit::kWord, choice.bandwidth_checked ? "checked" : "skipped"}};
}

int run_model_migration(const MigrationArguments& arguments) {
    const config::Migration table = migration_table(arguments);
    model::MigrationPhase phase{.copy = table.copy,
                                .in_turn = arguments.in_turn || !arguments.policy.empty(),
                                .program_bandwidth = table.program_bandwidth,
                                .peak = table.peak,
                                .ranks = checked_count("--ranks", arguments.ranks, 1),
                                .max_threads = checked_count("--threads", arguments.threads, 1),
                                .program_threads = checked_count("--program-threads", arguments.program_threads, 0)};
    const std::optional<double> data_out = one_amount("--data-out", arguments.data_out, true);
    const std::vector<double> times = parse_sweep("--compute-time", arguments.compute_time);
    const std::vector<double> sizes = amounts("--data", arguments.data);
    if (std::ranges::min(times) <= 0) throw InputError("--compute-time must be above 0");
    if (sizes.empty()) throw InputError("--data must be above 0");

    std::vector<Point> points;
    for (const double size : sizes) {
        for (const double time : times) {
            phase.data_in = size;
            phase.data_out = data_out.value_or(size);
            phase.compute_time = time;
            points.push_back(migration_point(phase));
        }
    }
    write_file("-", format_sweep(points, arguments.format));
    if (!model::choose_helpers(phase).bandwidth_checked) {
        say(std::string("the bandwidth constraint is skipped, for want of ") +
            (table.program_bandwidth ? "--peak-in or --peak-out" : "--program-bandwidth"));
    }
    return 0;
}

}  // namespace

void add_model_migration(Command& model) {
    Command command = model.subcommand(
        "migration",
        "How many helper threads hide a phase's moves between tiers. --data and --compute-time may be sweeps");
    const auto arguments = std::make_shared<MigrationArguments>();
    const auto amount = [&](const char* flag, std::string& value, const char* shown_as, const char* help) {
        return command.option(flag, value, help).shown_as(shown_as);
    };
    amount("--data,--data-in", arguments->data, "SIZE", "What one interval needs in the fast tier").required();
    amount("--data-out", arguments->data_out, "SIZE", "What goes back after it (as much)");
    amount("--compute-time", arguments->compute_time, "S", "An interval's time, with its data in the fast tier")
        .required();
    amount("--copy-in", arguments->copy_in, "B_PER_S,...",
           "With 1, 2 ... helpers; a lone figure counts for each helper");
    amount("--copy-out", arguments->copy_out, "B_PER_S,...", "Likewise, into the slow tier");
    amount("--peak-in", arguments->peak_in, "B_PER_S", "The most that the hardware copies into the fast tier");
    amount("--peak-out", arguments->peak_out, "B_PER_S", "And out of it");
    amount("--program-bandwidth", arguments->program_bandwidth, "B_PER_S", "What the rank itself draws from memory");
    amount("-p,--policy", arguments->policy, "FILE",
           "Takes the bandwidths from its [migration] table; implies --in-turn");
    command.option("--threads", arguments->threads, "The rank's CPUs (all of this machine's)").shown_as("N");
    command.option("--program-threads", arguments->program_threads, "If it uses fewer than those").shown_as("N");
    command.option("--ranks", arguments->ranks, "That share the peak bandwidth (1)").shown_as("N");
    command.flag("--in-turn", arguments->in_turn, "Helpers copy out and then in, as place = \"migrate\" does");
    command.option("--format", arguments->format, "How to print the results").one_of({"text", "csv", "json"});
    command.action([arguments] { return run_model_migration(*arguments); });
}

}  // namespace memplace::cli
