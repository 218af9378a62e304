#include "interposer/features/replica/protection.h"

#include <bitset>
#include <cstdlib>
#include <cstring>

#include "interposer/features/replica/pages.h"
#include "interposer/features/replica/steer/steering.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/message.h"

namespace memplace::replica {
namespace {

using State = Chunk::State;

constexpr std::size_t kLocks = 1024;

/// The last fault of this thread that found its chunk open already.
struct LateFault {
    const Chunk* chunk;
    std::uint32_t openings;
    bool operator==(const LateFault&) const = default;
};
constinit thread_local LateFault late_fault{};

/// Calls `each` with every word of the chunk's `pinned` that `part` touches, and the part's bits in it.
void for_each_pin_word(Chunk& chunk, Range part, Callback<std::atomic<std::uint64_t>&, std::uint64_t> each) {
    const Bytes end = (part.end - 1) % kChunk / kSmallPage + 1;
    for (Bytes page = part.begin % kChunk / kSmallPage; page < end; page = round_down(page, 64) + 64) {
        const Bytes count = std::min<Bytes>(end - page, 64 - page % 64);
        each(chunk.pinned[page / 64], ~std::uint64_t{0} >> (64 - count) << page % 64);
    }
}

[[noreturn]] void stop_rather_than_mislead(os::Error error) {
    os::say("replicated memory cannot be made writable again (", Cause{error}, "); is vm.max_map_count used up?");
    std::abort();
}

}  // namespace

Protection::Protection(Range range, std::span<const Address> distances, Owner& owner)
    : range_(range), distances_(distances), owner_(owner), chunks_(range) {
    const Range memory = os::map_wiped_on_fork(kLocks * sizeof(Mutex));
    if (!memory.empty()) locks_ = {static_cast<Mutex*>(memory.data()), kLocks};
}

/// Calls `each` with the parts of any range that lie in one chunk, and that chunk.
template <typename Each>
void Protection::for_each_chunk(Range range, const Each& each) const {
    if (!range_.contains(range.begin)) return;
    for (Address begin = range.begin; begin < range.end; begin = chunk_at(begin).end) {
        Chunk* chunk = find(begin);
        if (chunk == nullptr) return;
        each(Range{begin, std::min(range.end, chunk_at(begin).end)}, *chunk);
    }
}

bool Protection::watch(Address address) {
    Chunk& chunk = *find(address);
    const Lock lock(*this, address);
    if (chunk.state != State::kOpen) return false;
    // Others first announce themselves and then look at the state, so one of us sees the other.
    chunk.state = State::kWatched;
    if (chunk.holds != 0 || chunk.used == 0 || chunk.is_pinned() || has_ended_) {
        chunk.state = State::kOpen;
        return false;
    }
    chunk.since = os::coarse_now();
    if (os::protect(chunk_at(address), os::Access::kRead) == 0) return true;
    // Undoing what little has changed splits no mapping, so it fails only where the call is refused altogether.
    os::protect(chunk_at(address), os::Access::kReadWrite);
    ++chunk.openings;
    chunk.state = State::kOpen;
    return false;
}

void Protection::open(Address address, Chunk& chunk) {
    if (chunk.state == State::kOpen) return;
    const Range range = chunk_at(address);
    withdraw_shadows(range, chunk);
    // On a mapping of a file, MADV_DONTNEED would not give zeroes, and the file would stay in memory.
    const bool is_remapped =
        chunk.state == State::kSealed && stop_writes(range, chunk) && make_anonymous(range, chunk.used != 0);
    if (chunk.state == State::kSealed) chunk.maps_file = !is_remapped;
    const os::Error error = is_remapped ? 0 : os::protect(range, os::Access::kReadWrite);
    if (error != 0 && !make_anonymous(range, true)) stop_rather_than_mislead(error);
    chunk.is_writable = false;
    chunk.since = os::coarse_now();
    ++chunk.openings;
    chunk.state = State::kOpen;
}

/// Returns whether the pages of a sealed chunk can be replaced without losing a write.
bool Protection::stop_writes(Range range, const Chunk& chunk) const {
    if (!chunk.is_writable || chunk.used == 0) return true;
    // Once it is protected, the kernel pins no more of it for writing.
    return !keeps_pages_ && os::protect(range, os::Access::kRead) == 0 && !unseen_writers::may_hold_pages();
}

void Protection::withdraw_shadows(Range range, Chunk& chunk) const {
    chunk.has_copies = false;
    if (!chunk.may_have_shadows) return;
    for (const Address distance : distances_) {
        const Range shadow{range.begin + distance, range.end + distance};
        if (!steer::has_reservation()) {
            os::unmap(shadow);
            continue;
        }
        if (os::map_zeroes_over(shadow, os::Access::kNone) == 0) continue;
        // This keeps the copy in memory until the chunk is sealed again, but nobody reads it.
        if (const os::Error error = os::protect(shadow, os::Access::kNone)) stop_rather_than_mislead(error);
    }
    chunk.may_have_shadows = false;
}

bool Protection::make_anonymous(Range range, bool keep_contents) {
    const Range fresh = os::map_aligned(kChunk);
    if (fresh.empty()) return false;
    const auto page = [](Range chunk, Bytes index) {
        return Range{chunk.begin + index * kSmallPage, chunk.begin + (index + 1) * kSmallPage};
    };
    std::bitset<kMostPages> has_data;
    for (std::size_t index = 0; keep_contents && index < kMostPages; ++index)
        has_data[index] = !is_zero(page(range, index));
    owner_.prepare(fresh, range.begin, is_small_waste(kMostPages - has_data.count(), has_data.count()));
    for (std::size_t index = 0; index < kMostPages; ++index) {
        if (has_data[index]) std::memcpy(page(fresh, index).data(), page(range, index).data(), kSmallPage);
    }
    return os::replace_with_draft(fresh, range.begin) == 0;
}

void Protection::open_for_write(Address address, Chunk& chunk) {
    if (chunk.state == State::kWatched) chunk.history.note_write_while_watched();
    if (chunk.state == State::kSealed) {
        chunk.history.note_write_while_sealed(os::coarse_now() - chunk.since);
        if (chunk.used != 0) owner_.on_sealed_written(address);
    }
    open(address, chunk);
}

bool Protection::on_fault(Address address) {
    Chunk* chunk = find(address);
    if (chunk == nullptr) return false;
    const Lock lock(*this, address);
    if (chunk->state != State::kOpen) {
        open_for_write(address, *chunk);
        return true;
    }
    // Another thread may have been faster. If the fault comes again with no opening between, it is the program's own.
    const LateFault fault{chunk, chunk->openings};
    return std::exchange(late_fault, fault) != fault;
}

Range Protection::hold(Range range) {
    Range held{range.begin, range.begin};
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        held.end = part.end;
        ++chunk.holds;
        if (chunk.state == State::kOpen) return;
        const Lock lock(*this, part.begin);
        open_for_write(part.begin, chunk);
    });
    return held;
}

