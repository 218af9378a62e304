// memplace doctor: says what will work on this machine and inside this job, and what there is to gain.

#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/plan/environment.h"
#include "profiler/analysis/table.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/layout.h"
#include "tools/cli/commands.h"
#include "tools/doctor/checks.h"
#include "tools/doctor/reads.h"

namespace memplace::cli {
namespace {

using doctor::Check;
using doctor::Reads;
using doctor::ReadTimes;

struct DoctorArguments {
    std::string format = "text";
    bool measure = false;
};

const char* word_for(Check::Result result) {
    constexpr std::array kWords{"works", "limited", "fails", "unneeded"};
    return kWords.at(static_cast<std::size_t>(result));
}

std::string describe_machine(const topology::Machine& machine) {
    std::vector<std::string> parts{"CPUs " + format_numbers(machine.cpus)};
    for (const topology::Tier tier : topology::kPlaceableTiers) {
        Bytes size = 0;
        for (const topology::MemoryNode& node : machine.nodes) size += node.tier == tier ? node.capacity : Bytes{0};
        const NodeSet nodes = machine.nodes_of(tier);
        if (nodes.empty()) continue;
        parts.push_back(format_bytes(size) + " of " + name_of(tier) + (nodes.size() > 1 ? " on nodes " : " on node ") +
                        format_nodes(nodes));
    }
    return analysis::wrapped("This job may use " + join(parts, "; ") + '.', "", "");
}

std::string checks_as_text(const std::vector<Check>& checks) {
    const std::string indent(24, ' ');
    std::string text;
    for (const Check& check : checks) {
        std::string start = check.name;
        start.resize(14, ' ');
        start += word_for(check.result);
        start.resize(indent.size(), ' ');
        text += analysis::wrapped(check.found, start, indent) + analysis::wrapped(check.remedy, indent, indent);
    }
    return text;
}

/// A sentence for each pair of layouts that a policy can choose between.
std::string describe_gains(const Reads& reads) {
    struct Gain {
        const char* better;
        const char* worse;
        const char* subject;
    };
    constexpr auto kGains = std::to_array<Gain>({
        {"local", "one node", "Data that one thread fills and all then divide, once each part is local"},
        {"replicated", "interleaved", "A table that all threads read, replicated instead of interleaved"},
        {"hbm", "local", "Data in hbm instead of dram"},
        {"local", "pm", "Data in dram instead of pm"},
        {"local", "small pages", "Data on huge pages instead of small ones"},
    });
    const auto find = [&](const char* name) { return std::ranges::find(reads.layouts, name, &ReadTimes::layout); };
    std::string text;
    for (const Gain& gain : kGains) {
        const auto better = find(gain.better);
        const auto worse = find(gain.worse);
        if (better == reads.layouts.end() || worse == reads.layouts.end()) continue;
        text += analysis::wrapped(std::string(gain.subject) + ": scattered reads run " +
                                      report::fixed(worse->latency_ns / better->latency_ns, 2) +
                                      " times as fast, and streams " +
                                      report::fixed(better->bytes_per_second / worse->bytes_per_second, 2) + '.',
                                  "- ", "  ");
    }
    if (find("remote") == reads.layouts.end())
        text += "- Nothing is remote here: this job has one node of dram, or cannot choose among them.\n";
    return text;
}

std::string reads_as_text(const Reads& reads) {
    analysis::Table table({"Layout", "Scattered read", "Streams", "Local pages"});
    for (const ReadTimes& times : reads.layouts) {
        table.add({times.layout, report::fixed(times.latency_ns, 0) + " ns",
                   analysis::format_amount(times.bytes_per_second) + "/s",
                   times.local_share ? report::percent(*times.local_share) : "unknown"});
    }
    return "\nReads by " + analysis::counted(reads.threads, "thread") + ", from tables of " +
           format_bytes(reads.table_size) + '\n' + table.text("  ") + '\n' + describe_gains(reads) +
           "A program gains that much only for the time in which it waits for memory.\n";
}

std::string findings_as_json(const std::vector<Check>& checks, const std::optional<Reads>& reads) {
    using Json = nlohmann::ordered_json;
    Json json{{"version", 1}};
    for (const Check& check : checks) {
        json["checks"].push_back({{"name", check.name},
                                  {"result", word_for(check.result)},
                                  {"found", check.found},
                                  {"remedy", check.remedy.empty() ? Json() : Json(check.remedy)}});
    }
    if (reads) {
        json["measured"] = {{"threads", reads->threads}, {"table_bytes", reads->table_size}};
        for (const ReadTimes& times : reads->layouts) {
            json["measured"]["layouts"].push_back(
                {{"name", times.layout},
                 {"latency_ns", times.latency_ns},
                 {"bytes_per_second", analysis::whole(times.bytes_per_second)},
                 {"local_share", times.local_share ? Json(*times.local_share) : Json()}});
        }
    }
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

int examine(const DoctorArguments& arguments) {
    if (!plan::Environment(environ).is_first_rank()) {
        doctor::hold_table_for_first_rank();
        return 0;
    }
    const topology::Machine machine = topology::load_machine("");
    std::vector<Check> checks = doctor::check_kernel(machine);
    for (const Check& check : doctor::check_preload()) checks.push_back(check);
    const bool is_text = arguments.format == "text";
    if (is_text) write_file("", describe_machine(machine) + '\n' + checks_as_text(checks));
    std::optional<doctor::Reads> reads;
    if (arguments.measure) reads = doctor::time_reads(machine);
    if (!is_text) write_file("", findings_as_json(checks, reads));
    if (is_text && reads) write_file("", reads_as_text(*reads));
    return 0;
}

}  // namespace

void add_doctor(Command& memplace) {
    const auto arguments = std::make_shared<DoctorArguments>();
    Command command = memplace.subcommand("doctor", "Try what will work on this machine and inside this job");
    command.flag("--measure", arguments->measure,
                 "Also time local, remote, interleaved and replicated reads, on all CPUs for under a minute");
    command.option("--format", arguments->format, "The output's form (default: text)").one_of({"text", "json"});
    command.action([arguments] { return examine(*arguments); });
}

}  // namespace memplace::cli
