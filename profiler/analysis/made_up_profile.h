// Builds a profile in memory, of a program that need not exist. For tests.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "policy/base/hash.h"
#include "profiler/analysis/model.h"

namespace memplace::analysis {

/// `count` blocks of one size, of which `together` are live at once.
struct Blocks {
    static constexpr Nanoseconds kForever = ~Nanoseconds{0};

    double count = 1;
    Bytes size = kMiB;
    Nanoseconds life = kForever;
    double together = count;
};

class MadeUpProfile {
public:
    static constexpr Nanoseconds kRun = 10 * kSecond;

    MadeUpProfile() { profile.modules.push_back({"/made/up/app"}); }

    /// Later allocations belong to this process.
    read::Process& start(std::int32_t rank = format::kNoRank, Nanoseconds when = 0) {
        const auto pid = static_cast<std::int32_t>(100 + profile.processes.size());
        return profile.processes.emplace_back(read::Process{
            .program = "app", .command = "app input", .rank = rank, .pid = pid, .started = when, .duration = kRun});
    }

    /// Each of `frames` is "function" or "function#place". A function "?" has no symbol, and one that starts with "big"
    /// has much code. The `tail` is no part of the site's identity. Several `Blocks` follow each other in time.
    SiteId allocate(const std::vector<std::string>& frames, const std::vector<Blocks>& all,
                    const std::vector<std::string>& tail = {}) {
        read::Process& process = profile.processes.empty() ? start() : profile.processes.back();
        Hash id;
        for (const std::string& frame : frames) id.add(frame);
        read::Stack stack{.id = SiteId{id.value()}, .identity_depth = frames.size()};
        for (const auto& part : {frames, tail}) {
            for (const std::string& frame : part) stack.frames.push_back({0, offset_of(frame)});
        }
        read::Usage usage{.stack = profile.stacks.size(), .smallest = kUnlimited};
        for (const Blocks& blocks : all) {
            add(usage, blocks);
            add(process.trace, static_cast<std::uint32_t>(process.usages.size()), blocks);
        }
        process.peak_bytes += usage.peak_bytes;
        process.usages.push_back(usage);
        return profile.stacks.emplace_back(stack).id;
    }

    Model model() const {
        return build_model(profile, [this](const std::string&, std::uint64_t, const std::vector<Address>& offsets) {
            std::vector<symbols::Call> calls;
            for (const Address offset : offsets) {
                const std::string name = frames_[offset].substr(0, frames_[offset].find('#'));
                calls.push_back(name == "?" ? symbols::Call{}
                                            : symbols::Call{name, name.starts_with("big") ? 4000U : 100U, {name}});
            }
            return calls;
        });
    }

    read::Profile profile;

private:
    static void add(read::Usage& usage, const Blocks& blocks) {
        const auto size = static_cast<double>(blocks.size);
        usage.allocations += blocks.count;
        usage.bytes += blocks.count * size;
        usage.peak_bytes = std::max(usage.peak_bytes, usage.live_bytes + blocks.together * size);
        usage.smallest = std::min(usage.smallest, blocks.size);
        usage.largest = std::max(usage.largest, blocks.size);
        if (blocks.life == Blocks::kForever) {
            usage.live_bytes += blocks.count * size;
            return;
        }
        usage.frees += blocks.count;
        usage.total_life += blocks.count * static_cast<double>(blocks.life);
    }

    static void add(read::Trace& trace, std::uint32_t site, const Blocks& blocks) {
        const auto size = static_cast<double>(blocks.size);
        const auto series = static_cast<std::uint32_t>(trace.series.size());
        const auto peak = static_cast<float>(blocks.together * size);
        const bool dies = blocks.life != Blocks::kForever;
        trace.series.push_back({.site = site,
                                .bin = format::size_bin(blocks.size),
                                .allocations = blocks.count,
                                .bytes = blocks.count * size});
        trace.activity.push_back({.series = series,
                                  .begin = series,
                                  .last_birth = series,
                                  .allocations = blocks.count,
                                  .live_bytes = dies ? 0 : peak,
                                  .peak_bytes = peak});
        if (!dies) return;
        trace.lifetimes.push_back(
            {.series = series, .first_bin = format::life_bin(blocks.life), .bytes = {blocks.count * size}});
    }

    std::uint32_t offset_of(const std::string& frame) {
        if (std::ranges::count(frames_, frame) == 0) frames_.push_back(frame);
        return static_cast<std::uint32_t>(std::ranges::find(frames_, frame) - frames_.begin());
    }

    std::vector<std::string> frames_;
};

}  // namespace memplace::analysis
