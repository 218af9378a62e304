#include "profiler/analysis/rhythm.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace memplace::analysis {
namespace {

constexpr std::size_t kFewestIterations = 3;
/// A trace tells births apart for about this long, and merges them later.
constexpr std::size_t kFineStretches = 1500;
constexpr std::size_t kFineClusters = 256;

using Births = std::vector<const format::ActivityRecord*>;

double span_of(Nanoseconds from, Nanoseconds to) {
    return to > from ? static_cast<double>(to - from) : 0;
}

double median(std::vector<double> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    return *middle;
}

/// Births with no pause between them.
struct Cluster {
    std::size_t first = 0;  ///< counts in Births
    double allocations = 0;
    double longest_gap = 0;  ///< within it
    double pause = 0;        ///< after it
    double period = 0;       ///< from its start to the next one's
};

std::vector<Cluster> clusters_of(std::span<const format::ActivityRecord* const> births, double shortest_pause) {
    std::vector<Cluster> clusters{{}};
    for (std::size_t i = 0; i < births.size(); ++i) {
        const format::ActivityRecord& stretch = *births[i];
        Cluster& cluster = clusters.back();
        cluster.allocations += stretch.allocations;
        const double mean_gap = span_of(stretch.begin, stretch.last_birth) / std::max(stretch.allocations - 1, 1.0);
        cluster.longest_gap = std::max(cluster.longest_gap, mean_gap);
        if (i + 1 == births.size()) break;
        const double gap = span_of(stretch.last_birth, births[i + 1]->begin);
        if (gap < shortest_pause) {
            cluster.longest_gap = std::max(cluster.longest_gap, gap);
        } else {
            cluster.pause = gap;
            cluster.period = span_of(births[cluster.first]->begin, births[i + 1]->begin);
            clusters.push_back({.first = i + 1});
        }
    }
    return clusters;
}

struct Rhythm {
    std::size_t series = 0;
    double shortest_pause = 0;
    double period = 0;
    double per_iteration = 0;  ///< births; 0 if their number varies
    std::size_t first = 0;     ///< counts in Births
    Nanoseconds begin = 0;
    double weight = 0;  ///< of its vote, up to 1
    double reach = 0;   ///< over the run, up to 1
    std::uint64_t count = 0;
};

/// All but the last of `clusters` have a period.
std::optional<Rhythm> rhythm_of(std::span<const Cluster> clusters) {
    const auto median_of = [&](double Cluster::* member) {
        std::vector<double> values(clusters.size() - 1);
        std::ranges::transform(clusters.first(values.size()), values.begin(), member);
        return median(values);
    };
    if (median_of(&Cluster::pause) < 2 * median_of(&Cluster::longest_gap)) return std::nullopt;
    Rhythm rhythm{.period = median_of(&Cluster::period), .per_iteration = median_of(&Cluster::allocations)};
    const auto is_usual = [&](const Cluster& cluster) { return cluster.allocations == rhythm.per_iteration; };
    const auto is_even = [&](const Cluster& cluster) {
        return cluster.period > rhythm.period / 3 && cluster.period < rhythm.period * 3;
    };
    const auto most_are = [&](const auto& property) {
        return 5 * std::ranges::count_if(clusters.first(clusters.size() - 1), property) >=
               3 * (std::ssize(clusters) - 1);
    };
    const bool is_steady = most_are(is_usual) && std::ranges::count_if(clusters, is_usual) >= 3;
    if (!most_are(is_even) || (!is_steady && clusters.size() < 5)) return std::nullopt;

    // The set-up may have come this way too.
    const auto is_iteration = [&](const Cluster& cluster) {
        return cluster.period < 10 * rhythm.period && (!is_steady || cluster.allocations >= rhythm.per_iteration);
    };
    const auto first = std::ranges::find_if(clusters, is_iteration);
    if (first == clusters.end()) return std::nullopt;
    double even_time = 0;
    double time = 0;
    for (const Cluster& cluster : std::span(first, clusters.end())) {
        time += cluster.period;
        even_time += is_even(cluster) ? cluster.period : 0;
    }
    if (even_time <= time / 4) return std::nullopt;  // as where a library works at the start and at the end
    rhythm.first = first->first;
    rhythm.weight = std::pow(even_time / time, 2) * (is_steady ? 1 : 0.25);
    if (!is_steady) rhythm.per_iteration = 0;
    return rhythm;
}

Loop loop_of(const Rhythm& rhythm, const Births& all) {
    const auto births = std::span(all).subspan(rhythm.first);
    Loop loop{.series = rhythm.series};
    double done = 0;  // iterations
    const auto start_at = [&](const format::ActivityRecord& stretch) {
        const auto number = static_cast<std::uint64_t>(std::min(done + 1e-6, 1e15)) + 1;
        if (!loop.starts.empty() && number == loop.starts.back().number) return;
        loop.starts.push_back({.number = number,
                               .begin = stretch.begin,
                               .allocations_before = stretch.allocations_before,
                               .frees_before = stretch.frees_before});
    };
    if (rhythm.per_iteration > 0) {
        for (const format::ActivityRecord* stretch : births) {
            start_at(*stretch);
            done += stretch->allocations / rhythm.per_iteration;
            loop.is_estimate |= stretch->is_sampled != 0;
        }
    } else {
        for (const Cluster& cluster : clusters_of(births, rhythm.shortest_pause)) {
            start_at(*births[cluster.first]);
            const bool is_fine = loop.starts.size() < kFineClusters && cluster.first < kFineStretches;
            const double rest = span_of(births[cluster.first]->begin, births.back()->last_birth);
            const double length = cluster.period > 0 ? cluster.period : rest;
            done += is_fine && length < 10 * rhythm.period ? 1 : std::max(std::round(length / rhythm.period), 1.0);
            loop.is_estimate |= !is_fine;
        }
    }
    loop.count = std::max(static_cast<std::uint64_t>(std::min(done + 0.5, 1e15)), loop.starts.back().number);
    return loop;
}

void add_rhythms(std::vector<Rhythm>& rhythms, std::size_t series, const Births& births, double bytes,
                 double duration) {
    const auto fine = std::span(births).first(std::min(births.size(), kFineStretches));
    const std::size_t inner = rhythms.size();
    // Blocks that only pile up, as the pages of one growing list, come evenly too.
    const bool piles_up = double{births.back()->live_bytes} > 0.75 * bytes;
    const double least_coverage = piles_up ? 0.6 : 0.1;
    for (double next_pause = 0;;) {
        const double pause = next_pause;
        const std::vector<Cluster> clusters = clusters_of(fine, pause);
        if (clusters.size() < kFewestIterations) break;
        // The next one joins at least two of these clusters.
        const double shortest =
            std::ranges::min(std::span(clusters).first(clusters.size() - 1), {}, &Cluster::pause).pause;
        for (next_pause = std::max(pause, 20e3); next_pause <= shortest;) next_pause *= 1.5;
        std::optional<Rhythm> rhythm = rhythm_of(std::span(clusters).first(std::min(clusters.size(), kFineClusters)));
        if (!rhythm) continue;
        rhythm->series = series;
        rhythm->shortest_pause = pause;
        rhythm->begin = births[rhythm->first]->begin;
        rhythm->count = loop_of(*rhythm, births).count;
        const double end = static_cast<double>(births.back()->last_birth) + rhythm->period;
        const double coverage = std::min((end - static_cast<double>(rhythm->begin)) / duration, 1.0);
        if (rhythm->count < kFewestIterations || coverage < least_coverage || end < 0.5 * duration) continue;
        rhythm->reach = coverage * std::pow(std::min(end / duration, 1.0), 6);

        // One series has one vote for each count, and a rhythm within a steady one counts for half.
        const auto own = std::span(rhythms).subspan(inner);
        const auto same = std::ranges::find(own, rhythm->count, &Rhythm::count);
        if (same != own.end()) {
            if (rhythm->weight > same->weight) *same = *rhythm;
            continue;
        }
        for (Rhythm& within : own) within.weight *= rhythm->per_iteration > 0 ? 0.5 : 1;
        rhythms.push_back(*rhythm);
    }
}

const Rhythm& winner_of(std::vector<Rhythm>& rhythms) {
    std::ranges::stable_sort(rhythms, {}, &Rhythm::count);
    std::vector<double> weight_before{0};
    for (const Rhythm& rhythm : rhythms) weight_before.push_back(weight_before.back() + rhythm.weight);
    const auto votes = [&](std::uint64_t least, std::uint64_t most) {
        const auto at = [&](auto where) { return weight_before[static_cast<std::size_t>(where - rhythms.begin())]; };
        return at(std::ranges::upper_bound(rhythms, most, {}, &Rhythm::count)) -
               at(std::ranges::lower_bound(rhythms, least, {}, &Rhythm::count));
    };
    // Writing a snapshot every tenth step involves many sites too. So votes count only up to a point, and between
    // equals the finer rhythm wins.
    const auto score = [&](const Rhythm& rhythm) {
        const std::uint64_t leeway = std::max<std::uint64_t>(rhythm.count / 50, 1);
        const double near = votes(rhythm.count - leeway, rhythm.count + leeway);
        return std::sqrt(std::min(near, 8.0) * rhythm.weight) * (1 + 0.25 * votes(rhythm.count, rhythm.count) / near) *
               rhythm.reach * (1 + std::log2(static_cast<double>(rhythm.count)) / 16);
    };
    const Rhythm* best = &*std::ranges::max_element(rhythms, {}, score);
    // A step often has two to four like stages, while snapshots are seldom so close.
    const auto holds_its_stages = [&](const Rhythm& outer) {
        const auto is_multiple = [&](std::uint64_t stages) {
            return std::max(stages * outer.count, best->count) - std::min(stages * outer.count, best->count) < stages;
        };
        return outer.per_iteration > 0 && outer.weight >= 0.4 && outer.reach >= 0.8 * best->reach &&
               (is_multiple(2) || is_multiple(3) || is_multiple(4));
    };
    if (const auto outer = std::ranges::find_if(rhythms, holds_its_stages); outer != rhythms.end()) best = &*outer;
    const double good = 0.8 * score(*best);
    for (const Rhythm& rhythm : rhythms) {  // the one that comes first in an iteration
        if (rhythm.count == best->count && score(rhythm) >= good && rhythm.begin < best->begin) best = &rhythm;
    }
    return *best;
}

}  // namespace

std::optional<Loop> find_loop(const read::Trace& trace, Nanoseconds duration) {
    std::vector<Births> births(trace.series.size());
    for (const format::ActivityRecord& stretch : trace.activity) {
        const bool recurs = trace.series[stretch.series].allocations >= kFewestIterations;
        if (recurs && stretch.allocations >= 1) births[stretch.series].push_back(&stretch);
    }
    std::vector<Rhythm> rhythms;
    for (std::size_t series = 0; series < births.size(); ++series) {
        const bool lasts =
            births[series].size() >= kFewestIterations && births[series].back()->last_birth > duration / 4;
        if (lasts)
            add_rhythms(rhythms, series, births[series], trace.series[series].bytes,
                        std::max(static_cast<double>(duration), 1.0));
    }
    if (rhythms.empty()) return std::nullopt;
    const Rhythm& winner = winner_of(rhythms);
    return loop_of(winner, births[winner.series]);
}

}  // namespace memplace::analysis
