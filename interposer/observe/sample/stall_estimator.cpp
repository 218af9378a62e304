#include "interposer/observe/sample/stall_estimator.h"

#include <algorithm>
#include <utility>

#include "policy/base/hash.h"

namespace memplace::sample {
namespace {

constexpr Address kCacheLine = 64;
/// No prefetcher follows a longer stride.
constexpr Address kLongestStreamStride = 2048;

/// The last access by the same operand of the same instruction, or else the next. Null if it ran only once.
const Access* neighbour_of(std::span<const Access> accesses, std::size_t index) {
    const auto is_alike = [&](const Access& other) {
        return other.code == accesses[index].code && other.reads == accesses[index].reads;
    };
    for (std::size_t earlier = index; earlier-- > 0;) {
        if (is_alike(accesses[earlier])) return &accesses[earlier];
    }
    const std::span later = accesses.subspan(index + 1);
    const auto next = std::ranges::find_if(later, is_alike);
    return next == later.end() ? nullptr : &*next;
}

/// The pattern of an access that is the first in its line, and how much of a miss it stands for.
std::pair<model::Pattern, double> miss_of(std::span<const Access> accesses, std::size_t index) {
    const Access& access = accesses[index];
    const Access* neighbour = neighbour_of(accesses, index);
    if (neighbour == nullptr) return {model::Pattern::kStreamed, 0.5};  // the loop is longer than a burst
    const Address stride = std::max(access.address, neighbour->address) - std::min(access.address, neighbour->address);
    if (stride > kLongestStreamStride)
        return {access.depth != neighbour->depth ? model::Pattern::kDependent : model::Pattern::kScattered, 1};
    // A burst mostly begins within a line that the stream has already fetched.
    const bool is_first = neighbour > &access;
    return {model::Pattern::kStreamed, is_first ? std::min(static_cast<double>(stride) / kCacheLine, 1.0) : 1};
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
        stall.is_cached |= was_seen_lately(line);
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
