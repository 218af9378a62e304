#include "tools/bandwidth/measure.h"

#include <numaif.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "interposer/api/stage/buffer.h"
#include "interposer/stream/copier.h"
#include "policy/topology/kernel.h"

namespace memplace::bandwidth {
namespace {

using Clock = std::chrono::steady_clock;
using topology::Machine;
using topology::Tier;

constexpr Bytes kLargestBuffer = 512 * kMiB;  // well beyond a cache
constexpr Bytes kChunk = 4 * kMiB;
constexpr std::chrono::milliseconds kTimeForEach{200};
constexpr unsigned kMostThreadsInARow = 4;

struct Timed {
    std::size_t chunks = 0;
    double bandwidth = 0;
};

/// Hands out chunks 0, 1, 2 ... to threads on `cpus`, until all are done or the time is up. `work` returns its bytes.
Timed time_chunks(const std::vector<unsigned>& cpus, unsigned threads, std::size_t chunks, Clock::duration limit,
                  const std::function<Bytes(std::size_t)>& work) {
    cpu_set_t allowed{};
    for (const unsigned cpu : cpus) CPU_SET(cpu, &allowed);
    std::atomic<std::size_t> next{0};
    std::atomic<Bytes> bytes{0};
    const Clock::time_point began = Clock::now();
    const auto take_chunks = [&] {
        sched_setaffinity(0, sizeof allowed, &allowed);
        do {
            const std::size_t chunk = next++;
            if (chunk >= chunks) return;
            bytes += work(chunk);
        } while (Clock::now() - began < limit);
    };
    {
        std::vector<std::jthread> team(threads);
        for (std::jthread& thread : team) thread = std::jthread(take_chunks);
    }
    const std::chrono::duration<double> seconds = Clock::now() - began;
    return {std::min(next.load(), chunks), static_cast<double>(bytes) / seconds.count()};
}

/// Returns how much of the chunk has moved to the node, by the kernel's account.
Bytes move_chunk(std::byte* chunk, Node node) {
    const auto page = static_cast<Bytes>(getpagesize());
    std::vector<void*> pages(kChunk / page);
    for (std::size_t i = 0; i < pages.size(); ++i) pages[i] = chunk + i * page;
    const std::vector<int> targets(pages.size(), static_cast<int>(node));
    std::vector<int> nodes(pages.size(), -1);
    const auto count_there = [&] {
        move_pages(0, pages.size(), pages.data(), nullptr, nodes.data(), 0);
        return static_cast<Bytes>(std::ranges::count(nodes, targets[0]));
    };
    const Bytes before = count_there();
    move_pages(0, pages.size(), pages.data(), targets.data(), nodes.data(), MPOL_MF_MOVE);
    return (std::max(count_there(), before) - before) * page;
}

Bytes buffer_size(const Machine& machine, const Path& path) {
    Bytes size = kLargestBuffer;
    for (const topology::MemoryNode& node : machine.nodes) {
        if ((node.id == path.slow || node.id == path.fast) && node.capacity > 0)
            size = std::min(size, node.capacity / 8);
    }
    return std::max<Bytes>(round_down(size, kChunk), kChunk);
}

void measure_path(const Machine& machine, bool can_bind, Path& path) {
    const Bytes size = buffer_size(machine, path);
    const std::size_t chunks = size / kChunk;
    const stage::Buffer slow(size, can_bind ? std::optional(path.slow) : std::nullopt);
    const stage::Buffer fast(size, can_bind ? std::optional(path.fast) : std::nullopt);
    const auto time_copies = [&](unsigned threads, const stage::Buffer& to, const stage::Buffer& from) {
        const auto copy = [&](std::size_t chunk) {
            const Bytes offset = chunk % chunks * kChunk;
            stream::best_copier().copy(to.data() + offset, from.data() + offset, kChunk);
            return kChunk;
        };
        return time_chunks(path.cpus, threads, SIZE_MAX, kTimeForEach, copy).bandwidth;
    };
    const auto time_moves = [&](unsigned threads, std::size_t count, Clock::duration limit, Node node) {
        return time_chunks(path.cpus, threads, count, limit,
                           [&](std::size_t chunk) { return move_chunk(slow.data() + chunk * kChunk, node); });
    };

    const auto cpus = static_cast<unsigned>(path.cpus.size());
    for (unsigned threads = 1; threads <= cpus; ++threads) {
        if (threads > kMostThreadsInARow) threads = cpus;
        WithThreads& row = path.bandwidths.emplace_back(threads);
        row.copies = {time_copies(threads, fast, slow), time_copies(threads, slow, fast)};
        if (path.slow == path.fast) continue;
        const Timed in = time_moves(threads, chunks, kTimeForEach, path.fast);
        const Timed out = time_moves(threads, in.chunks, Clock::duration::max(), path.slow);
        if (in.bandwidth > 0 && out.bandwidth > 0) row.moves = {in.bandwidth, out.bandwidth};
    }
}

CopyBandwidth slower(CopyBandwidth one, CopyBandwidth other) {
    return {std::min(one.in, other.in), std::min(one.out, other.out)};
}

}  // namespace

std::vector<Path> measure(const Machine& machine) {
    const topology::Kernel kernel = topology::probe_kernel();
    const bool can_bind = kernel.binding_refusal.empty();
    const config::TierPair one_tier{Tier::kDram, Tier::kDram};
    const config::TierPair tiers = can_bind ? config::migration_tiers(machine).value_or(one_tier) : one_tier;
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);

    std::vector<Path> paths;
    for (const topology::CpuGroup& group : machine.cpu_groups()) {
        const Node any = *(group.local_nodes.empty() ? machine.node_ids() : group.local_nodes).begin();
        Path path{group.cpus, machine.nearest(group, tiers.slow).value_or(any),
                  machine.nearest(group, tiers.fast).value_or(any)};
        std::erase_if(path.cpus, [&](unsigned cpu) { return !CPU_ISSET(cpu, &own); });
        if (!path.cpus.empty()) measure_path(machine, can_bind, paths.emplace_back(path));
    }
    return paths;
}

std::optional<config::Migration> as_migration_table(const std::vector<Path>& paths) {
    std::optional<config::Migration> slowest;
    for (const Path& path : paths) {
        config::Migration table;
        for (const WithThreads& row : path.bandwidths) {
            if (row.moves && row.threads == table.copy.size() + 1) table.copy.push_back(*row.moves);
            table.peak = {std::max(table.peak.in, row.copies.in), std::max(table.peak.out, row.copies.out)};
        }
        if (table.copy.empty()) continue;
        if (!slowest) slowest = table;
        slowest->peak = slower(slowest->peak, table.peak);
        slowest->copy.resize(std::min(slowest->copy.size(), table.copy.size()));
        for (std::size_t i = 0; i < slowest->copy.size(); ++i)
            slowest->copy[i] = slower(slowest->copy[i], table.copy[i]);
    }
    return slowest;
}

}  // namespace memplace::bandwidth