void Protection::release(Range held) {
    for_each_chunk(held, [](Range, Chunk& chunk) { --chunk.holds; });
}

void Protection::pin(Range range) {
    range = hold(range);
    for_each_chunk(range, [](Range part, Chunk& chunk) {
        for_each_pin_word(chunk, part, [](std::atomic<std::uint64_t>& word, std::uint64_t bits) { word |= bits; });
    });
    release(range);
}

bool Protection::is_pinned(Address address) const {
    const Chunk* chunk = find(address);
    const Bytes page = address % kChunk / kSmallPage;
    return chunk != nullptr && (chunk->pinned[page / 64] >> page % 64 & 1) != 0;
}

bool Protection::detach_from_files(Range range) {
    bool is_detached = true;
    for_each_chunk(range, [&](Range part, const Chunk& chunk) {
        if (!chunk.maps_file) return;
        os::announce_release(part);
        is_detached &= os::map_zeroes_over(part, os::Access::kReadWrite) == 0;
    });
    return is_detached;
}

bool Protection::take(Range range) {
    for (Address begin = range.begin; begin < range.end; begin = chunk_at(begin).end) {
        if (chunks_.make(begin) == nullptr) return false;
    }
    range = hold(range);
    for_each_chunk(range, [](Range part, Chunk& chunk) { chunk.used += static_cast<std::uint32_t>(part.size()); });
    release(range);
    return true;
}

void Protection::give_back(Range range) {
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        // MPI keeps a buffer registered after its last use, and sealing may replace the pages once they are free.
        if (chunk.is_pinned()) os::announce_release(part);
        const Lock lock(*this, part.begin);
        if (chunk.is_pinned()) {  // and so open
            os::make_writable(part);
            for_each_pin_word(chunk, part, [](std::atomic<std::uint64_t>& word, std::uint64_t bits) { word &= ~bits; });
        }
        // Its neighbours keep their copies until these pages are taken or discarded.
        chunk.used -= std::min(static_cast<std::uint32_t>(part.size()), chunk.used.load());
        if (chunk.used != 0) return;
        open_for_write(part.begin, chunk);
        chunk.history.note_emptied();
    });
}

bool Protection::discard(Range range) {
    const Range held = hold(range);
    const bool discarded = detach_from_files(range) && os::discard_used(range) == 0;
    release(held);
    return discarded;
}

}  // namespace memplace::replica
