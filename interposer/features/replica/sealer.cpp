#include "interposer/features/replica/sealer.h"

#include <bit>
#include <cstring>

#include "interposer/features/replica/mapped_files.h"
#include "interposer/features/replica/steer/steering.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"

namespace memplace::replica {
namespace {

/// How long a process waits for one that has the turn and adds no copies, since that may be stopped, or another user's.
/// It waits as long again for each GiB of its own batch, which the other may be writing too.
constexpr Nanoseconds kPatience = 2 * kSecond;
constexpr Nanoseconds kImpatience = 10 * kSecond;
/// Peers whose data is unlike ours have news all the time.
constexpr int kMostSearches = 4;
/// So small a heap is sealed however sparse. Much of it is slabs that are partly filled, and its copies take little.
constexpr Bytes kSmallHeap = 4 * kMiB;

/// Maps a piece of the chunk that the program has at `chunk`, in the 2 MiB at `to`.
os::Error show(const Piece& piece, Address chunk, Address to) {
    const Range target = piece.in(to);
    if (piece.kind == Piece::Kind::kZeroes) return os::map_zeroes_over(target, os::Access::kRead);
    const Bytes page = os::page_size();
    const os::MemoryFile& file = piece.open_copy->file();
    if (piece.differing.none()) return file.map_over(target, piece.file_page * page);

    // Readers must never see the file's version of a page that differs, so the mapping is finished elsewhere.
    const Range draft = file.map_privately(piece.file_page * page, target.size());
    if (draft.empty()) return ENOMEM;
    for (unsigned index = piece.first; index < piece.end(); ++index) {
        if (!piece.differing[index]) continue;
        std::memcpy(reinterpret_cast<void*>(draft.begin + (index - piece.first) * page),
                    reinterpret_cast<const void*>(chunk + index * page), page);
    }
    if (const os::Error error = os::protect(draft, os::Access::kRead)) {
        os::unmap(draft);
        return error;
    }
    return os::replace_with_draft(draft, target.begin);
}

os::Error show(const Cover& cover, Address chunk, Address to) {
    for (const Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) {
        if (const os::Error error = show(*piece, chunk, to)) return error;
    }
    return 0;
}

/// Enough for any chunk. Making records under a chunk's lock could wait for a thread whose signal handler wants that.
void stock(metadata::Recycler<Piece>& spare) {
    std::array<Piece*, kMostPages / 2> pieces;
    for (Piece*& piece : pieces) piece = spare.take();
    for (Piece* piece : pieces) {
        if (piece != nullptr) spare.give(*piece);
    }
}

std::uint32_t count_pieces(const Cover& cover) {
    std::uint32_t count = 0;
    for (const Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) ++count;
    return count;
}

}  // namespace

void Sealer::forget(Account& account) {
    for (Cover& cover : account.covers) cover.clear(spare_);
    account.has_been_replaced = false;
    account.version = 0;
}

void Sealer::keep_one_copy(Address address, Chunk& chunk, Account& account) {
    {
        const Protection::Lock lock(protection_, address);
        if (chunk.file != nullptr) protection_.open(address, chunk);
        if (chunk.state == Chunk::State::kSealed) protection_.withdraw_shadows(address, chunk);
    }
    if (chunk.state == Chunk::State::kOpen) return forget(account);
    for (Cover& cover : std::span(account.covers).subspan(1)) cover.clear(spare_);
    account.version = 0;
}

/// Only the sealing thread protects chunks, so one that is not open has had the same contents since the batch began.
template <typename Each>
void Sealer::for_each_protected(const Batch& batch, const Each& each) {
    for (const Address address : batch.chunks) {
        stock(spare_);
        const Protection::Lock lock(protection_, address);
        Chunk& chunk = *protection_.find(address);
        if (chunk.state != Chunk::State::kOpen) each(address, chunk, *account_of(address));
    }
}

/// Afterwards the chunks of the batch are write-protected and fit to be replaced, or else open.
void Sealer::admit(const Batch& batch) {
    for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
        if (chunk.is_writable &&
            (protection_.has_ended() || os::protect(chunk.pages_of(address), os::Access::kRead) != 0))
            return protection_.open(address, chunk);
        if (chunk.state != Chunk::State::kWatched) return;
        const bool is_negligible =
            !chunk.is_adopted && batch.replicated.top - batch.replicated.lane.begin <= kSmallHeap;
        account.is_sparse = !chunk.is_read_only() && !is_negligible && is_too_sparse(chunk.pages_of(address));
        if (chunk.file != nullptr && chunk.spare == 0) chunk.spare = chunk.file->map_spare(chunk.pages_of(address));
        if (account.is_sparse || (chunk.file != nullptr && chunk.spare == 0)) protection_.open(address, chunk);
    });
    // No page can be pinned for writing from here on, so this look misses none.
    unseen_writers::look_for_held_pages();
}

