#include "tools/cli/live_process.h"

#include <glob.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>
#include <tuple>

#include "policy/base/error.h"
#include "policy/base/numa_maps.h"
#include "policy/base/page_sample.h"
#include "policy/plan/plan.h"
#include "tools/cli/command.h"

namespace memplace::cli {
namespace {

std::string proc_path(pid_t pid, const char* file) {
    return "/proc/" + std::to_string(pid) + '/' + file;
}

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
                        .migration_use = status_record.migration_use};
    if (status_record.rank >= 0) process.rank = status_record.rank;
    for (const plan::StatusRecord::Rule& rule : status_record.rules()) {
        const std::size_t count = std::min<std::size_t>(rule.address_range_count, rule.address_ranges.size());
        process.rules.push_back({text_of(rule.name),
                                 text_of(rule.place),
                                 rule.space,
                                 rule.has_account,
                                 rule.holdings,
                                 {rule.address_ranges.begin(), rule.address_ranges.begin() + count}});
    }
    return process;
}

std::optional<LiveProcess> find_status_record(pid_t pid) {
    // 7f10c4a00000-7f10c4a02000 rw-s 00000000 00:01 32771    /SYSV00000000 (deleted)
    std::ifstream maps(proc_path(pid, "maps"));
    for (std::string line; std::getline(maps, line);) {
        std::string skipped;
        std::string path;
        int segment = 0;
        std::istringstream(line) >> skipped >> skipped >> skipped >> skipped >> segment >> path;
        if (!path.starts_with("/SYSV")) continue;
        if (std::optional<LiveProcess> process = read_status_record(segment, pid)) return process;
    }
    return std::nullopt;
}

void count_pages(LiveProcess& process) {
    const auto add = [&](Address start, Node node, Bytes bytes) {
        const auto owner = std::ranges::find_if(process.rules, [&](const LiveRule& rule) {
            return std::ranges::any_of(rule.address_ranges, [&](Range range) { return range.contains(start); });
        });
        (owner != process.rules.end() ? owner->resident : process.elsewhere)[node] += bytes;
    };
    const auto page = static_cast<Bytes>(getpagesize());
    std::uint64_t mapped_pages = 0;
    std::uint64_t resident_pages = 0;
    std::ifstream(proc_path(process.pid, "statm")) >> mapped_pages >> resident_pages;
    const auto for_each_mapping = [&](const auto& visit) {
        std::ifstream maps(proc_path(process.pid, "maps"));
        for (std::string text; std::getline(maps, text);) {
            std::string_view line = text;
            const Range range{number_in(next_field(line, '-'), 16), number_in(next_field(line, ' '), 16)};
            if (!line.starts_with("---")) visit(range);
        }
    };
    const auto locate = [&](std::span<const Address> pages, std::span<int> nodes) {
        return syscall(SYS_move_pages, process.pid, pages.size(), pages.data(), nullptr, nodes.data(), 0) == 0;
    };
    process.pages_are_sampled =
        resident_pages * page > kMostCountedExactly && sample_pages(page, for_each_mapping, locate, add);
    if (process.pages_are_sampled) return;
    if (resident_pages * page > kMostCountedAtAll) {
        return say("the pages of process " + std::to_string(process.pid) +
                   " are left out: the kernel refuses move_pages, and a full count would hold the process up");
    }
    std::ifstream numa_maps(proc_path(process.pid, "numa_maps"));
    for (std::string line; std::getline(numa_maps, line);) for_each_node_in(line, add);
}

}  // namespace

std::vector<LiveProcess> inspect_with_descendants(pid_t pid) {
    if (!std::ifstream(proc_path(pid, "maps"))) {
        const std::string name = "process " + std::to_string(pid);
        throw InputError(errno == ENOENT ? "there is no " + name
                                         : "cannot look at " + name + ": " + std::strerror(errno));
    }
    std::vector<LiveProcess> processes;
    for (const pid_t member : family_of(pid)) {
        std::optional<LiveProcess> process = member == getpid() ? std::nullopt : find_status_record(member);
        if (!process) continue;
        std::getline(std::ifstream(proc_path(member, "comm")), process->name);
        count_pages(*process);
        processes.push_back(std::move(*process));
    }
    std::ranges::sort(processes, {}, [](const LiveProcess& process) { return std::tuple(process.rank, process.pid); });
    return processes;
}

}  // namespace memplace::cli
