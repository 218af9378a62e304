#include "interposer/features/replica/chunk_scanner.h"

#include <bit>

#include "interposer/features/replica/mapped_files.h"
#include "interposer/features/replica/steer/steering.h"
#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "interposer/os/room.h"

namespace memplace::replica {
namespace {

/// A chunk that is too sparse to copy may be filled later.
constexpr Nanoseconds kSparseRest = 5 * kSecond;

/// Putting an alias in place and ending it each copy the chunk.
constexpr Nanoseconds kAliasRest = 2 * kSecond;

/// How long a batch that is not full waits for more, since each takes mappings and descriptors.
Nanoseconds time_to_gather(std::size_t files, std::size_t lacking_chunks) {
    return (std::max<std::size_t>(files, 64) - 64) * 5 * kMillisecond +
           std::min(lacking_chunks * 8 * kMillisecond, 2 * kSecond);
}

/// A copy of what the program has hardly read would only take memory.
bool is_in_use(Range pages, const Chunk& chunk) {
    return chunk.is_read_only() ? 2 * os::mapped_pages(pages) >= pages.size() / os::page_size()
                                : os::has_resident_pages(pages);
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
    const auto [mappings, stand_ins] = adoption_.in_use();
    for (const Range range : {Range{replicated_.lane.begin, replicated_.top}, mappings, stand_ins}) {
        const bool is_heap = range.begin == replicated_.lane.begin && !replicated_.lane.empty();
        protection_.chunks().for_each(range, [&](Address address, Chunk& chunk) {
            if (!is_heap && (!chunk.is_adopted || chunk.rule != replicated_.index)) return;
            if (!replicated_.wants(chunk) && chunk.openings == 0) return;
            if (Account* account = sealer_.account_of(address)) each(address, chunk, *account);
        });
    }
}

/// Each batch is a file, and so a mapping, in each place. Batches grow with what is sealed, so that a table of any size
/// has few. Small ones keep the peak low: one copy exceeds its original by a sixteenth, and several never exceed what
/// they will come to.
std::size_t ChunkScanner::batch_size() const {
    const std::size_t size =
        has_shadows() ? std::min<std::size_t>(sealed_count_, pending_ / kChunk) / 2 : sealed_count_ / 16;
    return std::clamp<std::size_t>(size, 8, kMostSlots);
}

ChunkScanner::Outlook ChunkScanner::tend(const Conditions& conditions) {
    if (!replicated_.may_seal) return Outlook::kWatching;
    rearrange(conditions);
    const std::size_t wanted = batch_size();
    survey(conditions);
    if (has_changed_) count_holdings();
    if (spare_.is_short() && takes_extra_memory()) return Outlook::kSettled;
    if (ready_count_ == 0 || gathering_since_ == 0)
        gathering_since_ = ready_count_ == 0 ? Nanoseconds{0} : os::coarse_now();
    const std::size_t lacking = std::clamp<std::size_t>(pending_ / kChunk, ready_count_, wanted) - ready_count_;
    const bool is_due =
        ready_count_ == wanted ||
        (ready_count_ > 0 && os::coarse_now() - gathering_since_ >= time_to_gather(catalog_.files_in_use(), lacking));
    if (is_due) {
        if (!situation_.can_steer && are_apart(replicated_.homes(), situation_.wanted))
            replicated_.note(Obstacle::kNoSteering, conditions.why_not_steered, ", so the data is interleaved");
        seal_ready();
        count_holdings();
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
    const std::size_t most_ready = batch_size();
    ready_count_ = watched_count_ = pending_ = pending_of_files_ = 0;
    std::size_t sealed = 0;
    std::size_t aliased = 0;
    std::size_t chunks = 0;
    Bytes unsealable = 0;
    for_each_chunk([&](Address address, Chunk& chunk, Account& account) {
        if (account.version != 0 && !has_shadows() && !chunk.is_read_only() && now >= account.checked_until)
            look_for_writes(address, chunk, account);
        if (chunk.state == Chunk::State::kOpen && std::exchange(account.is_ours, false)) {
            has_changed_ |= account.has_been_replaced;
            sealer_.forget(account);
            account.due = chunk.since + (account.is_sparse ? kSparseRest : chunk.history.rest());
        }
        if (chunk.used == 0 || !replicated_.wants(chunk) || (!account.is_ours && chunk.state == Chunk::State::kSealed))
            return;
        ++chunks;
        if (account.version == version_ && !should_move(account, arrangement_.count)) {
            ++sealed;
            return;
        }
        // Few are aliased, and only beside more that are sealed, since a fork must copy them back.
        if (has_shadows() && conditions.loads_meet_unsealed_parts && aliased_count_ < sealed_count_)
            alias(address, chunk, account);
        aliased += chunk.is_aliased ? 1 : 0;
        if (!account.is_ours && now >= std::max(account.due, paused_until_))
            consider(address, chunk, account, conditions.has_peers);
        if (account.is_ours && now >= account.due && ready_count_ < most_ready) ready_[ready_count_++] = address;
        const bool is_hopeless =
            chunk.history.keeps_being_written() || chunk.is_pinned() || account.is_sparse || account.is_refused;
        (is_hopeless ? unsealable : pending_) += chunk.counted_bytes();
        if (!is_hopeless && chunk.is_read_only()) pending_of_files_ += chunk.counted_bytes();
        watched_count_ += account.is_ours ? 1 : 0;
    });
    chunk_count_ = chunks;
    sealed_count_ = sealed;
    aliased_count_ = aliased;
    has_changed_ |= std::exchange(unsealable_, unsealable) != unsealable;
    is_rushed_ = false;
}

/// A write to a writable chunk gives it a page of its own beside the copy's. Opening it lets the copy go.
void ChunkScanner::look_for_writes(Address address, Chunk& chunk, Account& account) {
    // A look takes about 20 microseconds, so those at a large heap are spread out.
    account.checked_until = os::coarse_now() + 200 * kMillisecond + sealed_count_ * 4 * kMillisecond;
    if (os::own_pages(chunk.pages_of(address)).count() <= account.own_pages) return;
    const Protection::Lock lock(protection_, address);
    if (chunk.is_writable) protection_.open_for_write(address, chunk);
}

/// Starts to watch an open chunk, if that is worth it.
void ChunkScanner::consider(Address address, Chunk& chunk, Account& account, bool eager) {
    const Nanoseconds now = os::coarse_now();
    // Asking again takes a system call for each chunk, so it is rarer in a large heap.
    account.due = now + 100 * kMillisecond + chunk_count_ * 20'000;
    if (protection_.has_ended_for(chunk) || chunk.is_pinned() || !is_in_use(chunk.pages_of(address), chunk)) return;
    if (!protection_.mappings().take(2)) {
        return replicated_.note(Obstacle::kNoMappings,
                                "vm.max_map_count allows too few mappings, so some of the data is not replicated");
    }
    const Protection::Lock lock(protection_, address);
    if (!replicated_.wants(chunk) || (chunk.is_adopted && chunk.rule != replicated_.index)) return;
    account.is_refused = chunk.file != nullptr && !chunk.file->may_be_copied();
    if (account.is_refused) return;
    // A forked child may have inherited it watched.
    account.is_ours = protection_.watch(address, chunk) || chunk.state == Chunk::State::kWatched;
    if (account.is_ours)
        account.due = is_rushed_ ? Nanoseconds{0} : now + chunk.history.quiet_needed(eager || chunk.is_read_only());
}

/// A lookup that may come to a written chunk needs a check for each read, unless the shadows show that chunk too.
void ChunkScanner::alias(Address address, Chunk& chunk, Account& account) {
    if (!chunk.history.keeps_being_written() || !chunk.is_ordinary() || chunk.shift != 0 ||
        os::coarse_now() < account.alias_due)
        return;
    account.alias_due = os::coarse_now() + kAliasRest;
    const Protection::Lock lock(protection_, address);
    const Range pages = chunk.pages_of(address);
    if (chunk.is_read_only() || !replicated_.wants(chunk) ||
        2 * os::mapped_pages(pages) < pages.size() / os::page_size())
        return;
    if (!protection_.mappings().take(2 * (1 + protection_.distances().size())) || !protection_.alias(address, chunk))
        return;
    ++aliased_count_;
    steer::expect_new_reads();
}

void ChunkScanner::seal_ready() {
    const auto check_room = [&](const Place& place, bool& is_full) { is_full = !fits(place); };
    steer::set_copying(has_shadows());
    const os::Error error =
        sealer_.seal({replicated_, arrangement_, version_, {ready_.data(), ready_count_}, check_room});
    if (error != 0 && situation_ == arranged_for_) pause(error);  // else the next round tries other places
    if (has_shadows()) steer::expect_new_reads();
    steer::set_copying(false);
    gathering_since_ = 0;
    has_changed_ = true;
}

void ChunkScanner::count_holdings() {
    holdings_ = {};
    for_each_chunk([&](Address, const Chunk& chunk, const Account& account) {
        if (!account.has_been_replaced) return;
        const auto is_made = [](const Cover& cover) { return cover.pieces() != nullptr; };
        const auto further = std::ranges::count_if(std::span(account.covers).subspan(1), is_made);
        // The kernel could have dropped a file's own pages, so its first copy is extra too.
        holdings_.extra += chunk.counted_bytes() * (further + (chunk.file != nullptr ? 1 : 0));
        if (!chunk.is_read_only()) holdings_.replaced += chunk.counted_bytes();
    });
}

void ChunkScanner::make_way() {
    if (holdings_.extra == 0) return;
    replicated_.note(Obstacle::kNoRoom, "copies of ", holdings_.extra / kMiB,
                     " MiB have been given up, since memory is running out");
    for_each_chunk([&](Address address, Chunk& chunk, Account& account) {
        if (account.is_ours && (has_shadows() || chunk.file != nullptr)) sealer_.keep_one_copy(address, chunk, account);
    });
    count_holdings();
}

/// The kernel can drop a file's own pages when memory is short, but not those of a copy.
bool ChunkScanner::files_fit(const Place& place) {
    if (pending_of_files_ == 0) return true;
    if (pending_of_files_ <= std::min(os::room_on_nodes(place.nodes), spare_.measure())) return true;
    replicated_.note(Obstacle::kNoRoom, "a copy of ", pending_of_files_ / kMiB,
                     " MiB of mapped files would not fit, so they are read as they are");
    return false;
}

bool ChunkScanner::fits(const Place& place) {
    if (!has_shadows() && !files_fit(place)) return false;
    if (place.is_interleaved()) return true;
    const Node node = *place.nodes.begin();
    const plan::CopyHome& home = replicated_.homes()[static_cast<std::size_t>(std::countr_zero(place.serves))];
    // A single copy only takes the place of the original, and the kernel finds room for what its node cannot hold.
    if (!has_shadows() && node == home.second) return true;

    const auto further_copies = static_cast<Bytes>(&place - arrangement_.all.data());
    const Bytes extra = further_copies == 0 ? Bytes{0} : Bytes{pending_ * further_copies + pending_of_files_};
    const bool can_be_spared = extra == 0 || extra <= spare_.measure();
    Bytes room = replicated_.is_bound() ? os::room_on_node(node) : kUnlimited;
    for_each_chunk([&](Address address, const Chunk& chunk, const Account&) {  // sealing frees the originals
        if (room >= pending_ || chunk.state == Chunk::State::kSealed || chunk.history.keeps_being_written() ||
            chunk.is_read_only() || !replicated_.wants(chunk))
            return;
        if (os::node_of_page(address - chunk.shift + address / kChunk % kMostPages * kSmallPage) == node)
            room += chunk.counted_bytes();
    });
    if (can_be_spared && room >= pending_) return true;

    const bool is_cgroups_limit = !can_be_spared && SpareMemory::is_bounded_by_cgroup();
    note_full(replicated_.homes(), node, situation_);
    if (!can_be_spared) note_full(replicated_.homes(), home.second, situation_);
    replicated_.note(Obstacle::kNoRoom, "a copy of ", pending_ / kMiB, " MiB on node ", node, " would not fit",
                     is_cgroups_limit ? " under the cgroup's memory limit" : "", ", so its threads read other memory");
    return false;
}

/// Leaves all that is not sealed yet to the program, for a while.
void ChunkScanner::pause(os::Error error) {
    if (error != ENOSPC || pending_of_files_ == 0)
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
        if (account.version == version_) return add_sealed(arrangement_, account, chunk.counted_bytes(), amounts);
        if (!replicated_.wants(chunk)) return;
        if (chunk.is_pinned()) {
            amounts.pinned += chunk.counted_bytes();
        } else if (chunk.history.keeps_being_written()) {
            amounts.written += chunk.counted_bytes();
        } else if (account.is_sparse) {
            amounts.sparse += chunk.counted_bytes();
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
