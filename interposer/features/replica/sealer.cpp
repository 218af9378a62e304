#include "interposer/features/replica/sealer.h"

#include <bit>
#include <cstring>

#include "interposer/features/replica/unseen_writers.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"

namespace memplace::replica {
namespace {

/// With a process that has the turn and shows nothing for it: it may be stopped, or another user's.
constexpr Nanoseconds kPatience = 2 * kSecond;
constexpr Nanoseconds kImpatience = 10 * kSecond;
/// Peers whose data is unlike ours have news all the time.
constexpr int kMostSearches = 4;

/// Maps a piece of the chunk at `chunk` to `distance` beyond it.
os::Error show(const Piece& piece, Address chunk, Address distance) {
    const Range target = piece.in(chunk + distance);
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

os::Error show(const Cover& cover, Address chunk, Address distance) {
    for (const Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) {
        if (const os::Error error = show(*piece, chunk, distance)) return error;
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

// Each chunk counts as mappings of its own, though the kernel joins neighbours: opening it must never fail.
Sealer::Sealer(Protection& protection, Catalog& catalog)
    : protection_(protection),
      catalog_(catalog),
      accounts_(protection.range()),
      most_mappings_(os::most_mappings() / 3 * 2) {}

void Sealer::forget(Account& account) {
    for (Cover& cover : account.covers) cover.clear(spare_);
    mappings_ -= std::exchange(account.mappings, 0);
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
        if (chunk.is_writable && (protection_.has_ended() || os::protect(chunk_at(address), os::Access::kRead) != 0))
            return protection_.open(address, chunk);
        account.is_sparse = chunk.state == Chunk::State::kWatched && is_too_sparse(address);
        if (account.is_sparse) protection_.open(address, chunk);
    });
    // No page can be pinned for writing from here on, so this look misses none.
    unseen_writers::look_for_held_pages();
}

/// With one copy nothing is steered, so the kernel's copy-on-write serves every writer, the kernel itself too.
void Sealer::leave_writable(Address address, Chunk& chunk, Account& account) {
    protection_.withdraw_shadows(chunk_at(address), chunk);
    account.own_pages = static_cast<std::uint32_t>(os::own_pages(chunk_at(address)).count());
    chunk.is_writable = true;
    os::protect(chunk_at(address), os::Access::kReadWrite);  // what it leaves protected is opened by a fault
}

os::Error Sealer::seal(const Batch& batch) {
    for (const Address address : batch.chunks) forget(*account_of(address));
    admit(batch);
    // The first place replaces the originals, which makes room for the others.
    for (std::size_t place = 0; place < batch.arrangement.count; ++place) {
        os::Error error = cover(batch, place);
        for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
            if (error == 0) error = install(batch, place, address, chunk, account);
        });
        if (error != 0) return error;
    }
    for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
        if (!batch.arrangement.has_shadows()) leave_writable(address, chunk, account);
        chunk.has_copies = batch.arrangement.has_shadows();
        account.version = batch.version;
        account.covered_at = os::now();
    });
    return 0;
}

/// Afterwards every piece of the batch in that place is zeroes or in a file.
os::Error Sealer::cover(const Batch& batch, std::size_t place) {
    const std::uint64_t key = batch.arrangement.all[place].key();
    os::Name turn;
    catalog_.look_around(key);
    unsigned incomplete = find_covers(batch, place);
    for (int search = 1; incomplete > 0 && !turn && search <= kMostSearches; ++search) {
        if (!await_turn(key, turn)) break;
        if (search < kMostSearches) turn = {};  // comparing needs no turn, and others may be waiting to do the same
        incomplete = find_covers(batch, place);
    }
    if (incomplete == 0) return 0;
    bool is_full = false;
    batch.check_room(batch.arrangement.all[place], is_full);
    return is_full ? ENOSPC : write_missing(batch, place, incomplete, !turn);
}

