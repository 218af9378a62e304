#include "interposer/features/replica/protection.h"

#include <bitset>
#include <cstdlib>
#include <cstring>

#include "interposer/features/replica/mapped_files.h"
#include "interposer/features/replica/pages.h"
#include "interposer/features/replica/steer/steering.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/memory_file.h"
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

Range shifted(Range range, Address distance) {
    return {range.begin + distance, range.end + distance};
}

Range overlap_of(Range one, Range other) {
    return {std::max(one.begin, other.begin), std::min(one.end, other.end)};
}

/// Empty unless one ends where the other begins.
Range joined(Range one, Range other) {
    if (one.end != other.begin && other.end != one.begin) return {};
    return {std::min(one.begin, other.begin), std::max(one.end, other.end)};
}

void set_part(Chunk& chunk, Range part) {
    chunk.front = static_cast<std::uint32_t>(part.begin - chunk_at(part.begin).begin);
    chunk.back = static_cast<std::uint32_t>(chunk_at(part.begin).end - part.end);
}

[[noreturn]] void stop_rather_than_mislead(os::Error error) {
    os::say("replicated memory cannot be given back to the program (", Cause{error}, "); is vm.max_map_count used up?");
    std::abort();
}

}  // namespace

Protection::Protection(Range range, std::span<const Address> distances, Owner& owner)
    : range_(range), distances_(distances), owner_(owner), chunks_(range) {
    const Range memory = os::map_wiped_on_fork(kLocks * sizeof(Mutex));
    if (!memory.empty()) locks_ = {static_cast<Mutex*>(memory.data()), kLocks};
}

void Protection::for_each_chunk(Range range, Callback<Range, Chunk&> each) const {
    if (!range_.contains(range.begin)) return;
    for (Address begin = range.begin; begin < range.end; begin = chunk_at(begin).end) {
        Chunk* chunk = find(begin);
        if (chunk == nullptr) return;
        each(Range{begin, std::min(range.end, chunk_at(begin).end)}, *chunk);
    }
}

bool Protection::watch(Address address, Chunk& chunk) {
    if (chunk.state != State::kOpen) return false;
    // Others first announce themselves and then look at the state, so one of us sees the other.
    chunk.state = State::kWatched;
    if (chunk.holds != 0 || chunk.used == 0 || chunk.is_pinned() || has_ended_for(chunk)) {
        chunk.state = State::kOpen;
        return false;
    }
    chunk.since = os::coarse_now();
    if (chunk.is_read_only() || os::protect(chunk.pages_of(address), os::Access::kRead) == 0) return true;
    // Undoing what little has changed splits no mapping, so it fails only where the call is refused altogether.
    os::protect(chunk.pages_of(address), os::Access::kReadWrite);
    ++chunk.openings;
    chunk.state = State::kOpen;
    return false;
}

void Protection::end(bool is_late, bool includes_read_only) {
    if (is_late) keeps_pages_ = true;
    if (includes_read_only) has_ended_for_all_ = true;
    has_ended_ = true;
    owner_.for_each_chunk_in_use([&](Address address, Chunk& chunk) {
        const Lock lock(*this, address);
        if (has_ended_for(chunk)) open(address, chunk);
    });
}

void Protection::open(Address address, Chunk& chunk) {
    if (chunk.is_ordinary()) return;
    mappings_.note_splits(chunk.may_have_shadows ? 1 + distances_.size() : 1);
    withdraw_shadows(address, chunk);
    give_back_pages(address, chunk);
    chunk.is_writable = false;
    chunk.since = os::coarse_now();
    ++chunk.openings;
    chunk.state = State::kOpen;
}

