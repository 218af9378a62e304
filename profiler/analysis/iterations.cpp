#include "profiler/analysis/iterations.h"

#include <algorithm>

#include "profiler/analysis/rhythm.h"

namespace memplace::analysis {
namespace {

std::vector<IterationRow> rows_between(const std::vector<format::IterationRecord>& starts) {
    std::vector<IterationRow> rows;
    for (std::size_t i = 1; i < starts.size(); ++i) {
        const format::IterationRecord& from = starts[i - 1];
        const format::IterationRecord& to = starts[i];
        rows.push_back({from.number, to.number - from.number, from.begin, to.begin - std::min(from.begin, to.begin),
                        std::max(to.allocations_before - from.allocations_before, 0.0),
                        std::max(to.frees_before - from.frees_before, 0.0)});
    }
    return rows;
}

/// The length that this share of the rows' iterations do not exceed.
Nanoseconds length_at(const std::vector<IterationRow>& rows, double share) {
    std::vector<Nanoseconds> lengths(rows.size());
    std::ranges::transform(rows, lengths.begin(), [](const IterationRow& row) { return row.duration / row.count; });
    std::ranges::sort(lengths);
    return lengths.empty() ? Nanoseconds{0}
                           : lengths[static_cast<std::size_t>(share * static_cast<double>(lengths.size() - 1))];
}

}  // namespace

Iterations iterations_of(const read::Process& process, const std::vector<read::Stack>& stacks) {
    const read::Trace& trace = process.trace;
    Iterations found{.function = trace.run.iteration_function.data()};
    if (trace.run.iterations > 0) {
        const bool is_marked = (trace.run.flags & format::RunRecord::kMarkedIterations) != 0;
        found.found_by = is_marked ? FoundBy::kMarks : FoundBy::kFunction;
        found.count = trace.run.iterations;
        found.rows = rows_between(trace.iterations);
    } else if (const std::optional<Loop> loop = find_loop(trace, process.duration)) {
        found.found_by = FoundBy::kAllocations;
        found.count = loop->count;
        found.is_estimate = loop->is_estimate;
        found.marker = stacks[process.usages[trace.series[loop->series].site].stack].id;
        found.rows = rows_between(loop->starts);
    }
    found.typical = length_at(found.rows, 0.5);
    return found;
}

Nanoseconds longest_short_life(const Iterations& iterations) {
    // A block may live from one end of an iteration to the other, and iterations differ in length.
    return std::max(iterations.typical * 3 / 2, length_at(iterations.rows, 0.95));
}

void add_iterations(Iterations& sum, const Iterations& other) {
    const auto [fewer, more] = std::minmax(sum.count, other.count);
    if (more - fewer > std::max<std::uint64_t>(more / 50, 1)) return;
    auto first = other.rows.begin();
    for (IterationRow& row : sum.rows) {
        while (first != other.rows.end() && first->first + first->count <= row.first) ++first;
        for (auto part = first; part != other.rows.end() && part->first < row.first + row.count; ++part) {
            const std::uint64_t common =
                std::min(row.first + row.count, part->first + part->count) - std::max(row.first, part->first);
            const double share = static_cast<double>(common) / static_cast<double>(part->count);
            row.allocations += share * part->allocations;
            row.frees += share * part->frees;
        }
    }
}

}  // namespace memplace::analysis
