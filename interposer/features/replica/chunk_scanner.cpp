#include "interposer/features/replica/chunk_scanner.h"

#include <bit>

#include "interposer/features/replica/steer/steering.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/room.h"

namespace memplace::replica {
namespace {

/// A chunk that is too sparse to copy may be filled later.
constexpr Nanoseconds kSparseRest = 5 * kSecond;

/// Small batches keep the peak low, and large ones the number of files.
std::size_t batch_size(std::size_t sealed_chunks) {
    return std::clamp<std::size_t>(sealed_chunks / 16, 8, kMostSlots);
}

/// How long a batch that is not full waits for more, since each takes descriptors.
Nanoseconds time_to_gather(std::size_t files) {
    return (std::max<std::size_t>(files, 64) - 64) * 5 * kMillisecond;
}

bool should_move(const Account& account, std::size_t places) {
    const auto is_in_poor_file = [&](const Piece& piece) {
        return piece.open_copy != nullptr &&
               (piece.open_copy->is_retired || piece.open_copy->doubted_at > account.covered_at);
    };
    return std::ranges::any_of(std::span(account.covers).first(places),
                               [&](const Cover& cover) { return cover.has(is_in_poor_file); });
}

void add_sealed(const Arrangement& arrangement, const Account& account, Bytes used, Amounts<Bytes>& amounts) {
    amounts.sealed += used;
    for (std::size_t index = 0; const Place& place : arrangement.places()) {
        Bytes held = 0;
        for (const Piece* piece = account.covers[index++].pieces(); piece != nullptr; piece = piece->next) {
            if (piece->open_copy == nullptr) continue;
            const Bytes astray = place.is_interleaved() ? Bytes{0} : piece->strays * os::page_size();
            held += piece->count * os::page_size() - astray;
            amounts.strays_by_node[piece->node_of_strays] += astray;
            if (!piece->open_copy->is_own) amounts.saved += (piece->count - piece->differing.count()) * os::page_size();
        }
        (place.is_interleaved() ? amounts.interleaved
                                : amounts.by_copy[static_cast<std::size_t>(std::countr_zero(place.serves))]) += held;
    }
}

}  // namespace

template <typename Each>
void ChunkScanner::for_each_chunk(const Each& each) {
    for (Address address = replicated_.lane.begin; address < replicated_.top; address += kChunk) {
        Chunk* chunk = protection_.find(address);
        Account* account = chunk == nullptr ? nullptr : sealer_.account_of(address);
        if (account != nullptr) each(address, *chunk, *account);
    }
}

ChunkScanner::Outlook ChunkScanner::tend(const Conditions& conditions) {
    if (!replicated_.may_seal) return Outlook::kWatching;
    rearrange(conditions);
    survey(conditions);
    const bool is_due = ready_count_ == batch_size(sealed_count_) ||
                        (ready_count_ > 0 && os::coarse_now() - sealed_at_ >= time_to_gather(catalog_.files_in_use()));
    if (is_due) {
        if (!situation_.can_steer && are_apart(replicated_.homes(), situation_.wanted))
            replicated_.note(Obstacle::kNoSteering, conditions.why_not_steered, ", so the data is interleaved");
        seal_ready();
    }
    if (has_changed_) record();
    has_changed_ = is_due;
    return is_due ? Outlook::kSealing : watched_count_ > 0 ? Outlook::kWatching : Outlook::kSettled;
}

void ChunkScanner::rearrange(const Conditions& conditions) {
    situation_.wanted = replicated_.wanted(conditions.reachable);
    situation_.can_steer = conditions.why_not_steered == nullptr;
    if (situation_ == arranged_for_) return;
    arranged_for_ = situation_;
    const Arrangement arrangement = arrange(replicated_.homes(), situation_);
    if (arrangement == arrangement_) return;
    arrangement_ = arrangement;
    ++version_;
    CopySet counted = 0;
    for (const Place& place : arrangement_.places().subspan(1)) counted |= place.serves & -place.serves;
    replicated_.counted_shadows = counted;
}

void ChunkScanner::survey(const Conditions& conditions) {
    const Nanoseconds now = os::coarse_now();
    const std::size_t most_ready = batch_size(sealed_count_);
    ready_count_ = watched_count_ = pending_ = 0;
    std::size_t sealed = 0;
    Bytes unsealable = 0;
    for_each_chunk([&](Address address, Chunk& chunk, Account& account) {
        if (account.version != 0 && !has_shadows() && now >= account.checked_until)
            look_for_writes(address, chunk, account);
        if (chunk.state == Chunk::State::kOpen && std::exchange(account.is_ours, false)) {
            has_changed_ |= account.mappings > 0;
            sealer_.forget(account);
            account.due = chunk.since + (account.is_sparse ? kSparseRest : chunk.history.rest());
        }
        if (chunk.used == 0 || (!account.is_ours && chunk.state == Chunk::State::kSealed)) return;
        if (account.version == version_ && !should_move(account, arrangement_.count)) {
            ++sealed;
            return;
        }
        if (!account.is_ours && now >= std::max(account.due, paused_until_))
            consider(address, chunk, account, conditions.has_peers);
        if (account.is_ours && now >= account.due && ready_count_ < most_ready) ready_[ready_count_++] = address;
        const bool is_hopeless = chunk.history.keeps_being_written() || chunk.is_pinned() || account.is_sparse;
        (is_hopeless ? unsealable : pending_) += chunk.used.load();
        watched_count_ += account.is_ours ? 1 : 0;
    });
    sealed_count_ = sealed;
    has_changed_ |= std::exchange(unsealable_, unsealable) != unsealable;
    is_rushed_ = false;
}

/// A write to a writable chunk gives it a page of its own beside the copy's. Opening it lets the copy go.
void ChunkScanner::look_for_writes(Address address, Chunk& chunk, Account& account) {
    // A look takes about 20 microseconds, so those at a large heap are spread out.
    account.checked_until = os::coarse_now() + 200 * kMillisecond + sealed_count_ * 4 * kMillisecond;
    if (os::own_pages(chunk_at(address)).count() <= account.own_pages) return;
    const Protection::Lock lock(protection_, address);
    if (chunk.is_writable) protection_.open_for_write(address, chunk);
}

/// Starts to watch an open chunk, if that is worth it.
void ChunkScanner::consider(Address address, const Chunk& chunk, Account& account, bool eager) {
    const Nanoseconds now = os::coarse_now();
    // Asking again takes a system call for each chunk, so it is rarer in a large heap.
    account.due = now + 100 * kMillisecond + (replicated_.top - replicated_.lane.begin) / kChunk * 20'000;
    if (protection_.has_ended() || chunk.is_pinned() || !os::has_resident_pages(chunk_at(address))) return;
    const std::size_t mappings = 1 + (has_shadows() ? protection_.distances().size() : 0);
    if (!sealer_.has_mappings_for((watched_count_ + 1) * mappings)) {
        return replicated_.note(Obstacle::kNoMappings,
                                "vm.max_map_count allows too few mappings, so some of the data is not replicated");
    }
    // A forked child may have inherited it watched.
    account.is_ours = protection_.watch(address) || chunk.state == Chunk::State::kWatched;
    if (account.is_ours) account.due = is_rushed_ ? Nanoseconds{0} : now + chunk.history.quiet_needed(eager);
}

void ChunkScanner::seal_ready() {
    const auto check_room = [&](const Place& place, bool& is_full) { is_full = !fits(place); };
    const os::Error error =
        sealer_.seal({replicated_, arrangement_, version_, {ready_.data(), ready_count_}, check_room});
    if (error != 0 && situation_ == arranged_for_) pause(error);  // else the next round tries other places
    if (has_shadows()) steer::expect_new_reads();
    sealed_at_ = os::coarse_now();
    has_changed_ = true;
}

bool ChunkScanner::fits(const Place& place) {
    if (place.is_interleaved()) return true;
    const Node node = *place.nodes.begin();
    const plan::CopyHome& home = replicated_.homes()[static_cast<std::size_t>(std::countr_zero(place.serves))];
    // A single copy only takes the place of the original, and the kernel finds room for what its node cannot hold.
    if (!has_shadows() && node == home.second) return true;

    const auto further_copies = static_cast<Bytes>(&place - arrangement_.all.data());
    const bool fits_cgroup = further_copies == 0 || pending_ * further_copies <= os::room_in_cgroup();
    Bytes room = replicated_.is_bound() ? os::room_on_node(node) : kUnlimited;
    for_each_chunk([&](Address address, const Chunk& chunk, const Account&) {  // sealing frees the originals
        if (room >= pending_ || chunk.state == Chunk::State::kSealed || chunk.history.keeps_being_written()) return;
        if (os::node_of_page(address + address / kChunk % kMostPages * kSmallPage) == node) room += chunk.used.load();
    });
    if (fits_cgroup && room >= pending_) return true;

    note_full(replicated_.homes(), node, situation_);
    if (!fits_cgroup) note_full(replicated_.homes(), home.second, situation_);
    replicated_.note(Obstacle::kNoRoom, "a copy of ", pending_ / kMiB, " MiB on node ", node, " would not fit",
                     fits_cgroup ? "" : " under the cgroup's memory limit", ", so its threads read other memory");
    return false;
}

/// Leaves all that is not sealed yet to the program, for a while.
void ChunkScanner::pause(os::Error error) {
    replicated_.note(Obstacle::kNoCopies, "a copy cannot be made (", Cause{error},
                     "), so some of the data is not replicated");
    paused_until_ = os::coarse_now() + 60 * kSecond;
    for_each_chunk([&](Address address, Chunk& chunk, const Account& account) {
        if (!account.is_ours || (account.version == version_ && !should_move(account, arrangement_.count))) return;
        const Protection::Lock lock(protection_, address);
        protection_.open(address, chunk);
    });
}

void ChunkScanner::record() {
    Amounts<Bytes> amounts{};
    for_each_chunk([&](Address, const Chunk& chunk, const Account& account) {
        if (account.version == version_) return add_sealed(arrangement_, account, chunk.used.load(), amounts);
        if (chunk.is_pinned()) {
            amounts.pinned += chunk.used.load();
        } else if (chunk.history.keeps_being_written()) {
            amounts.written += chunk.used.load();
        } else if (account.is_sparse) {
            amounts.sparse += chunk.used.load();
        }
    });
    // The figures stay those of the peak, until a new arrangement is wholly in place.
    const bool is_rearranged = recorded_version_ != version_ && ready_count_ == 0 && amounts.sealed > 0;
    if (amounts.sealed < recorded_.sealed && !is_rearranged) {
        const Amounts<Bytes> now = std::exchange(amounts, recorded_);
        amounts.pinned = now.pinned;
        amounts.written = now.written;
        amounts.sparse = now.sparse;
    } else {
        recorded_version_ = version_;
        for (const Place& place : arrangement_.places())
            replicated_.figures().node_of_copy[static_cast<std::size_t>(std::countr_zero(place.serves))] =
                *place.nodes.begin();
    }
    amounts.pinned = std::max(amounts.pinned, recorded_.pinned);
    amounts.written = std::max(amounts.written, recorded_.written);
    if (const Bytes& most = *std::ranges::max_element(amounts.strays_by_node); most > amounts.sealed / 100) {
        replicated_.note(Obstacle::kNoRoom, "the kernel has put part of a copy on node ",
                         &most - amounts.strays_by_node.data(), ", since the node that it was meant for is full");
    }
    replicated_.figures().add(amounts, recorded_);
    recorded_ = amounts;
}

}  // namespace memplace::replica
