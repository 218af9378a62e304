// Makes address ranges behave as one rule's placement says: nodes, page size and locking. Whatever the kernel refuses
// is reported, and the memory still serves. Any thread may call it.
#pragma once

#include "interposer/arena/protector.h"
#include "interposer/arena/quota.h"
#include "interposer/arena/trouble.h"
#include "interposer/object/index.h"
#include "policy/plan/placement.h"

namespace memplace::arena {

class Backing {
public:
    Backing(const plan::Placement& placement, std::size_t rule, TroubleHandler handler);

    const plan::Placement& placement() const { return placement_; }
    std::size_t rule() const { return rule_; }
    void report(Trouble trouble, os::Error error) const { handler_(rule_, trouble, error); }

    /// Null for most rules. It is set before the first block is taken.
    Protector* protector() const { return protector_; }
    void set_protector(Protector& protector) { protector_ = &protector; }
    /// Where the spans in use are entered. The same holds for it.
    object::Index* objects() const { return objects_; }
    void index_in(object::Index& objects) { objects_ = &objects; }

    /// Call it before the first block is taken.
    void join(Quota& quota, bool is_charged) {
        quota_ = &quota;
        is_charged_ = is_charged;
    }
    /// Null unless the rule's pages are charged to one.
    Quota* quota() const { return is_charged_ ? quota_ : nullptr; }
    /// These pass on to the quota, which says when to call them, and see that the nodes have free memory.
    void occupy(Range pages) const;
    void vacate(Range pages) const;
    void reassert(Range pages) const;
    /// The addresses are the rule's from now on.
    void announce(Range address_range) const;
    void retract(Range address_range) const;

    /// Ranges are mapped and unmapped in multiples of this.
    Bytes granule() const;
    /// Whether pages go back only by being unmapped, in granules.
    bool keeps_pages() const { return placement_.has_reserved_pages() || placement_.tiering.uses_directory(); }

    /// At `hint`, which may be 0, or else wherever the kernel likes. Empty if there is no memory.
    Range map(Bytes size, Address hint) const;
    /// Gives the range the rule's own policy, again.
    void bind(Range range) const;
    /// Gives the range the rule's own advice on huge pages, again.
    void advise(Range range) const;
    /// Locks the range, if the rule asks for that.
    void lock(Range range) const;

    // For those that follow, the caller holds no lock.
    enum class Outcome : std::uint8_t {
        kEmptied,  ///< the range reads as zeroes
        kKept,     ///< its pages stay as they are
        kLost,     ///< it may not be mapped any more
    };
    /// Gives the pages back and keeps the addresses.
    Outcome discard(Range range) const;
    /// The same, and undoes all that the program has done to the range.
    Outcome renew(Range range) const;
    /// Gives the pages back, if it can, where no MPI library hears of it. `discard` must follow before they are used.
    void discard_unannounced(Range range) const;

    bool can_remap() const;
    /// Moves the pages of `from` to the start of `to`, which is empty, and leaves `from` unmapped. If it cannot, both
    /// are as they were.
    bool remap(Range from, Range to) const;

private:
    void prepare(Range range) const;
    Range map_aligned(Bytes size, Address hint, Bytes huge_page) const;
    Range map_reserved(Bytes size, Address hint) const;

    const plan::Placement& placement_;
    std::size_t rule_;
    TroubleHandler handler_;
    Quota* quota_ = nullptr;
    bool is_charged_ = false;
    Protector* protector_ = nullptr;
    object::Index* objects_ = nullptr;
};

}  // namespace memplace::arena
