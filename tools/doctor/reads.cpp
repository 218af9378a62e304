#include "tools/doctor/reads.h"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <numeric>
#include <thread>

#include "policy/base/error.h"
#include "policy/topology/kernel.h"
#include "tools/doctor/test_memory.h"

namespace memplace::doctor {
namespace {

using Clock = std::chrono::steady_clock;
using Words = std::span<const std::uint64_t>;
using topology::Machine;
using topology::Tier;

constexpr Bytes kLargestTable = kGiB;  // well beyond a cache
constexpr Bytes kMostInAllTables = 8 * kGiB;
constexpr std::chrono::milliseconds kTimeForEach{250};
constexpr std::size_t kRounds = 3;

/// The CPUs of one group that this process may use.
struct Team {
    topology::CpuGroup group;
    Node home = 0;  ///< its nearest DRAM
};

/// What each team reads.
struct Layout {
    std::string name;
    std::vector<const TestMemory*> tables;
    bool is_partitioned = false;  ///< each thread keeps to a part of its own
};

std::vector<Team> teams_of(const Machine& machine) {
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
    std::vector<Team> teams;
    for (topology::CpuGroup group : machine.cpu_groups()) {
        const Node home = machine.nearest(group, Tier::kDram).value_or(*machine.node_ids().begin());
        std::erase_if(group.cpus, [&](unsigned cpu) { return !CPU_ISSET(cpu, &own); });
        if (!group.cpus.empty()) teams.push_back({group, home});
    }
    if (teams.empty()) throw InputError("no CPU of this process is near any memory, so there is nothing to time");
    return teams;
}

/// Two tables may lie on a node, beside its part of an interleaved one.
Bytes table_size(const Machine& machine) {
    const topology::Capacity capacity = topology::probe_capacity(machine.node_ids(), "");
    Bytes size =
        std::min(kLargestTable, std::min(kMostInAllTables, capacity.cgroup_limit / 2) / (machine.nodes.size() + 2));
    for (const auto& [node, available] : capacity.available) size = std::min(size, available / 6);
    return std::max<Bytes>(round_down(size, 2 * kMiB), 2 * kMiB);
}

class Tables {
public:
    explicit Tables(Bytes size) : size_(size) {}

