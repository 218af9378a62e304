// Makes address ranges behave as one rule's placement says: nodes, page size and locking. Whatever the kernel refuses
// is reported, and the memory still serves. Any thread may call it.
#pragma once

#include "interposer/arena/trouble.h"
#include "interposer/arena/warden.h"
#include "policy/plan/placement.h"

namespace memplace::arena {

struct Account;
class Budget;

class Backing {
public:
    Backing(const plan::Placement& placement, std::size_t rule, TroubleHandler handler);

    const plan::Placement& placement() const { return placement_; }
    std::size_t rule() const { return rule_; }
    void report(Trouble trouble, os::Error error) const { handler_(rule_, trouble, error); }

    /// Null for most rules. It is set before the first block is taken.
    Warden* warden() const { return warden_; }
    void set_warden(Warden& warden) { warden_ = &warden; }

    /// Call it before the first block is taken.
    void join(Budget& budget);
    /// Null unless the rule keeps books.
    Account* account() const { return account_; }
    /// These pass on to the budget, which says when to call them. They do nothing for a rule without books.
    void occupy(Range pages) const;
    void vacate(Range pages) const;
    void reassert(Range pages) const;
    /// The addresses are the rule's from now on.
    void announce(Range territory) const;

    /// Ranges are mapped and unmapped in multiples of this.
    Bytes granule() const { return has_reserved_pages() ? placement_.reserved_page : 2 * kMiB; }
    bool has_reserved_pages() const { return placement_.huge_pages == plan::HugePages::kReserved; }
    /// Whether pages go back only by being unmapped, in granules.
    bool keeps_pages() const { return has_reserved_pages() || placement_.tiering.uses_directory(); }

    /// At `hint`, which may be 0, or else wherever the kernel likes. Empty if there is no memory.
    Range map(Bytes size, Address hint) const;
    /// Gives the range the rule's own policy, again.
    void bind(Range range) const;
    /// Gives the pages back and keeps the addresses. False if they stay as they are. The caller holds no lock.
    bool discard(Range range) const;
    /// Moves pages within the rule's memory without copying them. If it cannot, `to` is left as zeroes or as it was.
    bool move_pages(Address to, Range from) const;

private:
    void prepare(Range range) const;
    Range map_aligned(Bytes size, Address hint, Bytes huge_page) const;
    Range map_reserved(Bytes size, Address hint) const;
    void lock(Range range) const;

    const plan::Placement& placement_;
    std::size_t rule_;
    TroubleHandler handler_;
    Budget* budget_ = nullptr;
    Account* account_ = nullptr;
    Warden* warden_ = nullptr;
};

}  // namespace memplace::arena
