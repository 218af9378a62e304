#include "interposer/arena/backing.h"

#include "interposer/arena/glibc.h"
#include "interposer/arena/headroom.h"
#include "interposer/os/memory.h"

namespace memplace::arena {

Backing::Backing(const plan::Placement& placement, std::size_t rule, TroubleHandler handler)
    : placement_(placement), rule_(rule), handler_(handler) {
    if (!placement.binds_to_given_nodes()) return;
    // The plan may come from a parent with another cpuset, and the kernel would shrink the mask without a word.
    const std::optional<NodeSet> allowed = os::allowed_nodes();
    if (allowed && !(placement.nodes - *allowed).empty()) report(Trouble::kNodesForbidden, 0);
}

void Backing::occupy(Range pages) const {
    if (is_charged_) {
        quota_->occupy(rule_, pages);
    } else if (!placement_.has_reserved_pages()) {
        headroom::promise(placement_.binding, placement_.nodes, pages.size());
    }
    headroom::provide();
}

void Backing::vacate(Range pages) const {
    if (is_charged_) quota_->vacate(rule_, pages);
    headroom::withdraw(placement_.nodes, pages.size());
}

void Backing::reassert(Range pages) const {
    if (is_charged_) quota_->reassert(rule_, pages);
}

void Backing::announce(Range address_range) const {
    if (quota_ != nullptr) quota_->announce(rule_, address_range);
}

void Backing::retract(Range address_range) const {
    if (quota_ != nullptr) quota_->retract(rule_, address_range);
}

Bytes Backing::granule() const {
    if (placement_.has_reserved_pages()) return placement_.reserved_page;
    return placement_.takes_huge_pages_at_once() ? os::huge_page_size() : 2 * kMiB;
}

Range Backing::map(Bytes size, Address hint) const {
    if (placement_.has_reserved_pages()) {
        if (const Range range = map_reserved(size, hint); !range.empty()) return range;
    }
    const Range range = map_aligned(size, hint, 0);
    if (range.empty()) return range;
    if (placement_.has_reserved_pages()) report(Trouble::kReservedPoolEmpty, 0);
    prepare(range);
    return range;
}

void Backing::prepare(Range range) const {
    bind(range);
    advise(range);
    lock(range);
}

void Backing::advise(Range range) const {
    if (!placement_.advises_page_size()) return;
    const os::Error error = os::advise_huge_pages(range, placement_.takes_huge_pages_at_once());
    if (error != 0 && !placement_.forbids_huge_pages()) report(Trouble::kHugePagesRefused, error);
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
    if (placement_.first_touch_may_use_any_node()) return range;
    if (const os::Error error = os::populate(range); error == 0 || error == EINVAL) return range;
    os::unmap(range);
    return {};
}

void Backing::bind(Range range) const {
    if ((protector_ != nullptr && protector_->bind(range)) || !placement_.is_bound()) return;
    if (const os::Error error = os::bind(range, placement_.binding, placement_.nodes))
        report(Trouble::kBindRefused, error);
}

void Backing::lock(Range range) const {
    if (!placement_.lock) return;
    const os::Error error = os::lock_pages(range);
    if (error == 0) return;
    const bool pins = placement_.tiering.pinned && is_charged_;
    if (pins) quota_->note_unpinned(rule_);
    report(pins ? Trouble::kPinRefused : Trouble::kLockRefused, error);
}

Backing::Outcome Backing::discard(Range range) const {
    if (protector_ != nullptr) return protector_->discard(range) ? Outcome::kEmptied : Outcome::kKept;
    if (keeps_pages()) return Outcome::kKept;
    if (placement_.lock) os::unlock_pages(range);
    const bool discarded = os::discard_used(range) == 0;  // not if the program has locked them itself
    lock(range);
    return discarded ? Outcome::kEmptied : Outcome::kKept;
}

Backing::Outcome Backing::renew(Range range) const {
    const bool may_map = !placement_.replicate && !keeps_pages() && !process_settings.locks_all;
    if (may_map) {
        os::announce_release(range);
        if (os::map_again(range)) {
            prepare(range);
            reassert(range);
            return Outcome::kEmptied;
        }
    }
    if (!placement_.replicate) os::make_writable(range);
    os::forget_advice(range);
    if (!placement_.lock && !process_settings.locks_all) os::unlock_pages(range);
    if (!is_charged_) bind(range);
    advise(range);
    const Outcome outcome = discard(range);
    return may_map && outcome == Outcome::kKept ? Outcome::kLost : outcome;
}

void Backing::discard_unannounced(Range range) const {
    if (!placement_.replicate && !keeps_pages()) os::discard(range);
}

bool Backing::can_remap() const {
    if (placement_.replicate || is_charged_) return false;  // the pages would take their levels along
    if (placement_.migrate) return false;                   // and these would leave the migration space unseen
    return placement_.has_ordinary_pages() && !process_settings.locks_all;
}

bool Backing::remap(Range from, Range to) const {
    for (const Range range : {from, to}) {
        if (protector_ != nullptr) protector_->on_leaving(range);
    }
    os::announce_release(from);
    if (os::remap(from, to)) return true;
    if (os::map_again(to)) prepare(to);
    return false;
}

}  // namespace memplace::arena
