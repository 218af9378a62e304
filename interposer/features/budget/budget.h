// Gives out this process's share of each tier, cell by cell, in the order of the rules: when an earlier rule needs
// room, the pages of the latest one that has some move to its next level. A cell is charged from when a heap hands out
// a page of it until the last one goes back to the kernel, so the kernel never holds more than is charged.
//
// Any thread may call it, with no lock of a heap held. Only rules with levels come here, and only for new pages.
#pragma once

#include <span>

#include "interposer/features/budget/account.h"
#include "interposer/features/budget/directory.h"
#include "interposer/features/budget/status_publisher.h"
#include "interposer/os/nodes.h"
#include "interposer/support/lock.h"

namespace memplace::budget {

class Budget final : public arena::Quota {
public:
    Budget(const plan::Tiers& tiers, const plan::ByResource<Bytes>& shares, std::size_t rules);

    StatusPublisher& status() { return status_; }
    const plan::ByResource<Bytes>& shares() const { return shares_; }
    Bytes share(plan::Resource resource) const { return shares_.of(resource); }
    /// Null if the rule has no account.
    Account* account(std::size_t rule) const { return rule < accounts_.size() ? accounts_[rule] : nullptr; }

    // Only for our start.
    void open_account(const arena::Backing& backing, const Account::Caps& caps);
    /// Takes memory away from all rules, for good, and always from the same resource. Returns how much there was.
    Bytes set_aside(plan::Resource resource, Bytes wanted);

    void announce(std::size_t rule, Range addresses) override { status_.add_address_range(rule, addresses); }
    void retract(std::size_t rule, Range addresses) override { status_.remove_address_range(rule, addresses); }
    void occupy(std::size_t rule, Range pages) override;
    void adopt(std::size_t rule, Range pages) override;
    void vacate(std::size_t rule, Range pages) override;
    void reassert(std::size_t rule, Range pages) override;
    void note_unpinned(std::size_t rule) override { accounts_[rule]->is_unpinned = true; }
    Bytes moved(std::size_t rule) const override { return accounts_[rule]->moved(); }
    Bytes unaccounted(std::size_t rule, Bytes at_home, Bytes elsewhere) const override {
        return accounts_[rule]->unaccounted(at_home, elsewhere);
    }

    /// Brings spilled pages back where room has stayed free, and demoted ones that could not be locked. It may take
    /// long, so it is for a thread of our own.
    void tend(Nanoseconds now);
    /// The rule's claim starts again from what it holds, and never lapses.
    void make_claim_lasting(Account& account);
    void note_first_iteration(Account& account, Bytes most_in_use);

    // These two let `auto` choose which of a rule's cells lie at its first level.
    /// Calls `each`, under the lock, with the runs at the first level in order, or with those at the others.
    void for_each_run(const Account& account, bool at_first_level, Callback<Range> each);
    struct Exchange {
        Bytes bytes = 0;  ///< in each direction
        bool has_more_to_bring = false;
        bool has_more_to_take = false;
    };
    /// Brings a run of spilled cells in `hot` to the first level, in place of as many in `cold`.
    Exchange exchange(Account& account, Range hot, Range cold);

    /// Call it in a forked child before any block is written. It takes no lock.
    void copy_files_for_child();

private:
    using Level = Cells::Level;
    enum class Purpose : std::uint8_t { kNewPages, kReturn };

    // In budget.cpp.
    Bytes free_in(plan::Resource resource) const;
    Bytes allowance(const Account& account, Level level, Purpose purpose) const;
    Bytes make_room(Account& account, Level level, Bytes wanted, Purpose purpose);
    void explain_shortage(const Account& account, Level level) const;
    void evict(const Account& claimant, plan::Resource resource, Bytes wanted);
    void evict_from(Account& victim, Level level, Bytes wanted);
    void charge(Account& account, Range pages, bool may_use_directory);
    bool bind(const Account& account, Range run, Level level) const;
    bool move_pages(const Account& account, Range run, Level level);
    Bytes settle(Account& account, Range run, Level level);
    void move(Account& account, Range run, Level level);
    void publish();

    // In budget_upkeep.cpp.
    bool bring_back_some(Account& account);
    void undo_demotion(Account& account);

    const plan::Tiers& tiers_;
    plan::ByResource<Bytes> shares_;
    plan::ByResource<Bytes> set_aside_{};
    std::span<Account*> accounts_;  ///< by rule
    Mutex mutex_;
    Bytes most_held_ = 0;
    std::uint64_t demoted_pages_seen_ = 0;
    Nanoseconds next_look_for_demoted_ = 0;
    StatusPublisher status_;
    Directory directory_;
    os::Mover mover_;
};

}  // namespace memplace::budget
