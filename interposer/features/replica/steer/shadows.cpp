#include "interposer/features/replica/steer/shadows.h"

#include "interposer/os/memory.h"
#include "interposer/os/proc.h"

namespace memplace::steer {
namespace {

Bytes overlap(Range one, Range other) {
    const Range both{std::max(one.begin, other.begin), std::min(one.end, other.end)};
    return both.empty() ? Bytes{0} : both.size();
}

}  // namespace

const char* reserve_shadows(const Layout& layout) {
    const auto [guard, rest] = layout.reserved();
    if (os::reserve_unused({guard.begin, rest.end})) {
        os::unmap(layout.originals());
        return nullptr;
    }
    if (os::address_space_limit() != kUnlimited)
        return "steering reserves 47 TiB of address space, and `ulimit -v` forbids that";
    return "steering needs the addresses from 38 to 85 TiB, and they are not free";
}

void release_shadows(const Layout& layout) {
    for (const Range range : layout.reserved()) os::unmap(range);
}

bool shadows_hold(const Layout& layout) {
    constexpr Address kStartOfKernel = Address{1} << 63;
    bool has_intruder = false;
    const auto [guard, rest] = layout.reserved();
    const std::array kept_empty{guard, Range{rest.begin, layout.all_copies().begin},
                                Range{layout.all_copies().end, rest.end},
                                Range{Layout::kEndOfAddresses, kStartOfKernel}};
    os::for_each_mapping([&](const os::Mapping& mapping) {
        if (mapping.rights.starts_with("---")) return;
        for (const Range range : kept_empty) has_intruder |= overlap(mapping.range, range) != 0;
    });
    return !has_intruder;
}

}  // namespace memplace::steer