/// With one copy nothing is steered, so the kernel's copy-on-write serves every writer, the kernel itself too.
void Sealer::leave_writable(Address address, Chunk& chunk, Account& account) {
    protection_.withdraw_shadows(address, chunk);
    if (chunk.is_read_only()) return;
    account.own_pages = static_cast<std::uint32_t>(os::own_pages(chunk.pages_of(address)).count());
    chunk.is_writable = true;
    os::protect(chunk.pages_of(address), os::Access::kReadWrite);  // what it leaves protected is opened by a fault
}

os::Error Sealer::seal(const Batch& batch) {
    for (const Address address : batch.chunks) forget(*account_of(address));
    admit(batch);
    std::array<Job, plan::kMaxCopies> jobs;
    CopySet incomplete = 0;
    for (std::size_t place = 0; place < batch.arrangement.count; ++place) {
        if (const os::Error error = find_missing(batch, place, jobs[place])) return error;
        if (jobs[place].slots > 0) incomplete |= only(static_cast<unsigned>(place));
    }
    threads_.run(batch.arrangement, incomplete, [&](std::size_t place) { write_missing(batch, place, jobs[place]); });
    for (std::size_t place = 0; place < batch.arrangement.count; ++place) {
        if (const os::Error error = take_written(batch, place, jobs[place])) return error;
    }
    for (std::size_t place = 0; place < batch.arrangement.count; ++place) {
        os::Error error = 0;
        for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
            if (error == 0) error = install(batch, place, address, chunk, account);
        });
        if (error != 0) return error;
    }
    for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
        if (!batch.arrangement.has_shadows()) leave_writable(address, chunk, account);
        chunk.has_copies = batch.arrangement.has_shadows();
        if (chunk.has_copies && chunk.is_all_there_is()) steer::show(address - chunk.shift, address);
        account.version = batch.version;
        account.covered_at = os::now();
    });
    return 0;
}

/// The job keeps the turn, if it has anything to write.
os::Error Sealer::find_missing(const Batch& batch, std::size_t place, Job& job) {
    const std::uint64_t key = batch.arrangement.all[place].key();
    const Nanoseconds patience = kPatience + kPatience * batch.chunks.size() / (kGiB / kChunk);
    catalog_.look_around(key);
    job.slots = find_covers(batch, place);
    for (int search = 1; job.slots > 0 && !job.turn && search <= kMostSearches; ++search) {
        if (!await_turn(key, patience, job.turn)) break;
        if (search < kMostSearches) job.turn = {};  // comparing needs no turn, and others may be waiting to do the same
        job.slots = find_covers(batch, place);
    }
    bool is_full = false;
    if (job.slots == 0) job.turn = {};
    if (job.slots > 0) batch.check_room(batch.arrangement.all[place], is_full);
    return is_full ? ENOSPC : 0;
}

/// Gives a slot to each chunk that has missing pieces, and returns their number.
unsigned Sealer::find_covers(const Batch& batch, std::size_t place) {
    const std::uint64_t key = batch.arrangement.all[place].key();
    for (const Address address : batch.chunks) account_of(address)->covers[place].clear(spare_);
    unsigned incomplete = 0;
    for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
        Cover& cover = account.covers[place];
        if (!cover.find(chunk.pages_of(address), address - batch.replicated.lane.begin, key, catalog_, spare_)) {
            protection_.open(address, chunk);
        } else if (!cover.is_complete()) {
            cover.slot = incomplete++ * pages_per_slot();
        }
    });
    return incomplete;
}