void Protection::give_back_pages(Address address, Chunk& chunk) {
    const Range pages = chunk.pages_of(address);
    const bool is_replaced = chunk.state == State::kSealed || chunk.is_aliased;
    if (chunk.kind == Chunk::Kind::kFile) {
        const Range spare{chunk.spare, chunk.spare + pages.size()};
        if (chunk.spare == 0) return;
        // A child that was forked just after the move finds nothing to move.
        const os::Error error = is_replaced ? os::move_mapping(spare, pages.begin) : 0;
        if (error != 0 && error != EFAULT) stop_rather_than_mislead(error);
        chunk.spare = 0;
        if (!is_replaced) os::unmap(spare);
        return;
    }
    // On a mapping of a file, MADV_DONTNEED would not give zeroes, and the file would stay in memory. But each chunk
    // that is copied back is a mapping of its own.
    const bool can_afford = !mappings_.is_overdrawn() || chunk.is_aliased;
    const bool is_remapped =
        is_replaced && can_afford && stop_writes(pages, chunk) && make_anonymous(address, chunk, chunk.used != 0);
    if (is_replaced) chunk.maps_file = !is_remapped;
    if (is_remapped) chunk.is_aliased = false;
    const os::Error error = is_remapped || chunk.is_read_only() ? 0 : os::protect(pages, os::Access::kReadWrite);
    if (error != 0 && !make_anonymous(address, chunk, true)) stop_rather_than_mislead(error);
}

/// Each chunk that is opened splits mappings. Before they run out, all are opened where they lie, which joins them.
void Protection::relieve_mappings() {
    if (!mappings_.is_overdrawn()) return;
    owner_.for_each_chunk_in_use([&](Address address, Chunk& chunk) {
        const Lock lock(*this, address);
        if (!chunk.is_read_only()) open_for_write(address, chunk);
    });
    mappings_.note_joined();
}

/// Returns whether the pages of a sealed chunk can be replaced without losing a write.
bool Protection::stop_writes(Range range, const Chunk& chunk) const {
    if ((!chunk.is_writable && !chunk.is_aliased) || chunk.used == 0) return true;
    // Once it is protected, the kernel pins no more of it for writing.
    return !keeps_pages_ && os::protect(range, os::Access::kRead) == 0 && !unseen_writers::may_hold_pages();
}

