#include "interposer/arch/x86_64/code/space.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <utility>

#include "interposer/loader/objects.h"
#include "interposer/observe/code/hook.h"
#include "interposer/os/executable.h"
#include "interposer/os/memory.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/support/lock.h"

namespace memplace::code {
namespace {

constexpr Bytes kAlignment = 64;
constexpr Bytes kLongestReach = 2 * kGiB - 64;
/// Below this, a null pointer with an offset should go on faulting.
constexpr Address kLowest = kMiB;

struct Area {
    Range unused;
    CopyModule library;
};

constinit std::array<Area, 64> areas{};
constinit std::size_t area_count = 0;
/// Kept free below the libraries, where the jumps at their functions' entries can lead: see detour.h.
constinit Range ground;
constinit std::atomic<bool> ground_is_busy{false};

bool reaches(Range room, Range reach) {
    return std::max(room.end, reach.end) - std::min(room.begin, reach.begin) <= kLongestReach;
}

bool may_map(Range range) {
    const Range stack = os::room_of_main_stack();
    return range.begin >= kLowest && !range.empty() && (range.end <= stack.begin || range.begin >= stack.end);
}

Range map_near(Range reach, Bytes size) {
    constexpr Bytes kStep = 8 * kMiB;
    const auto take = [&](Address begin) {
        const Range range{begin, begin + size};
        return may_map(range) && reaches(range, reach) && os::map_code(range);
    };
    const Address base = round_down(reach.begin, os::page_size());
    for (Bytes gap = size + kStep; gap < std::min<Bytes>(base, kLongestReach); gap += kStep) {
        if (take(base - gap)) return {base - gap, base - gap + size};
    }
    // An executable that is not PIE has its heap above it, which grows until it meets us and then goes on by mmap. It
    // gets all the room that it can have without covering the nearest place to which any entry can jump.
    for (Bytes gap = 0x6b00'0000; gap >= kStep; gap -= kStep) {
        if (take(base + gap)) return {base + gap, base + gap + size};
    }
    return take(kLowest) ? Range{kLowest, kLowest + size} : Range{};
}

void add_library(Address hint) {
    Area& area = areas[area_count];
    if (!area.library.load(hint)) return;
    area.unused = area.library.room_for_code();
    ++area_count;
}

Room take_from(bool wants_library, Range reach, Bytes size) {
    for (Area& area : std::span(areas).first(area_count)) {
        const Range range{area.unused.begin, area.unused.begin + round_up(size, kAlignment)};
        if (range.end > area.unused.end || !reaches(range, reach)) continue;
        if (wants_library && !area.library.takes_functions()) continue;
        area.unused.begin = range.end;
        return {range, wants_library ? &area.library : nullptr};
    }
    return {};
}

}  // namespace

void prepare_space() {
    if (const std::optional<loader::LoadedObject> executable = loader::find_loaded(getauxval(AT_PHDR))) {
        const Range free = map_near(executable->extent(), CopyModule::kSize);
        os::unmap(free);
        if (!free.empty()) add_library(free.begin);
    }
    add_library(0);
    if (os::address_space_limit() == kUnlimited) ground = os::map_inaccessible(512 * kMiB);
}

void release_spare_addresses() {
    constexpr int kMostTries = 1000;  // a forked child may find it busy for ever
    for (int tries = 0; tries < kMostTries; ++tries, os::sleep(kMillisecond)) {
        const TryLock lock(ground_is_busy);
        if (!lock) continue;
        const Range spare = std::exchange(ground, {});
        if (spare.empty()) return;
        os::for_each_mapping([&](const os::Mapping& mapping) {
            if (mapping.rights.starts_with("---"))
                os::unmap({std::max(mapping.range.begin, spare.begin), std::min(mapping.range.end, spare.end)});
        });
        return;
    }
}

Room take_room(Range reach, Bytes size) {
    if (const Room room = take_from(false, reach, size); !room.range.empty() || area_count == areas.size()) return room;
    const Range fresh = map_near(reach, round_up(size, 256 * kKiB));
    if (fresh.empty()) return {};
    areas[area_count++].unused = fresh;
    return take_from(false, reach, size);
}

Room take_room_in_library(Range reach, Bytes size) {
    return take_from(true, reach, size);
}

bool take_exactly(Range range) {
    const Range pages{round_down(range.begin, os::page_size()), round_up(range.end, os::page_size())};
    const TryLock lock(ground_is_busy);
    if (!lock || !ground.contains(pages.begin) || pages.end > ground.end) return may_map(pages) && os::map_code(pages);
    return !os::is_readable(pages.begin) && !os::is_readable(pages.end - sizeof(Address)) && os::WritableCode(pages);
}

}  // namespace memplace::code