    /// Makes it at the first request.
    const TestMemory* on(const std::vector<Node>& nodes, bool huge_pages = true) {
        const auto [entry, is_new] = tables_.try_emplace({nodes, huge_pages}, size_);
        if (is_new) {
            NodeSet set;
            for (const Node node : nodes) set.insert(node);
            entry->second.place_on(set);
            entry->second.advise(huge_pages ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
            entry->second.fill();
        }
        return &entry->second;
    }

private:
    Bytes size_;
    std::map<std::pair<std::vector<Node>, bool>, TestMemory> tables_;
};

/// The farthest DRAM. Of equals it takes the next by number, so that the teams do not all choose one.
Node remote_of(const Machine& machine, Node home, std::vector<Node> dram) {
    std::ranges::rotate(dram, std::ranges::upper_bound(dram, home));
    return std::ranges::max(dram, {}, [&](Node node) {
        const auto known = machine.distances.find({home, node});
        return known != machine.distances.end() ? known->second : 0;
    });
}

std::vector<Layout> layouts_for(const Machine& machine, const std::vector<Team>& teams, Tables& tables) {
    std::vector<Layout> layouts;
    const auto add = [&](const std::string& name, bool is_partitioned, const auto& table_for) {
        Layout& layout = layouts.emplace_back(Layout{name, {}, is_partitioned});
        for (const Team& team : teams) layout.tables.push_back(table_for(team));
    };
    const auto at_home = [&](const Team& team) { return tables.on({team.home}); };
    add("local", true, at_home);
    std::vector<Node> dram;
    for (const Node node : machine.nodes_of(Tier::kDram)) dram.push_back(node);
    const topology::Kernel kernel = topology::probe_kernel();
    const bool can_bind = kernel.binding_refusal.empty();
    if (can_bind && dram.size() > 1) {
        add("remote", true, [&](const Team& team) { return tables.on({remote_of(machine, team.home, dram)}); });
        add("one node", false, [&](const Team&) { return at_home(teams.front()); });
        add("interleaved", false, [&](const Team&) { return tables.on(dram); });
        add("replicated", false, at_home);
    }
    for (const Tier tier : {Tier::kHbm, Tier::kPm}) {
        if (!can_bind || machine.nodes_of(tier).empty()) continue;
        add(name_of(tier), true,
            [&](const Team& team) { return tables.on({machine.nearest(team.group, tier).value_or(team.home)}); });
    }
    if (kernel.transparent_huge_pages && teams.size() == 1)
        add("small pages", true, [&](const Team& team) { return tables.on({team.home}, false); });
    return layouts;
}

/// Each of these does some reads from `position` on, and returns how many words they were.
std::size_t read_scattered(Words words, std::uint64_t& position) {
    constexpr std::size_t kReads = 4096;
    std::uint64_t key = position;
    for (std::size_t i = 0; i < kReads; ++i) key = key * 6364136223846793005U + words[(key >> 32) * words.size() >> 32];
    position = key;
    return kReads;
}

std::size_t read_in_order(Words words, std::uint64_t& position) {
    const std::size_t first = position % words.size();
    const Words part = words.subspan(first, std::min<std::size_t>(words.size() - first, 1 << 16));
    [[maybe_unused]] const volatile std::uint64_t sum = std::reduce(part.begin(), part.end());
    position = first + part.size();
    return part.size();
}

/// The words that all threads together read in a second.
double read_rate(const std::vector<Team>& teams, const Layout& layout, unsigned threads,
                 std::size_t (*read)(Words, std::uint64_t&)) {
    std::vector<double> rates(threads);
    const Clock::time_point start = Clock::now() + std::chrono::milliseconds(20);
    {
        std::vector<std::jthread> readers;
        for (std::size_t team = 0; team < teams.size(); ++team) {
            const std::vector<unsigned>& cpus = teams[team].group.cpus;
            for (std::size_t member = 0; member < cpus.size(); ++member) {
                const Words table = layout.tables[team]->words();
                const std::size_t share = table.size() / cpus.size();
                const Words words = layout.is_partitioned ? table.subspan(member * share, share) : table;
                // Threads that read one table start far apart, so that none reads from another's cache.
                const std::uint64_t first = table.size() / threads * readers.size();
                readers.emplace_back([&, words, first, cpu = cpus[member], index = readers.size()] {
                    cpu_set_t one{};
                    CPU_SET(cpu, &one);
                    sched_setaffinity(0, sizeof one, &one);
                    std::this_thread::sleep_until(start);
                    const Clock::time_point began = Clock::now();
                    std::uint64_t position = first;
                    std::size_t done = 0;
                    while (done == 0 || Clock::now() < start + kTimeForEach) done += read(words, position);
                    rates[index] =
                        static_cast<double>(done) / std::chrono::duration<double>(Clock::now() - began).count();
                });
            }
        }
    }
    return std::reduce(rates.begin(), rates.end());
}

std::optional<double> local_share_of(const std::vector<Team>& teams, const Layout& layout, unsigned threads) {
    double local = 0;
    for (std::size_t team = 0; team < teams.size(); ++team) {
        const double share = layout.tables[team]->share_on(teams[team].group.local_nodes);
        if (share < 0) return std::nullopt;
        local += share * static_cast<double>(teams[team].group.cpus.size());
    }
    return local / threads;
}

}  // namespace

Reads time_reads(const Machine& machine) {
    const std::vector<Team> teams = teams_of(machine);
    Reads reads{.table_size = table_size(machine)};
    for (const Team& team : teams) reads.threads += static_cast<unsigned>(team.group.cpus.size());
    Tables tables(reads.table_size);
    const std::vector<Layout> layouts = layouts_for(machine, teams, tables);

    // The layouts take turns, so that a passing load costs each one round at most.
    std::vector<std::array<double, kRounds>> scattered(layouts.size());
    std::vector<std::array<double, kRounds>> in_order(layouts.size());
    for (std::size_t round = 0; round < kRounds; ++round) {
        for (std::size_t i = 0; i < layouts.size(); ++i) {
            scattered[i][round] = read_rate(teams, layouts[i], reads.threads, read_scattered);
            in_order[i][round] = read_rate(teams, layouts[i], reads.threads, read_in_order);
        }
    }
    for (std::size_t i = 0; i < layouts.size(); ++i) {
        reads.layouts.push_back({layouts[i].name, 1e9 * reads.threads / std::ranges::max(scattered[i]),
                                 sizeof(std::uint64_t) * std::ranges::max(in_order[i]),
                                 local_share_of(teams, layouts[i], reads.threads)});
    }
    return reads;
}

}  // namespace memplace::doctor
