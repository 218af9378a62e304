// `memplace model tally`: the overhead of tally servers, and how many a run needs.
#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/model/tally.h"
#include "tools/cli/commands.h"
#include "tools/cli/sweep.h"

namespace memplace::cli {
namespace {

// A run, and the numbers that size it. Zero stands for one that was not given.
struct TallyCase : model::TallyRun {
    double ratio = 0;
    double compute_ranks = 0;
    double servers_per_host = 1;
    double max_load = 0.5;
};

// The values that a parameter may take.
struct Domain {
    const char* description;
    bool (*holds)(double);
};

constexpr Domain kNotNegative = {"0 or more", [](double value) { return value >= 0; }};
constexpr Domain kPositive = {"above 0", [](double value) { return value > 0; }};
constexpr Domain kOneOrMore = {"1 or more", [](double value) { return value >= 1; }};
constexpr Domain kWhole = {"a whole number above 0",
                           [](double value) { return value >= 1 && value == std::floor(value); }};
constexpr Domain kUpToOne = {"above 0 and at most 1", [](double value) { return value > 0 && value <= 1; }};

struct TallyParameter {
    const char* flag;
    const char* shown_as;
    double TallyCase::* member;
    Domain domain;
    const char* help;
};

// The first kEssential need a value, from their flag or from a preset.
constexpr std::size_t kEssential = 5;
constexpr std::array<TallyParameter, 11> kTallyParameters = {{
    {"--alpha", "S", &TallyCase::alpha, kNotNegative, "Latency of a message; memplace-network-MPI measures it"},
    {"--beta", "S_PER_B", &TallyCase::beta, kNotNegative, "Inverse bandwidth"},
    {"--rate", "PARTICLES_PER_S", &TallyCase::rate, kPositive, "What one rank tracks, 1/mu"},
    {"--events", "F", &TallyCase::events, kNotNegative, "Scoring events for each particle"},
    {"--bytes", "D", &TallyCase::bytes, kNotNegative, "Bytes of scores for each event"},
    {"--accumulate", "S_PER_B", &TallyCase::accumulate, kNotNegative,
     "Time for the sums that servers take over, for each particle and byte of an event"},
    {"--packing", "EVENTS", &TallyCase::packing, kOneOrMore, "Events in each message (1)"},
    {"--ratio", "C_PER_S", &TallyCase::ratio, kPositive, "Compute ranks for each server: adds the time and the load"},
    {"--compute-ranks", "N", &TallyCase::compute_ranks, kWhole, "Adds the servers that their scores call for"},
    {"--servers-per-host", "N", &TallyCase::servers_per_host, kWhole, "Servers that share a host's memory (1)"},
    {"--max-load", "FRACTION", &TallyCase::max_load, kUpToOne, "How busy a server may be (0.5)"},
}};

struct TallyArguments {
    std::array<std::string, kTallyParameters.size()> values;
    std::string preset;
    bool non_blocking = false;
    std::string tally_size;
    std::int64_t bins = 0;
    std::string host_memory;
    std::string format = "text";
};

struct TallyMemory {
    Bytes tally = 0;  // 0 if not given
    Bytes host = 0;
};

// Every combination of the flags' values.
std::vector<TallyCase> tally_cases(const TallyArguments& arguments) {
    constexpr std::size_t kMostCases = 100'000;
    TallyCase base;
    for (const model::TallyPreset& preset : model::kTallyPresets) {
        if (preset.name == arguments.preset) base = {preset.run};
    }
    base.blocking = !arguments.non_blocking;

    std::vector<TallyCase> cases = {base};
    for (std::size_t i = 0; i < kTallyParameters.size(); ++i) {
        const TallyParameter& parameter = kTallyParameters[i];
        if (arguments.values[i].empty()) {
            if (i >= kEssential || !arguments.preset.empty()) continue;
            throw InputError(std::string(parameter.flag) + " is missing: give it, or a --preset");
        }
        const std::vector<double> values = parse_sweep(parameter.flag, arguments.values[i]);
        if (cases.size() * values.size() > kMostCases) throw InputError("the sweep has more than 100,000 points");
        std::vector<TallyCase> wider;
        for (TallyCase next : cases) {
            for (const double value : values) {
                if (!parameter.domain.holds(value)) {
                    throw InputError(std::string(parameter.flag) + " must be " + parameter.domain.description);
                }
                next.*parameter.member = value;
                wider.push_back(next);
            }
        }
        cases = std::move(wider);
    }
    return cases;
}

TallyMemory tally_memory(const TallyArguments& arguments) {
    const bool sized = !arguments.tally_size.empty();
    if (sized && arguments.bins != 0) throw InputError("give --tally-size or --bins, not both");
    if ((sized || arguments.bins != 0) == arguments.host_memory.empty()) {
        throw InputError("--host-memory goes together with --tally-size or --bins");
    }
    if (arguments.host_memory.empty()) return {};
    const auto bins = static_cast<Bytes>(arguments.bins);
    if (bins > kUnlimited / model::kBytesPerTallyBin) throw InputError("--bins is negative, or beyond all memory");
    const TallyMemory memory = {sized ? parse_bytes(arguments.tally_size) : Bytes{bins * model::kBytesPerTallyBin},
                                parse_bytes(arguments.host_memory)};
    if (memory.tally == 0 || memory.host == 0) throw InputError("--tally-size and --host-memory must be above 0");
    return memory;
}

// The inputs that matter, under their flags' names.
Point tally_inputs(const TallyCase& run, const TallyArguments& arguments) {
    Point point;
    for (std::size_t i = 0; i < kTallyParameters.size(); ++i) {
        if (i >= kEssential && arguments.values[i].empty()) continue;
        const TallyParameter& parameter = kTallyParameters[i];
        std::string name = std::string(parameter.flag).substr(2);
        std::ranges::replace(name, '-', '_');
        point.push_back({name, run.*parameter.member});
    }
    return point;
}

void add_tally_results(const TallyCase& run, const TallyMemory& memory, Point& point) {
    point.push_back({"overhead", model::overhead(run), Figure::Unit::kFraction});

    double servers = 0;
    const auto need = [&](const char* name, double count) {
        point.push_back({name, count});
        servers = std::max(servers, count);
    };
    if (memory.tally != 0) {
        need("servers_for_memory", model::servers_for_memory(memory.tally, memory.host, run.servers_per_host));
    }
    if (run.compute_ranks != 0) need("servers_for_load", model::servers_for_load(run, run.compute_ranks, run.max_load));
    if (servers != 0) need("servers", servers);

    if (run.ratio == 0 && run.compute_ranks == 0) return;
    const double ratio = run.ratio != 0 ? run.ratio : run.compute_ranks / servers;
    point.push_back({"time_ratio", model::time_ratio(run, ratio)});
    point.push_back({"server_load", model::server_load(run, ratio), Figure::Unit::kFraction});
}

int run_model_tally(const TallyArguments& arguments) {
    const TallyMemory memory = tally_memory(arguments);
    std::vector<Point> points;
    bool saturated = false;
    for (const TallyCase& run : tally_cases(arguments)) {
        if (run.ratio != 0 && run.compute_ranks != 0) throw InputError("give --ratio or --compute-ranks, not both");
        add_tally_results(run, memory, points.emplace_back(tally_inputs(run, arguments)));
        saturated = saturated || model::server_load(run, run.ratio) > 1;
    }
    write_file("-", format_sweep(points, arguments.format));
    if (saturated) say("where server_load is above 100%, senders wait and the run is slower than time_ratio says");
    return 0;
}

}  // namespace

void add_model_tally(Command& model) {
    Command command = model.subcommand(
        "tally",
        "The overhead of tally servers, and how many a run needs. A number may be a sweep: 1,3,7 or 240..15360");
    const auto arguments = std::make_shared<TallyArguments>();

    std::vector<std::string> presets;
    presets.reserve(model::kTallyPresets.size());
    for (const model::TallyPreset& preset : model::kTallyPresets) presets.emplace_back(preset.name);
    command.option("--preset", arguments->preset, "A published machine and run; other flags override it")
        .one_of(presets);
    for (std::size_t i = 0; i < kTallyParameters.size(); ++i) {
        const TallyParameter& parameter = kTallyParameters[i];
        command.option(parameter.flag, arguments->values[i], parameter.help).shown_as(parameter.shown_as);
    }
    command.flag("--non-blocking", arguments->non_blocking, "The best case, in which sends cost the sender nothing");
    command.option("--tally-size", arguments->tally_size, "Adds the servers that hold it").shown_as("SIZE");
    command.option("--bins", arguments->bins, "The tally's size in bins, of 24 bytes each").shown_as("N");
    command.option("--host-memory", arguments->host_memory, "What bins may take on one host").shown_as("SIZE");
    command.option("--format", arguments->format, "How to print the results").one_of({"text", "csv", "json"});
    command.action([arguments] { return run_model_tally(*arguments); });
}

}  // namespace memplace::cli
