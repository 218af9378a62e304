#include "tools/cli/live_process.h"

#include <glob.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <ranges>
#include <tuple>

#include "policy/base/argument_vector.h"
#include "policy/base/error.h"
#include "policy/plan/environment.h"
#include "policy/plan/plan.h"
#include "tools/cli/command.h"

namespace memplace::cli {
namespace {

/// The process and all below it.
std::vector<pid_t> family_of(pid_t ancestor) {
    std::multimap<pid_t, pid_t> children;
    glob_t found{};
    glob("/proc/[0-9]*/stat", GLOB_NOSORT, nullptr, &found);
    for (const char* path : std::span(found.gl_pathv, found.gl_pathc)) {
        std::string line;  // 4242 (any name) S 4000 ...
        std::getline(std::ifstream(path), line, '\0');
        const std::size_t name_end = line.rfind(") ");
        if (name_end != std::string::npos && line.size() > name_end + 4)
            children.emplace(std::stoi(line.substr(name_end + 4)), std::stoi(line));
    }
    globfree(&found);
    std::vector<pid_t> family{ancestor};
    for (std::size_t i = 0; i < family.size(); ++i) {
        const auto [first, end] = children.equal_range(family[i]);
        for (auto child = first; child != end; ++child) family.push_back(child->second);
        children.erase(first, end);
    }
    return family;
}

template <std::size_t kSize>
std::string text_of(const std::array<char, kSize>& letters) {
    return {letters.data(), strnlen(letters.data(), kSize)};
}

/// Nothing unless the segment is that process's status record. It may be anything that the program shares.
std::optional<LiveProcess> read_status_record(int segment, pid_t pid) {
    shmid_ds status{};
    if (shmctl(segment, IPC_STAT, &status) != 0 || status.shm_cpid != pid) return std::nullopt;
    if (status.shm_segsz < sizeof(plan::StatusRecord) ||
        status.shm_segsz > plan::StatusRecord::size_for(plan::kMaxRules))
        return std::nullopt;
    const void* memory = shmat(segment, nullptr, SHM_RDONLY);
    if (address_of(memory) == ~Address{0}) return std::nullopt;
    const std::unique_ptr<const void, int (*)(const void*)> attachment(memory, shmdt);
    const auto& status_record = *static_cast<const plan::StatusRecord*>(memory);
    if (status_record.mark != plan::StatusRecord::kMark || status_record.rule_count > plan::kMaxRules ||
        plan::StatusRecord::size_for(status_record.rule_count) != status.shm_segsz)
        return std::nullopt;

    LiveProcess process{.pid = pid,
                        .shares = status_record.shares,
                        .dram_nodes = status_record.dram_nodes,
                        .migration_space = status_record.migration_space,
                        .migration_use = status_record.migration_use,
                        .has_record = true};
    if (status_record.rank >= 0) process.rank = status_record.rank;
    for (const plan::StatusRecord::Rule& rule : status_record.rules()) {
        const std::size_t count = std::min<std::size_t>(rule.address_range_count, rule.address_ranges.size());
        process.rules.push_back({text_of(rule.name),
                                 text_of(rule.place),
                                 rule.space,
                                 rule.has_account,
                                 rule.takes_mmap,
                                 rule.holdings,
                                 {rule.address_ranges.begin(), rule.address_ranges.begin() + count}});
    }
    status_record.decisions().for_each([&](const plan::Decision& decision) {
        process.decisions.push_back(
            {decision.time, text_of(decision.object), decision.bytes, text_of(decision.place), text_of(decision.why)});
    });
    return process;
}

std::optional<LiveProcess> find_status_record(pid_t pid, const std::vector<LiveMapping>& mappings) {
    for (const LiveMapping& mapping : mappings) {
        if (!mapping.path.starts_with("/SYSV")) continue;
        if (auto process = read_status_record(static_cast<int>(mapping.inode), pid)) return process;
    }
    return std::nullopt;
}

std::optional<std::int64_t> rank_of(pid_t pid) {
    std::vector<std::string> entries;
    std::ifstream file(proc_path(pid, "environ"));
    for (std::string entry; std::getline(file, entry, '\0');) entries.push_back(entry);
    return plan::Environment(argument_vector(entries).data()).rank();
}

void count_pages(LiveProcess& process, std::vector<LiveMapping>& mappings) {
    const PageCount count = locate_pages(process.pid, mappings);
    process.pages_are_sampled = count == PageCount::kSampled;
    if (count == PageCount::kRefused) {
        say("the pages of process " + std::to_string(process.pid) +
            " are left out: the kernel refuses move_pages, and a full count would hold the process up");
    }
    for (const LiveMapping& mapping : mappings) {
        if (mapping.resident.empty()) continue;
        const auto holds_it = [&](Range range) { return range.contains(mapping.range.begin); };
        const auto owner = std::ranges::find_if(
            process.rules, [&](const LiveRule& rule) { return std::ranges::any_of(rule.address_ranges, holds_it); });
        const bool has_rule = owner != process.rules.end();
        if (has_rule) add_to(owner->resident, mapping.resident);
        if (mapping.kind == MappingKind::kReplica) {
            if (has_rule) owner->sealed += total_of(mapping.resident);
            continue;
        }
        if (!has_rule) add_to(process.elsewhere, mapping.resident);
        const bool is_arena = has_rule && !owner->takes_mmap && mapping.kind == MappingKind::kMmap;
        add_to(process.by_source[is_arena ? MappingKind::kHeap : mapping.kind], mapping.resident);
    }
    if (const Residence replicas = replicas_in(mappings); !replicas.empty())
        process.by_source[MappingKind::kReplica] = replicas;
}

}  // namespace

std::vector<LiveProcess> inspect_with_descendants(pid_t pid) {
    const std::string name = "process " + std::to_string(pid);
    if (!std::ifstream(proc_path(pid, "maps"))) {
        throw InputError(errno == ENOENT ? "there is no " + name
                                         : "cannot look at " + name + ": " + std::strerror(errno));
    }
    std::vector<pid_t> family = family_of(pid);
    if (pid != getpid()) std::erase(family, getpid());
    Bytes largest = 0;
    for (const pid_t member : family) largest = std::max(largest, resident_size_of(member));

    std::vector<LiveProcess> processes;
    for (const pid_t member : family | std::views::reverse) {  // the process itself comes last
        std::vector<LiveMapping> mappings = mappings_of(member);
        LiveProcess process = find_status_record(member, mappings).value_or(LiveProcess{.pid = member});
        const bool is_wanted = process.has_record || resident_size_of(member) >= largest / 10 ||
                               (member == pid && std::ranges::none_of(processes, &LiveProcess::has_record));
        if (mappings.empty() || !is_wanted) continue;
        std::getline(std::ifstream(proc_path(member, "comm")), process.name);
        if (!process.has_record) process.rank = rank_of(member);
        count_pages(process, mappings);
        processes.push_back(std::move(process));
    }
    if (processes.empty()) throw InputError(name + " has no memory: it has ended, or belongs to the kernel");
    std::ranges::sort(processes, {}, [&](const LiveProcess& process) {
        return std::tuple(!process.has_record, process.rank, process.pid != pid, process.pid);
    });
    return processes;
}

bool has_ended(pid_t pid) {
    return resident_size_of(pid) == 0;
}

}  // namespace memplace::cli