void Protection::withdraw_shadows(Address address, Chunk& chunk) const {
    chunk.has_copies = false;
    if (!chunk.may_have_shadows) return;
    if (chunk.is_all_there_is()) steer::hide(address - chunk.shift);
    for (const Address distance : distances_) {
        const Range shadow = shifted(chunk_at(address), distance);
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

bool Protection::make_anonymous(Address address, const Chunk& chunk, bool keep_contents) {
    const Range whole = os::map_aligned(kChunk);
    if (whole.empty()) return false;
    const Range pages = chunk.pages_of(address);
    const Range fresh = chunk.part_of(whole.begin);
    os::unmap({whole.begin, fresh.begin});
    os::unmap({fresh.end, whole.end});
    const auto page = [](Range range, std::size_t index) {
        return Range{range.begin + index * kSmallPage, range.begin + (index + 1) * kSmallPage};
    };
    const std::size_t count = pages.size() / kSmallPage;
    std::bitset<kMostPages> has_data;
    for (std::size_t index = 0; keep_contents && index < count; ++index) has_data[index] = !is_zero(page(pages, index));
    owner_.prepare(fresh, address, is_small_waste(kMostPages - has_data.count(), has_data.count()));
    for (std::size_t index = 0; index < count; ++index) {
        if (has_data[index]) std::memcpy(page(fresh, index).data(), page(pages, index).data(), kSmallPage);
    }
    if (chunk.is_read_only()) os::protect(fresh, os::Access::kRead);
    return os::replace_with_draft(fresh, pages.begin) == 0;
}

bool Protection::alias(Address address, Chunk& chunk) {
    auto* slot = std::ranges::find_if(
        aliases_, [&](Address other) { return other == 0 || other == address || !find(other)->is_aliased; });
    if (slot == aliases_.end() || !chunk.is_ordinary() || !watch(address, chunk)) return false;
    *slot = address;
    // A fork first announces itself, and then takes the lock of each chunk in the list.
    const Range pages = chunk.pages_of(address);
    const os::MemoryFile file = os::MemoryFile::create("memplace-written", pages.size(), os::Access::kReadWrite);
    const bool may_replace = file && forks_under_way_ == 0 && !unseen_writers::may_hold_pages();
    const Range draft = may_replace ? file.view(os::page_size(), os::Access::kReadWrite) : Range{};
    if (!draft.empty()) {
        owner_.prepare(draft, address, false);
        std::memcpy(draft.data(), pages.data(), pages.size());
        os::unmap(draft);
    }
    chunk.is_aliased = !draft.empty() && file.map_over(pages, 0, os::Access::kReadWrite) == 0;
    chunk.may_have_shadows = chunk.is_aliased;
    const auto show = [&](Address distance) {
        const Range shadow = shifted(chunk.part_of(address), distance);
        return file.map_over(shadow, 0, os::Access::kReadWrite) == 0 && os::protect(shadow, os::Access::kRead) == 0;
    };
    if (!chunk.is_aliased || !std::ranges::all_of(distances_, show)) {
        open(address, chunk);
        return false;
    }
    if (chunk.is_all_there_is()) steer::show(address - chunk.shift, address);
    ++chunk.openings;
    chunk.state = State::kOpen;
    return true;
}

void Protection::end_aliases() {
    for (const Address address : aliases_) {
        if (address == 0) continue;
        const Lock lock(*this, address);
        if (Chunk& chunk = *find(address); chunk.is_aliased) open(address, chunk);
    }
}

void Protection::before_fork() {
    ++forks_under_way_;
    end_aliases();
}

void Protection::after_fork(bool is_child) {
    if (!is_child) return static_cast<void>(--forks_under_way_);
    forks_under_way_ = 0;
    keeps_pages_ = false;  // nothing has hold of a child's pages
    end_aliases();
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
    relieve_mappings();
    const Lock lock(*this, address);
    if (chunk->is_read_only()) return false;
    if (chunk->is_aliased && chunk->state == State::kWatched &&
        os::protect(chunk->pages_of(address), os::Access::kReadWrite) == 0) {
        chunk->history.note_write_while_watched();
        chunk->since = os::coarse_now();
        ++chunk->openings;
        chunk->state = State::kOpen;
        return true;
    }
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
        if (chunk.is_ordinary()) return;
        relieve_mappings();
        const Lock lock(*this, part.begin);
        if (chunk.overlaps(part)) open_for_write(part.begin, chunk);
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
        if (!chunk.maps_file || chunk.is_read_only()) return;
        if (chunk.is_adopted) part = shifted(overlap_of(part, chunk.part_of(part.begin)), -chunk.shift);
        if (part.empty()) return;
        os::announce_release(part);
        is_detached &= os::map_zeroes_over(part, os::Access::kReadWrite) == 0;
    });
    return is_detached;
}

bool Protection::make_records(Range range) {
    for (Address begin = range.begin; begin < range.end; begin = chunk_at(begin).end) {
        if (chunks_.make(begin) == nullptr) return false;
    }
    return true;
}

bool Protection::take(Range range) {
    if (!make_records(range)) return false;
    range = hold(range);
    for_each_chunk(range, [](Range part, Chunk& chunk) { chunk.used += static_cast<std::uint32_t>(part.size()); });
    release(range);
    return true;
}

void Protection::give_back(Range range) {
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        // MPI keeps a buffer registered after its last use, and sealing may replace the pages once they are free.
        if (chunk.is_pinned()) os::announce_release(part);
        const auto size = static_cast<std::uint32_t>(part.size());
        // Under a rule that replicates on request, most chunks are never protected. They need no lock.
        if (chunk.openings == 0 && !chunk.is_pinned()) {
            ++chunk.holds;
            const bool is_untouched = chunk.is_ordinary() && !chunk.is_requested;
            if (is_untouched) chunk.used -= std::min(size, chunk.used.load());
            --chunk.holds;
            if (is_untouched) return;
        }
        const Lock lock(*this, part.begin);
        if (chunk.is_pinned()) {  // and so open
            os::make_writable(part);
            for_each_pin_word(chunk, part, [](std::atomic<std::uint64_t>& word, std::uint64_t bits) { word &= ~bits; });
        }
        // Its neighbours keep their copies until these pages are taken or discarded.
        chunk.used -= std::min(size, chunk.used.load());
        if (chunk.used != 0 && !(chunk.is_requested && chunk.overlaps(part))) return;
        chunk.used == 0 ? open_for_write(part.begin, chunk) : open(part.begin, chunk);
        chunk.history.note_emptied();
        chunk.is_requested = false;
        set_part(chunk, chunk_at(part.begin));
    });
}

