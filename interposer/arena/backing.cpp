#include "interposer/arena/backing.h"

#include "interposer/arena/budget.h"
#include "interposer/os/memory.h"

namespace memplace::arena {

using plan::Binding;
using plan::HugePages;

Backing::Backing(const plan::Placement& placement, std::size_t rule, TroubleHandler handler)
    : placement_(placement), rule_(rule), handler_(handler) {
    if (placement.binding == Binding::kNone || placement.binding == Binding::kLocal) return;
    // The plan may come from a parent with another cpuset, and the kernel would shrink the mask without a word.
    const std::optional<NodeSet> allowed = os::allowed_nodes();
    if (allowed && !(placement.nodes - *allowed).empty()) report(Trouble::kNodesForbidden, 0);
}

void Backing::join(Budget& budget) {
    budget_ = &budget;
    account_ = budget.account(rule_);
}

void Backing::occupy(Range pages) const {
    if (account_ != nullptr) budget_->occupy(*account_, pages);
}

void Backing::vacate(Range pages) const {
    if (account_ != nullptr) budget_->vacate(*account_, pages);
}

void Backing::reassert(Range pages) const {
    if (account_ != nullptr) budget_->reassert(*account_, pages);
}

void Backing::announce(Range territory) const {
    if (budget_ != nullptr) budget_->bulletin().add_territory(rule_, territory);
}

Range Backing::map(Bytes size, Address hint) const {
    if (has_reserved_pages()) {
        if (const Range range = map_reserved(size, hint); !range.empty()) return range;
    }
    const Range range = map_aligned(size, hint, 0);
    if (range.empty()) return range;
    if (has_reserved_pages()) report(Trouble::kReservedPoolEmpty, 0);
    prepare(range);
    return range;
}

void Backing::prepare(Range range) const {
    bind(range);
    if (placement_.huge_pages != HugePages::kAsSystem) {
        const bool wanted = placement_.huge_pages != HugePages::kNever;
        const os::Error error = os::advise_huge_pages(range, wanted);
        if (error != 0 && wanted) report(Trouble::kHugePagesRefused, error);
    }
    lock(range);
}

Range Backing::map_aligned(Bytes size, Address hint, Bytes huge_page) const {
    const Range tight = os::map(size, hint, huge_page);
    if (tight.begin % granule() == 0) return tight;
    os::unmap(tight);
    return os::trim_to_alignment(os::map(size + granule()), granule());
}

Range Backing::map_reserved(Bytes size, Address hint) const {
    const Range range = map_aligned(size, hint, placement_.reserved_page);
    if (range.empty()) return range;
    bind(range);
    // Mapping reserves pages on no node in particular. If those that are allowed have none, a touch raises SIGBUS.
    if (placement_.by_first_touch && placement_.binding != Binding::kBind) return range;
    if (const os::Error error = os::populate(range); error == 0 || error == EINVAL) return range;
    os::unmap(range);
    return {};
}

void Backing::bind(Range range) const {
    if (warden_ != nullptr) return warden_->bind(range);
    if (placement_.binding == Binding::kNone) return;
    if (const os::Error error = os::bind(range, placement_.binding, placement_.nodes))
        report(Trouble::kBindRefused, error);
}

void Backing::lock(Range range) const {
    if (!placement_.lock) return;
    const os::Error error = os::lock_pages(range);
    if (error == 0) return;
    const bool pins = placement_.tiering.pinned && account_ != nullptr;
    if (pins) account_->is_unpinned = true;
    report(pins ? Trouble::kPinRefused : Trouble::kLockRefused, error);
}

bool Backing::discard(Range range) const {
    if (warden_ != nullptr) return warden_->discard(range);
    if (keeps_pages()) return false;
    if (placement_.lock) os::unlock_pages(range);
    const bool discarded = os::discard_used(range) == 0;  // not if the program has locked them itself
    lock(range);
    return discarded;
}

bool Backing::move_pages(Address to, Range from) const {
    if (warden_ != nullptr || account_ != nullptr) return false;  // the pages would take their levels along
    if (placement_.migrate) return false;                         // and these would leave the migration space unseen
    if (has_reserved_pages() || placement_.lock || placement_.striping != plan::Striping::kNone) return false;
    const Range target{to, to + from.size()};
    discard(target);  // where an MPI library can see it
    if (os::move_pages_to(to, from)) return true;
    if (os::map_again(target)) prepare(target);
    return false;
}

}  // namespace memplace::arena
