#include "interposer/features/replica/loans.h"

#include <algorithm>

#include "interposer/os/clock.h"
#include "interposer/os/memory.h"
#include "policy/base/hash.h"

namespace memplace::replica {

Loans::Loan* Loans::take(Range range) {
    constexpr std::size_t kMostProbes = 16;
    if (loans_.empty()) return nullptr;
    const auto slot = [&](std::size_t probe) -> Loan& {
        return loans_[(slot_of(range.begin, kSlotBits) + probe) % loans_.size()];
    };
    const auto is_for_range = [&](const Loan& loan) { return loan.begin == range.begin && loan.end == range.end; };
    for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
        Loan& loan = slot(probe);
        std::uint32_t state = loan.state;
        if (!is_for_range(loan)) continue;
        while (state >= kIdle && !loan.state.compare_exchange_weak(state, state + 1)) {
        }
        if (state < kIdle) continue;
        loan.was_used.store(true, std::memory_order_relaxed);
        if (is_for_range(loan)) return &loan;
        give_back(loan);  // it has become another meanwhile
    }
    for (std::size_t probe = 0; probe < kMostProbes; ++probe) {
        Loan& loan = slot(probe);
        if (std::uint32_t free = kFree; !loan.state.compare_exchange_strong(free, kChanging)) continue;
        loan.begin = range.begin;
        loan.end = range.end;
        loan.held = protection_.hold(range);
        loan.was_used = true;
        ++count_;
        loan.state = kIdle + 1;
        return &loan;
    }
    return nullptr;
}

bool Loans::is_in_use(Range range) const {
    const auto covers = [&](const Loan& loan) {
        return loan.state > kIdle && loan.begin <= range.begin && range.end <= loan.end;
    };
    return std::ranges::any_of(loans_, covers);
}

void Loans::pin_and_give_back(Loan& loan) {
    protection_.pin(loan.held);
    give_back(loan);
}

void Loans::end_idle(Callback<Address, const Chunk&, bool&> is_wanted) {
    if (count_ == 0 || os::coarse_now() - looked_at_ < 80 * kMillisecond) return;
    looked_at_ = os::coarse_now();
    for (Loan& loan : loans_) {
        std::uint32_t idle = kIdle;
        if (loan.state != kIdle || loan.was_used.exchange(false) ||
            !loan.state.compare_exchange_strong(idle, kChanging))
            continue;
        // MPI would have to register the block again, so the loan ends only if that is of use.
        bool ends = count_ > loans_.size() / 4;
        Address shift = 0;
        protection_.for_each_chunk(loan.held, [&](Range part, const Chunk& chunk) {
            if (!ends) is_wanted(part.begin, chunk, ends);
            shift = chunk.shift;
        });
        if (ends) {
            os::announce_release({loan.held.begin - shift, loan.held.end - shift});
            protection_.release(loan.held);
            --count_;
        }
        loan.state = ends ? kFree : kIdle;
    }
}

}  // namespace memplace::replica