/// Returns how many chunks have missing pieces.
unsigned Sealer::find_covers(const Batch& batch, std::size_t place) {
    const std::uint64_t key = batch.arrangement.all[place].key();
    for (const Address address : batch.chunks) account_of(address)->covers[place].clear(spare_);
    unsigned incomplete = 0;
    for_each_protected(batch, [&](Address address, Chunk& chunk, Account& account) {
        Cover& cover = account.covers[place];
        if (!cover.find(address, address - batch.replicated.lane.begin, key, catalog_, spare_)) {
            protection_.open(address, chunk);
        } else if (!cover.is_complete()) {
            ++incomplete;
        }
    });
    return incomplete;
}

/// Returns whether peers have made copies in that place meanwhile. `turn` stays empty if patience runs out.
bool Sealer::await_turn(std::uint64_t place, os::Name& turn) {
    const Nanoseconds start = os::coarse_now();
    while ((turn = Catalog::try_turn(place)).error() == EADDRINUSE && start >= impatient_until_) {
        os::sleep(2 * kMillisecond);
        if (os::coarse_now() - start < kPatience) continue;
        if (catalog_.look_around(place)) return true;
        impatient_until_ = os::coarse_now() + kImpatience;
    }
    return catalog_.look_around(place);
}

os::Error Sealer::write_missing(const Batch& batch, std::size_t place, unsigned slots, bool is_out_of_turn) {
    CopyWriter writer(batch.arrangement.all[place], batch.replicated.is_bound(), slots, is_out_of_turn);
    std::array<std::optional<FilePage>, kMostSlots> slot_of{};
    for_each_protected(batch, [&](Address address, Chunk&, const Account& account) {
        const Cover& cover = account.covers[place];
        if (cover.is_complete()) return;
        const auto index = static_cast<std::size_t>(std::ranges::find(batch.chunks, address) - batch.chunks.begin());
        slot_of[index] = writer.begin_slot(address - batch.replicated.lane.begin,
                                           batch.replicated.wants_huge_pages() && count_pieces(cover) == 1);
        for (const Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) {
            if (piece->kind == Piece::Kind::kMissing) writer.write(piece->in(address));
        }
    });
    OpenCopy* open_copy = catalog_.add_own(writer.finish(), batch.arrangement.all[place].key());
    if (open_copy == nullptr) return writer.error() != 0 ? writer.error() : EMFILE;
    for (std::size_t index = 0; index < batch.chunks.size(); ++index) {
        if (const std::optional<FilePage> slot = slot_of[index])
            account_of(batch.chunks[index])->covers[place].complete(*open_copy, *slot);
    }
    catalog_.publish();
    return 0;
}

os::Error Sealer::install(const Batch& batch, std::size_t place, Address address, Chunk& chunk, Account& account) {
    const Cover& cover = account.covers[place];
    const CopySet shadows = batch.arrangement.has_shadows() ? batch.arrangement.all[place].serves : 0;
    const std::uint32_t mappings =
        count_pieces(cover) * (static_cast<std::uint32_t>(std::popcount(shadows)) + (place == 0 ? 1 : 0));
    if (!has_mappings_for(mappings)) return ENOMEM;
    account.mappings += mappings;
    mappings_ += mappings;

    if (chunk.state.exchange(Chunk::State::kSealed) != Chunk::State::kSealed) chunk.since = os::coarse_now();
    chunk.is_writable = false;
    chunk.may_have_shadows |= shadows != 0;
    os::Error error = place == 0 ? show(cover, address, 0) : 0;
    for (CopySet rest = shadows; rest != 0 && error == 0; rest &= rest - 1)
        error = show(cover, address, protection_.distances()[static_cast<std::size_t>(std::countr_zero(rest))]);
    if (error != 0) return error;
    // Once for each place, so that the kernel's account of the process shows it.
    const Address distance =
        place == 0 ? 0 : protection_.distances()[static_cast<std::size_t>(std::countr_zero(shadows))];
    for (Piece* piece = cover.pieces(); piece != nullptr; piece = piece->next) {
        if (piece->kind != Piece::Kind::kInFile) continue;
        os::populate_for_reading(piece->in(address + distance));
        piece->count_strays(address + distance, batch.arrangement.all[place].nodes);
    }
    return 0;
}

}  // namespace memplace::replica
