#include "interposer/observe/sample/stall_estimator.h"

#include <algorithm>
#include <utility>

#include "policy/base/hash.h"

namespace memplace::sample {
namespace {

constexpr Address kCacheLine = 64;
/// No prefetcher follows a longer stride.
constexpr Address kLongestStreamStride = 2048;

Address distance_between(const Access& one, const Access& other) {
    return std::max(one.address, other.address) - std::min(one.address, other.address);
}

/// Whether both come from the same operand of the same instruction.
bool are_alike(const Access& one, const Access& other) {
    return one.code == other.code && one.reads == other.reads;
}

/// The last access that is alike, or else the next. Null if the instruction ran only once.
const Access* neighbour_of(std::span<const Access> accesses, std::size_t index) {
    for (std::size_t earlier = index; earlier-- > 0;) {
        if (are_alike(accesses[earlier], accesses[index])) return &accesses[earlier];
    }
    for (const Access& later : accesses.subspan(index + 1)) {
        if (are_alike(later, accesses[index])) return &later;
    }
    return nullptr;
}

/// An instruction that jumps away and then comes back to just where it was, as over a banded matrix's vector, follows
/// several streams in turn. Returns their stride, or 0.
Address stride_of_streams(std::span<const Access> accesses, const Access& example) {
    const Access* last = nullptr;
    for (const Access& access : accesses) {
        if (!are_alike(access, example)) continue;
        const bool has_jumped = last != nullptr && distance_between(access, *last) > kLongestStreamStride;
        for (const Access* earlier = accesses.data(); has_jumped && earlier != last; ++earlier) {
            const Address stride = distance_between(access, *earlier);
            if (are_alike(*earlier, example) && stride > 0 && stride <= kCacheLine) return stride;
        }
        last = &access;
    }
    return 0;
}

/// The pattern of an access that is the first in its line, and how much of a miss it stands for.
std::pair<model::Pattern, double> miss_of(std::span<const Access> accesses, std::size_t index) {
    using model::Pattern;
    const auto part_of_line = [](Address stride) { return std::min(static_cast<double>(stride) / kCacheLine, 1.0); };
    const Access& access = accesses[index];
    const Access* neighbour = neighbour_of(accesses, index);
    if (neighbour == nullptr) return {Pattern::kStreamed, 0.5};  // the loop is longer than a burst
    const Address stride = distance_between(access, *neighbour);
    // A burst mostly begins within a line that the stream has already fetched.
    if (stride <= kLongestStreamStride) return {Pattern::kStreamed, neighbour > &access ? part_of_line(stride) : 1};
    if (const Address of_streams = stride_of_streams(accesses, access))
        return {Pattern::kStreamed, part_of_line(of_streams)};
    return {access.depth != neighbour->depth ? Pattern::kDependent : Pattern::kScattered, 1};
}

}  // namespace

void StallEstimator::estimate(const Burst& burst, std::span<Stall> stalls) {
    const std::span accesses = burst.accesses.first(stalls.size());
    double whole = model::kInstructionTime * std::max(burst.instructions, 1U);
    for (std::size_t index = 0; index < accesses.size(); ++index) {
        const Address line = accesses[index].address / kCacheLine;
        std::size_t first = 0;
        while (accesses[first].address / kCacheLine != line) ++first;
        stalls[first].writes |= accesses[index].writes;
        if (first != index) continue;

        Stall& stall = stalls[index];
        stall.is_new_line = true;
        stall.is_cached = stall.is_cached || accesses[index].is_variable || was_seen_lately(line);
        if (stall.is_cached) continue;
        const auto [pattern, lines] = miss_of(accesses, index);
        stall.pattern = pattern;
        whole += stall.time = lines * model::line_time(pattern);
    }
    for (Stall& stall : stalls) stall.time /= whole;
}

bool StallEstimator::was_seen_lately(Address line) {
    return std::exchange(lines_[slot_of(line, kLineBits)], line) == line;
}

}  // namespace memplace::sample
