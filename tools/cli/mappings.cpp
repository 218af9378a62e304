#include "tools/cli/mappings.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "policy/base/numa_maps.h"
#include "policy/base/text.h"

namespace memplace::cli {
namespace {

/// 7f10c4a00000-7f10c4a02000 rw-s 00000000 00:01 32771    /SYSV00000000 (deleted)
LiveMapping parse_mapping(std::string_view line) {
    LiveMapping mapping{.range = {number_in(next_field(line, '-'), 16), number_in(next_field(line, ' '), 16)},
                        .rights = std::string(next_field(line, ' ')),
                        .offset = number_in(next_field(line, ' '), 16)};
    next_field(line, ' ');
    mapping.inode = number_in(next_field(line, ' '));
    mapping.path = trim(line);
    return mapping;
}

/// `modules` are the paths of the executable and its libraries, and `below` is the mapping that ends where this starts.
MappingKind kind_of(const LiveMapping& mapping, const std::set<std::string_view>& modules, const LiveMapping* below) {
    const std::string& path = mapping.path;
    const bool is_writable = mapping.rights.starts_with("rw");
    if (path == "[heap]") return MappingKind::kHeap;
    if (path == "[stack]") return MappingKind::kStack;
    if (path.starts_with("/memfd:memplace-replica")) return MappingKind::kReplica;
    if (modules.contains(path)) return is_writable ? MappingKind::kStatic : MappingKind::kCode;
    const bool is_in_memory =
        std::ranges::any_of(std::array{"/SYSV", "/memfd:", "/dev/shm/", "/dev/zero", "/anon_hugepage", "[anon"},
                            [&](const char* start) { return path.starts_with(start); });
    if (path.starts_with('/') && !is_in_memory) return MappingKind::kFile;
    if (mapping.rights.ends_with('s') || path.starts_with("/dev/shm/")) return MappingKind::kShared;
    if (path.starts_with("[v")) return MappingKind::kCode;  // the kernel's vDSO
    // A module's zeroed data has no file, and follows the rest of its data.
    const bool follows_data = below != nullptr && below->kind == MappingKind::kStatic && !below->path.empty();
    return follows_data && is_writable ? MappingKind::kStatic : MappingKind::kMmap;
}

}  // namespace

Bytes total_of(const Residence& resident) {
    Bytes total = 0;
    for (const auto& [node, bytes] : resident) total += bytes;
    return total;
}

void add_to(Residence& sum, const Residence& more) {
    for (const auto& [node, bytes] : more) sum[node] += bytes;
}

std::string proc_path(pid_t pid, const char* file) {
    return "/proc/" + std::to_string(pid) + '/' + file;
}

Bytes resident_size_of(pid_t pid) {
    std::uint64_t mapped_pages = 0;
    std::uint64_t resident_pages = 0;
    std::ifstream(proc_path(pid, "statm")) >> mapped_pages >> resident_pages;
    return resident_pages * static_cast<std::uint64_t>(getpagesize());
}

std::vector<LiveMapping> mappings_of(pid_t pid) {
    std::vector<LiveMapping> mappings;
    std::ifstream maps(proc_path(pid, "maps"));
    for (std::string line; std::getline(maps, line);) mappings.push_back(parse_mapping(line));
    std::set<std::string_view> modules;
    for (const LiveMapping& mapping : mappings) {
        if (mapping.path.starts_with('/') && mapping.rights == "r-xp") modules.insert(mapping.path);
    }
    const LiveMapping* last = nullptr;
    for (LiveMapping& mapping : mappings) {
        mapping.kind =
            kind_of(mapping, modules, last != nullptr && last->range.end == mapping.range.begin ? last : nullptr);
        last = &mapping;
    }
    return mappings;
}

PageCount locate_pages(pid_t pid, std::vector<LiveMapping>& mappings) {
    // A mapping that has appeared or grown since they were read counts with the next above it.
    const auto add = [&](Address start, Node node, Bytes bytes) {
        const auto owner = std::ranges::upper_bound(mappings, start, {}, [](const auto& one) { return one.range.end; });
        if (owner != mappings.end()) owner->resident[node] += bytes;
    };
    const auto for_each_mapping = [&](const auto& visit) {
        for (const LiveMapping& mapping : mappings) {
            if (!mapping.rights.starts_with("---")) visit(mapping.range);
        }
    };
    const auto locate = [&](std::span<const Address> pages, std::span<int> nodes) {
        return syscall(SYS_move_pages, pid, pages.size(), pages.data(), nullptr, nodes.data(), 0) == 0;
    };
    const Bytes resident = resident_size_of(pid);
    const auto page = static_cast<std::uint64_t>(getpagesize());
    if (resident > kMostCountedExactly && sample_pages(page, for_each_mapping, locate, add)) return PageCount::kSampled;
    if (resident > kMostCountedAtAll) return PageCount::kRefused;
    // The kernel counts by mapping, so the count is made again if the mappings have changed meanwhile.
    constexpr int kMostAttempts = 3;
    for (int attempt = 1;; ++attempt) {
        std::ifstream file(proc_path(pid, "numa_maps"));
        NumaMaps numa_maps;
        for (std::string line; std::getline(file, line);) numa_maps.take(line, add);
        std::vector<LiveMapping> now = mappings_of(pid);
        const bool is_same = std::ranges::equal(now, mappings, {}, &LiveMapping::range, &LiveMapping::range);
        if (is_same || now.empty() || attempt == kMostAttempts) return PageCount::kExact;
        mappings = std::move(now);
    }
}

Residence replicas_in(const std::vector<LiveMapping>& mappings) {
    // The shared mappings are views through which memplace compares pages.
    std::vector<const LiveMapping*> copies;
    for (const LiveMapping& mapping : mappings) {
        if (mapping.kind == MappingKind::kReplica && mapping.rights.ends_with('p') && !mapping.resident.empty())
            copies.push_back(&mapping);
    }
    std::ranges::sort(copies, {}, [](const LiveMapping* one) { return std::pair(one->inode, one->offset); });
    Residence resident;
    std::map<std::uint64_t, Bytes> counted_until;  // by file
    for (const LiveMapping* copy : copies) {
        const Bytes end = copy->offset + copy->range.size();
        Bytes& counted = counted_until[copy->inode];
        if (end <= counted) continue;
        const Bytes uncounted = end - std::max(counted, copy->offset);
        const double share = static_cast<double>(uncounted) / static_cast<double>(copy->range.size());
        for (const auto& [node, bytes] : copy->resident) resident[node] += Bytes(share * static_cast<double>(bytes));
        counted = end;
    }
    return resident;
}

}  // namespace memplace::cli