bool Protection::discard(Range range) {
    const Range held = hold(range);
    const bool discarded = detach_from_files(range) && os::discard_used(range) == 0;
    release(held);
    return discarded;
}

void Protection::adopt(Range range, const Origin& origin) {
    if (!make_records(range)) return;
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        const Lock lock(*this, part.begin);
        if (chunk.used != 0) {
            // A reservation is opened piece by piece.
            part = joined(part, chunk.part_of(part.begin));
            if (part.empty() || chunk.rule != origin.rule || chunk.is_read_only() ||
                origin.kind != Chunk::Kind::kWritable)
                return;
            open(part.begin, chunk);
        } else {
            chunk.is_adopted = true;
            chunk.kind = origin.kind;
            chunk.rule = origin.rule;
            chunk.shift = origin.shift;
            chunk.file = origin.file;
            chunk.history = {};
            for (std::atomic<std::uint64_t>& word : chunk.pinned) word = 0;
            if (origin.file != nullptr) ++origin.file->users;
        }
        set_part(chunk, part);
        chunk.used = static_cast<std::uint32_t>(part.size());
    });
}

void Protection::disown(Range range, Contents contents) {
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        const Lock lock(*this, part.begin);
        const Range before = chunk.part_of(part.begin);
        if (chunk.used == 0 || !chunk.overlaps(part)) return;
        // Of the two sides of a hole, the first is still looked after.
        Range rest = part.begin > before.begin ? Range{before.begin, part.begin} : Range{part.end, before.end};
        if (contents == Contents::kGone && !chunk.is_ordinary()) {
            // What is left of it goes on as it is: a private mapping, which a write must not fault on.
            if (!rest.empty() && !chunk.is_read_only())
                os::protect(shifted(rest, -chunk.shift), os::Access::kReadWrite);
            rest = {};
            withdraw_shadows(part.begin, chunk);
            if (chunk.spare != 0) os::unmap({chunk.spare, chunk.spare + before.size()});
            chunk.spare = 0;
            chunk.is_aliased = chunk.is_writable = false;
            chunk.state = State::kOpen;
        }
        if (rest.empty() && contents != Contents::kKept) chunk.used = 0;
        open(part.begin, chunk);
        chunk.used = rest.empty() ? 0 : static_cast<std::uint32_t>(rest.size());
        if (!rest.empty()) return set_part(chunk, rest);
        chunk.is_requested = chunk.is_aliased = chunk.maps_file = false;
        if (chunk.file != nullptr) --std::exchange(chunk.file, nullptr)->users;
    });
}

void Protection::request(Range range) {
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        const Lock lock(*this, part.begin);
        if (chunk.used == 0) return;
        // A heap's chunk has one part, so that takes in whatever lies between the blocks that are asked for.
        const Range before = chunk.is_requested ? chunk.part_of(part.begin) : Range{};
        if (!before.empty()) part = {std::min(part.begin, before.begin), std::max(part.end, before.end)};
        if (!chunk.is_adopted && part != before) {
            open(part.begin, chunk);
            set_part(chunk, part);
        }
        chunk.is_requested = true;
    });
}

void Protection::withdraw_request(Range range) {
    for_each_chunk(range, [&](Range part, Chunk& chunk) {
        const Lock lock(*this, part.begin);
        if (!chunk.overlaps(part)) return;
        chunk.is_requested = false;
        open(part.begin, chunk);
    });
}

}  // namespace memplace::replica
