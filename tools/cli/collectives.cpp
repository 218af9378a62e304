// `memplace collectives`: measurements of this machine for the collectives. `probe` is here, `tune` in its own file.
#include <sched.h>

#include <algorithm>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/topology/domains.h"
#include "tools/cli/commands.h"
#include "tools/cli/sweep.h"
#include "tools/collectives/cache_probe.h"

namespace memplace::cli {
namespace {

std::vector<unsigned> cpus_to_probe() {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<unsigned> cpus = topology::load_domains("").fill_order;
    std::erase_if(cpus, [&](unsigned cpu) { return !CPU_ISSET(cpu, &allowed); });
    if (cpus.size() < 2) throw InputError("the probe times reads between CPUs, and this process may use only one");
    return cpus;
}

int run_cache_probe(const std::string& format) {
    using collectives::Readers;
    constexpr Bytes kLine = 64;
    const std::vector<unsigned> cpus = cpus_to_probe();
    std::vector<Point> points;
    for (const double threads : parse_sweep("threads", "2.." + std::to_string(cpus.size()))) {
        const auto time = [&](Readers readers, Bytes bytes) {
            return time_reads(std::span(cpus).first(static_cast<std::size_t>(threads)), readers, bytes);
        };
        points.push_back({{"threads", threads},
                          {"one_line_ns", time(Readers::kAllOfFirst, kLine)},
                          {"next_line_ns", time(Readers::kNext, kLine)},
                          {"next_but_one_ns", time(Readers::kNextButOne, kLine)},
                          {"within_fours_ns", time(Readers::kWithinFours, kLine)},
                          {"message_1k_ns", time(Readers::kAllOfFirst, kKiB)},
                          {"message_32k_ns", time(Readers::kAllOfFirst, 32 * kKiB)}});
    }
    write_file("-", format_sweep(points, format));
    return 0;
}

}  // namespace

void add_collectives(Command& memplace) {
    Command group = memplace.subcommand("collectives", "Measure this machine for `run --collectives`");
    add_collectives_tune(group);

    Command probe = group.subcommand("probe", "Time reads of one cache line, of different lines and of a message");
    const auto format = std::make_shared<std::string>("text");
    probe.option("--format", *format, "How to print the results").one_of({"text", "csv", "json"});
    probe.action([format] { return run_cache_probe(*format); });
}

}  // namespace memplace::cli
