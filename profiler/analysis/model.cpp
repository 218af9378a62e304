#include "profiler/analysis/model.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>

#include "policy/base/error.h"
#include "policy/match/glob.h"
#include "profiler/analysis/digest.h"
#include "profiler/analysis/join_digests.h"
#include "profiler/analysis/sources.h"
#include "profiler/analysis/timeline.h"
#include "profiler/analysis/warnings.h"
#include "profiler/analysis/wrappers.h"

namespace memplace::analysis {
namespace {

Frame frame_of(const read::PythonLine& line) {
    return {.module = line.file,
            .call = {.symbol = std::string(match::kPythonSymbol) + line.function,
                     .location = {line.function, line.file, line.line}},
            .python = line.kind};
}

/// Collects the distinct frames of a profile, and then names them module by module.
class FrameTable {
public:
    Path path_of(const read::Stack& stack) {
        Path path;
        for (const format::Frame& frame : stack.frames) {
            const auto [entry, added] = indices_[frame.module].try_emplace(frame.offset, count_);
            count_ += added ? 1 : 0;
            path.push_back(entry->second);
        }
        return path;
    }

    void fill(Model& model, const read::Profile& profile, const Symbolizer& symbolize) const {
        model.frames.resize(count_);
        std::vector<std::string> failures;
        for (const auto& [number, indices] : indices_) {
            if (number == format::Frame::kNoModule) continue;
            if (number == format::Frame::kPython) {
                for (const auto& [line, index] : indices) model.frames[index] = frame_of(profile.python_lines[line]);
                continue;
            }
            const read::Module& module = profile.modules[number];
            std::vector<Address> offsets;
            offsets.reserve(indices.size());
            for (const auto& [offset, index] : indices) offsets.push_back(offset);
            std::vector<symbols::Call> calls(offsets.size());
            bool stale = false;
            try {
                calls = symbolize(module.path, module.identity, offsets);
            } catch (const InputError& error) {
                failures.emplace_back(error.what());
                stale = true;
            }
            auto call = calls.begin();
            for (const auto& [offset, index] : indices) model.frames[index] = {module.path, offset, *call++, stale};
        }
        warn_of_modules(model, failures);
    }

private:
    std::map<std::uint32_t, std::map<Address, std::size_t>> indices_;  ///< by module and offset
    std::size_t count_ = 0;
};

Totals totals_of(const read::Usage& usage) {
    return {.allocations = usage.allocations,
            .bytes = usage.bytes,
            .frees = usage.frees,
            .live_bytes = usage.live_bytes,
            .total_life = usage.total_life,
            .smallest = usage.smallest,
            .largest = usage.largest};
}

template <typename Value>
void sort_distinct(std::vector<Value>& values) {
    std::ranges::sort(values);
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

void add_to_rank(Site& site, unsigned rank, const read::Usage& usage) {
    const auto at = std::ranges::lower_bound(site.ranks, rank) - site.ranks.begin();
    if (at == std::ssize(site.ranks) || site.ranks.begin()[at] != rank) {
        site.ranks.insert(site.ranks.begin() + at, rank);
        site.bytes_by_rank.insert(site.bytes_by_rank.begin() + at, 0);
    }
    site.bytes_by_rank.begin()[at] += static_cast<float>(usage.bytes);
}

/// `peaks` are in the order of their processes, and `ranks` are those that they have.
std::vector<double> peaks_of_ranks(const std::vector<read::Process>& processes, const Timeline& timeline,
                                   const std::vector<unsigned>& ranks, std::vector<ProcessPeak> peaks) {
    const auto rank_of = [&](const ProcessPeak& peak) { return processes[peak.process].rank; };
    if (!std::ranges::is_sorted(peaks, {}, rank_of)) std::ranges::stable_sort(peaks, {}, rank_of);
    std::vector<double> by_rank;
    by_rank.reserve(ranks.size());
    for (const unsigned rank : ranks) {
        const auto own = std::ranges::equal_range(peaks, static_cast<std::int32_t>(rank), {}, rank_of);
        by_rank.push_back(own.size() == 1 ? own.front().bytes : timeline.joint_peak({own.begin(), own.end()}));
    }
    return by_rank;
}

std::vector<Site> merge_sites(const read::Profile& profile, const Timeline& timeline, FrameTable& frames) {
    struct Merged {
        Site site;
        std::vector<ProcessPeak> peaks;
    };
    std::map<SiteId, Merged> by_id;
    std::vector<Merged*> by_stack(profile.stacks.size());
    const std::vector<bool> is_part_of_peak = timeline.parts_of_heap_peak();
    for (std::size_t index = 0; index < profile.processes.size(); ++index) {
        const read::Process& process = profile.processes[index];
        for (const read::Usage& usage : process.usages) {
            if (usage.is_empty()) continue;
            if (by_stack[usage.stack] == nullptr) {
                const read::Stack& stack = profile.stacks[usage.stack];
                Site& site = (by_stack[usage.stack] = &by_id[stack.id])->site;
                site.id = stack.id;
                site.source = stack.source;
                site.name = stack.name;
                site.paths.push_back(frames.path_of(stack));
                site.identity_depth = std::max(site.identity_depth, stack.identity_depth);
            }
            auto& [site, peaks] = *by_stack[usage.stack];
            site.totals += totals_of(usage);
            const auto number = static_cast<std::size_t>(&usage - process.usages.data());
            if (is_part_of_peak[index]) site.totals.at_peak_bytes += digest_of(process).at_peak[number];
            site.active_parts |= digest_of(process).active_parts[number];
            site.samples += usage.samples;
            site.untouched_bytes += usage.untouched_bytes;
            site.mortality.add(process, usage);
            if (process.rank != format::kNoRank) add_to_rank(site, static_cast<unsigned>(process.rank), usage);
            if (peaks.empty() || peaks.back().process != index) peaks.push_back({index});
            // The threads of a site need not peak together.
            peaks.back().bytes = std::min(peaks.back().bytes + usage.peak_bytes, process.peak_bytes);
        }
    }

    std::vector<Site> sites;
    for (auto& [id, merged] : by_id) {
        Site& site = sites.emplace_back(std::move(merged.site));
        site.totals.peak_bytes = timeline.joint_peak(merged.peaks);
        const std::vector<double> by_rank = peaks_of_ranks(profile.processes, timeline, site.ranks, merged.peaks);
        site.peak_by_rank.assign(by_rank.begin(), by_rank.end());
        std::ranges::stable_sort(site.paths, std::greater(), &Path::size);
    }
    return sites;
}

void describe_run(Model& model, const Timeline& timeline) {
    std::vector<ProcessPeak> peaks;
    std::map<std::string, std::vector<ProcessPeak>> peaks_by_host;
    double highest = -1;
    for (const read::Process& process : model.processes) {
        peaks.push_back({peaks.size(), process.peak_bytes});
        peaks_by_host[process.host].push_back(peaks.back());
        if (process.peak_bytes > highest) model.command = process.command.empty() ? process.program : process.command;
        highest = std::max(highest, process.peak_bytes);
        if (process.rank != format::kNoRank) model.ranks.push_back(static_cast<unsigned>(process.rank));
        model.duration = std::max(model.duration, process.duration);
        model.exact = model.exact && process.sample_period == 0;
        model.partial = model.partial || process.truncated || process.end == read::Process::End::kUnknown;
    }
    sort_distinct(model.ranks);
    model.peak_by_rank = peaks_of_ranks(model.processes, timeline, model.ranks, peaks);
    model.runs = timeline.runs();

    for (const Site& site : model.sites) model.totals += site.totals;
    model.totals.peak_bytes = timeline.joint_peak(peaks);
    for (ProcessPeak& peak : peaks) peak.bytes -= model.processes[peak.process].beyond_heap_bytes;
    model.beyond_heap_bytes = model.totals.peak_bytes - timeline.joint_peak(peaks);
    for (const auto& [host, of_host] : peaks_by_host) {
        model.host_peak_bytes = std::max(model.host_peak_bytes, timeline.joint_peak(of_host));
    }
}

}  // namespace

std::string Frame::name() const {
    return call.location.function.empty() ? address() : call.location.function;
}

std::string Frame::address() const {
    if (module.empty()) return "(generated code)";
    std::array<char, 16> digits{};
    const char* end = std::to_chars(digits.begin(), digits.end(), offset, 16).ptr;
    return std::string(match::base_name(module)) + "+0x" + std::string(digits.cbegin(), end);
}

Totals& Totals::operator+=(const Totals& other) {
    allocations += other.allocations;
    bytes += other.bytes;
    frees += other.frees;
    live_bytes += other.live_bytes;
    peak_bytes += other.peak_bytes;
    at_peak_bytes += other.at_peak_bytes;
    total_life += other.total_life;
    smallest = std::min(smallest, other.smallest);
    largest = std::max(largest, other.largest);
    return *this;
}

std::string Model::label(const Site& site) const {
    if (site.origin >= site.stack().size()) return "(no stack)";
    const Frame& origin = frames[site.stack()[site.origin]];
    const Frame* caller = origin.call.location.function.empty() ? nearest_named_caller(*this, site) : nullptr;
    return caller == nullptr ? origin.name() : origin.name() + " under " + caller->name();
}

Totals Model::sum(const std::vector<const Site*>& some) const {
    Totals total;
    for (const Site* site : some) total += site->totals;
    total.peak_bytes = std::min(total.peak_bytes, totals.peak_bytes);
    return total;
}

Model build_model(read::Profile profile, const Symbolizer& symbolize) {
    Model model;
    FrameTable frames;
    for (read::Process& process : profile.processes) condense(process, profile.stacks);
    model.sites = merge_sites(profile, Timeline(profile.processes), frames);
    model.processes = std::move(profile.processes);
    for (read::Process& process : model.processes) process.usages = std::vector<read::Usage>();
    model.partial = !profile.skipped.empty();
    describe_run(model, Timeline(model.processes));
    warn_of_run(model, profile.skipped);

    frames.fill(model, profile, symbolize);
    name_sites(model.frames, model.sites);
    name_objects(model);
    join_digests(model);
    for (read::Process& process : model.processes) {
        Levels& levels = std::any_cast<Digest&>(process.digest).levels;
        if (!levels.changes.empty()) model.levels.push_back(std::move(levels));
        process.digest.reset();
    }
    std::ranges::stable_sort(model.sites, std::greater(),
                             [](const Site& site) { return std::pair(site.totals.peak_bytes, site.totals.bytes); });
    return model;
}

}  // namespace memplace::analysis