/// Returns whether peers have made copies in that place meanwhile. `turn` stays empty if patience runs out.
bool Sealer::await_turn(std::uint64_t place, Nanoseconds patience, os::Name& turn) {
    const Nanoseconds start = os::coarse_now();
    while ((turn = Catalog::try_turn(place)).error() == EADDRINUSE && start >= impatient_until_) {
        os::sleep(2 * kMillisecond);
        if (os::coarse_now() - start < patience) continue;
        if (catalog_.look_around(place)) return true;
        impatient_until_ = os::coarse_now() + kImpatience;
    }
    return catalog_.look_around(place);
}

/// This runs in a copy thread, beside those of the other places.
void Sealer::write_missing(const Batch& batch, std::size_t place, Job& job) {
    CopyWriter writer(batch.arrangement.all[place], batch.replicated.is_bound(), job.slots, !job.turn);
    // Each starts at another chunk, so that they seldom wait for the same lock.
    const std::size_t count = batch.chunks.size();
    for (std::size_t step = 0; step < count; ++step) {
        const Address address = batch.chunks[(place * count / batch.arrangement.count + step) % count];
        const Protection::Lock lock(protection_, address);
        const Chunk& chunk = *protection_.find(address);
        const Cover& cover = accounts_.find(address)->covers[place];
        if (chunk.state == Chunk::State::kOpen || cover.is_complete()) continue;
        writer.begin_slot(cover.slot, address - batch.replicated.lane.begin,
                          batch.replicated.wants_huge_pages() && chunk.is_whole() && count_pieces(cover) == 1);
        for (const Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) {
            if (piece->kind == Piece::Kind::kMissing) writer.write(cover.slot, piece->in(address - chunk.shift));
        }
    }
    job.file = writer.finish();
    job.error = writer.error();
}

/// Afterwards every piece of the batch in that place is zeroes or in a file.
os::Error Sealer::take_written(const Batch& batch, std::size_t place, Job& job) {
    if (job.slots == 0) return 0;
    OpenCopy* open_copy = catalog_.add_own(std::move(job.file), batch.arrangement.all[place].key());
    if (open_copy == nullptr) return job.error != 0 ? job.error : EMFILE;
    for_each_protected(batch, [&](Address, Chunk&, Account& account) { account.covers[place].complete(*open_copy); });
    catalog_.publish();
    job.turn = {};
    return 0;
}

os::Error Sealer::install(const Batch& batch, std::size_t place, Address address, Chunk& chunk, Account& account) {
    const Cover& cover = account.covers[place];
    const CopySet shadows = batch.arrangement.has_shadows() ? batch.arrangement.all[place].serves : 0;
    const auto views = static_cast<std::uint32_t>(std::popcount(shadows)) + (place == 0 ? 1 : 0);
    if (!protection_.mappings().take((count_pieces(cover) + 1UL) * views)) return ENOMEM;
    account.has_been_replaced = true;

    const Address in_program = address - chunk.shift;
    if (chunk.state.exchange(Chunk::State::kSealed) != Chunk::State::kSealed) chunk.since = os::coarse_now();
    chunk.is_aliased = chunk.is_writable = false;
    chunk.may_have_shadows |= shadows != 0;
    os::Error error = place == 0 ? show(cover, in_program, in_program) : 0;
    for (CopySet rest = shadows; rest != 0 && error == 0; rest &= rest - 1)
        error = show(cover, in_program,
                     address + protection_.distances()[static_cast<std::size_t>(std::countr_zero(rest))]);
    if (error != 0) return error;
    // Once for each place, so that the kernel's account of the process shows it.
    const Address view = place == 0
                             ? in_program
                             : address + protection_.distances()[static_cast<std::size_t>(std::countr_zero(shadows))];
    for (Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) {
        if (piece->kind != Piece::Kind::kInFile) continue;
        os::populate_for_reading(piece->in(view));
        piece->count_strays(view, batch.arrangement.all[place].nodes);
    }
    return 0;
}

}  // namespace memplace::replica
