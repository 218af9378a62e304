#include "interposer/features/replica/foreign_writes.h"

#include <pthread.h>

#include "interposer/features/replica/replicas.h"
#include "interposer/object/index.h"
#include "interposer/os/memory.h"

namespace memplace::replica {
namespace {

using object::Level;
using Hold = ForeignWrites::Hold;

constexpr std::size_t kMostHolds = 16;
constexpr std::size_t kMostThreads = 4096;

struct ThreadHolds {
    std::atomic<bool> is_taken;
    std::array<Hold, kMostHolds> holds;
};
constinit std::span<ThreadHolds> all_holds;
constinit pthread_key_t holds_of_thread{};
constinit thread_local bool is_within_mpi = false;

/// A thread takes a record when it first holds memory. Null if none is left.
Hold* own_holds() {
    if (all_holds.empty()) return nullptr;
    if (void* own = pthread_getspecific(holds_of_thread)) return static_cast<ThreadHolds*>(own)->holds.data();
    for (ThreadHolds& record : all_holds) {
        if (!record.is_taken.exchange(true))
            return pthread_setspecific(holds_of_thread, &record) == 0 ? record.holds.data() : nullptr;
    }
    return nullptr;
}

Range range_of(Address buffer, Bytes size) {
    return {buffer, buffer + std::min<Bytes>(size, ~buffer)};
}

/// Without the page of slack before the block, which may lie in its neighbour's last chunk, unless `inside` lies there.
Range pages_of(const object::Object& object, Address inside) {
    return {std::max(object.range.begin, round_down(std::min(object.block, inside), kSmallPage)), object.range.end};
}

/// Those of `owner`, or all if that is null.
void release(Hold* holds, const ForeignWrites* owner) {
    for (Hold& hold : std::span(holds, kMostHolds)) {
        if (hold.owner == nullptr || (owner != nullptr && hold.owner != owner)) continue;
        Replicas::instance()->protection().release(std::exchange(hold.range, {}));
        hold.owner = nullptr;
    }
}

}  // namespace

void ForeignWrites::prepare() {
    const auto on_thread_end = [](void* own) {
        release(static_cast<ThreadHolds*>(own)->holds.data(), nullptr);
        static_cast<ThreadHolds*>(own)->is_taken = false;
    };
    if (pthread_key_create(&holds_of_thread, on_thread_end) == 0)
        all_holds = metadata::create_array<ThreadHolds>(kMostThreads);
}

void Borrowed::give_back() {
    for (Loans::Loan* loan : std::span(loans).first(std::exchange(count, 0))) Loans::give_back(*loan);
}

void Borrowed::pin_and_give_back() {
    for (Loans::Loan* loan : std::span(loans).first(std::exchange(count, 0)))
        Replicas::instance()->loans().pin_and_give_back(*loan);
}

ForeignWrites::ForeignWrites() : replicas_(Replicas::instance()) {}

ForeignWrites::~ForeignWrites() {
    if (last_ != nullptr) release(holds_, this);
    borrowed_.give_back();
}

// A variable may begin in the page before those that count as its own.
bool ForeignWrites::concerns(Address address) const {
    bool has_part = false;
    if (is_active())
        replicas_->for_each_protected_part(range_of(address, os::page_size()), [&](Range) { has_part = true; });
    return has_part;
}

Range ForeignWrites::rest_of_block(Address inside) const {
    if (!concerns(inside)) return {};
    const object::Index& index = *object::Index::of_process();
    std::optional<object::Object> object = index.find(Level::kPages, inside);
    if (!object && !replicas_->protection().range().contains(inside))
        object = index.find(Level::kPages, inside + os::page_size());
    Range rest{inside, inside};
    // A reservation that has been opened piece by piece is many objects.
    for (; object; object = index.find(Level::kPages, rest.end)) {
        rest.end = object->range.end;
        if (object->source != object::Source::kMmap) break;
    }
    return rest;
}

void ForeignWrites::hold(Address buffer, Bytes size) {
    if (size > 0 && is_active())
        replicas_->for_each_protected_part(range_of(buffer, size), [&](Range part) { hold_protected(part); });
}

void ForeignWrites::hold_protected(Range range) {
    Protection& protection = replicas_->protection();
    if (last_ == nullptr) {
        holds_ = own_holds();
        if (holds_ == nullptr) return protection.pin(range);
        release(holds_, this);  // those of a call that never returned
    } else if (const Address held_to = round_up(last_->range.end, kChunk);
               range.begin >= round_down(last_->range.begin, kChunk) && range.begin <= held_to &&
               !last_->range.empty()) {
        // The pieces of a scattered read mostly follow each other.
        if (range.end > held_to) last_->range.end = protection.hold({held_to, range.end}).end;
        protection.release(protection.hold({range.begin, std::min(range.end, held_to)}));
        return;
    }
    for (Hold& hold : std::span(holds_, kMostHolds)) {
        if (const ForeignWrites* none = nullptr; !hold.owner.compare_exchange_strong(none, this)) continue;
        hold.range = protection.hold(range);
        last_ = &hold;
        return;
    }
    protection.pin(range);
}

void ForeignWrites::hold_rest_of_block(Address inside) {
    hold(inside, rest_of_block(inside).size());
}

void ForeignWrites::hold_for_discarding(Address buffer, Bytes size) {
    hold(buffer, size);
    if (!is_active() || buffer % os::page_size() != 0) return;
    replicas_->for_each_protected_part(range_of(buffer, size),
                                       [&](Range part) { replicas_->protection().detach_from_files(part); });
}

void ForeignWrites::hold_for_unprotecting(Address buffer, Bytes size) {
    hold(buffer, size);
    if (!is_active()) return;
    Protection& protection = replicas_->protection();
    replicas_->for_each_protected_part(range_of(buffer, size), [&](Range range) {
        protection.for_each_chunk(range, [&](Range part, const Chunk& chunk) {
            if (chunk.is_read_only()) protection.pin(part);
        });
    });
}

void ForeignWrites::keep_open(Range range) {
    replicas_->for_each_protected_part(range, [&](Range part) {
        if (is_within_mpi && !borrows_ && replicas_->loans().is_in_use(part)) return;
        const bool can_borrow = borrows_ && borrowed_.count < borrowed_.loans.size();
        if (Loans::Loan* loan = can_borrow ? replicas_->loans().take(part) : nullptr)
            borrowed_.loans[borrowed_.count++] = loan;
        else
            replicas_->protection().pin(part);
    });
}

void ForeignWrites::pin(Address buffer, Bytes size) {
    if (!is_active()) return;
    const Range range = range_of(buffer, size);
    // Whole blocks of a heap, so that a pinned page shows that all of its block is.
    for (const ReplicatedRule* replicated : replicas_->replicated_rules()) {
        const Range part{std::max(range.begin, replicated->lane.begin), std::min(range.end, replicated->top.load())};
        object::Index::of_process()->for_each(Level::kPages, part, [&](const object::Object& object) {
            const Address inside = std::max(part.begin, object.range.begin);
            if (!replicas_->protection().is_pinned(inside)) keep_open(pages_of(object, inside));
        });
    }
    const Range mappings = replicas_->adoption().in_use()[0];
    if (range.begin < mappings.end && mappings.begin < range.end)
        keep_open({std::max(range.begin, mappings.begin), std::min(range.end, mappings.end)});
    replicas_->adoption().for_each_stand_in(range, [&](Range part, Address) { keep_open(part); });
}

void ForeignWrites::pin_block(Address inside) {
    const Range rest = rest_of_block(inside);
    if (rest.empty()) return;
    // All of the object, so that transfers to its parts share one loan.
    const auto object = object::Index::of_process()->find(Level::kPages, inside);
    const Address begin = object && object->source != object::Source::kHeap ? object->range.begin : inside;
    pin(begin, rest.end - begin);
}

void ForeignWrites::within_mpi(Callback<> call) {
    const bool was_within = std::exchange(is_within_mpi, true);
    call();
    is_within_mpi = was_within;
}

void ForeignWrites::before_bare_fork() const {
    if (is_active()) replicas_->protection().before_fork();  // and nothing is aliased from then on
}

}  // namespace memplace::replica
