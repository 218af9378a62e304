#include "interposer/arena/stripes.h"

#include <atomic>

#include "interposer/os/memory.h"

namespace memplace::arena {
namespace {

constexpr std::uint32_t kMostAddedMappings = 16'384;
constexpr Bytes kSmallestBoundSlices = kMiB;
constexpr Bytes kSmallestBoundWeights = 32 * kMiB;

constinit std::atomic<std::uint32_t> added_mappings{0};

void prefer(const Backing& backing, Range range, Node node) {
    if (const os::Error error = os::bind(range, plan::Binding::kPrefer, {node}))
        backing.report(Trouble::kBindRefused, error);
}

std::uint64_t periods_in(const plan::Placement& placement, Bytes size) {
    return placement.is_sliced() ? 1 : std::clamp<std::uint64_t>(size / (8 * kMiB), 1, 64);
}

Pattern pattern_of(const plan::Placement& placement, Range block) {
    const std::uint64_t periods = periods_in(placement, block.size());
    return {placement.stripes, block.begin, (block.size() + periods - 1) / periods, os::page_size()};
}

void fault_in_stripes(const Backing& backing, const Pattern& pattern, Range range) {
    for (std::size_t i = 0; i < pattern.stripes.size(); ++i) {
        prefer(backing, range, pattern.stripes[i].node);
        pattern.for_each_part(range, i, [](Range part) {
            for (Address page = part.begin; page < part.end; page += os::page_size())
                *reinterpret_cast<volatile char*>(page) = 0;
        });
    }
    backing.bind(range);
}

}  // namespace

bool claim_mappings(std::uint32_t count) {
    if (added_mappings.fetch_add(count) + count <= kMostAddedMappings) return true;
    added_mappings.fetch_sub(count);
    return false;
}

Bytes smallest_laid_out_alone(const plan::Placement& placement) {
    if (!placement.is_striped()) return kUnlimited;
    return placement.is_sliced() ? Bytes{0} : kSmallestBoundWeights;
}

void bind_stripes(const Backing& backing, Range block) {
    const Pattern pattern = pattern_of(backing.placement(), block);
    for (std::size_t i = 0; i < pattern.stripes.size(); ++i)
        pattern.for_each_part(block, i, [&](Range part) { prefer(backing, part, pattern.stripes[i].node); });
}

std::uint32_t mappings_of_stripes(const plan::Placement& placement, Bytes size) {
    return static_cast<std::uint32_t>(periods_in(placement, size) * placement.stripes.size() + 1);
}

std::uint32_t lay_out(const Backing& backing, Range block, Range untouched) {
    const plan::Placement& placement = backing.placement();
    if (!placement.is_striped() || untouched.empty()) return 0;
    const bool slices = placement.is_sliced();
    const std::uint32_t mappings = mappings_of_stripes(placement, block.size());
    if (block.size() >= (slices ? kSmallestBoundSlices : kSmallestBoundWeights) && claim_mappings(mappings)) {
        bind_stripes(backing, block);
        return mappings;
    }
    // By address, so that the weights hold over many small blocks, and for pages that are used again.
    const Bytes page = placement.wants_transparent_huge_pages() ? backing.granule() : os::page_size();
    Pattern shared{placement.stripes, 0, 0, page};
    for (const plan::Stripe& stripe : placement.stripes) shared.period += stripe.weight * page;
    fault_in_stripes(backing, slices ? pattern_of(placement, block) : shared, untouched);
    return 0;
}

void undo_layout(const Backing& backing, Range block, std::uint32_t mappings) {
    if (backing.placement().is_striped()) backing.bind(block);
    added_mappings.fetch_sub(mappings);
}

}  // namespace memplace::arena
