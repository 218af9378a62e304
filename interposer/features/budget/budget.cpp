#include "interposer/features/budget/budget.h"

#include <algorithm>

#include "interposer/arena/headroom.h"
#include "interposer/support/metadata.h"

namespace memplace::budget {
namespace {

using plan::Resource;

constexpr Bytes less(Bytes amount, Bytes taken) {
    return amount - std::min(amount, taken);
}

/// Calls `each` with what the rule owns of a run of its cells. A heap owns its cells whole. Static data and mappings
/// share theirs with neighbours, which must stay where they are.
void for_each_own_part(const Account& account, Range run, Callback<Range> each) {
    bool is_adopted = false;
    if (account.has_adopted) {
        object::Index::of_process()->for_each(object::Level::kPages, run, [&](const object::Object& object) {
            if (object.source == object::Source::kHeap || object.rule != account.backing.rule()) return;
            is_adopted = true;
            each({std::max(run.begin, object.range.begin), std::min(run.end, object.range.end)});
        });
    }
    if (!is_adopted) each(run);
}

}  // namespace

Budget::Budget(const plan::Tiers& tiers, const plan::ByResource<Bytes>& shares, std::size_t rules)
    : tiers_(tiers),
      shares_(shares),
      accounts_(metadata::create_array<Account*>(rules)),
      directory_(tiers.directory.c_str()) {}

void Budget::open_account(const arena::Backing& backing, const Account::Caps& caps) {
    if (backing.rule() < accounts_.size()) accounts_[backing.rule()] = metadata::create<Account>(backing, caps);
}

Bytes Budget::set_aside(Resource resource, Bytes wanted) {
    const Lock lock(mutex_);
    const Bytes granted = std::min(wanted, free_in(resource));
    set_aside_.of(resource) += granted;
    status_.show_migration_space(set_aside_.of(resource));
    return granted;
}

Bytes Budget::free_in(Resource resource) const {
    if (resource == Resource::kNone || share(resource) == kUnlimited) return kUnlimited;
    Bytes free = less(share(resource), set_aside_.of(resource));
    for (const Account* account : accounts_)
        free = less(free, account != nullptr ? account->held_in(resource) : Bytes{0});
    return free;
}

/// How much more the rule may have at that level, if all later rules that can make room do.
Bytes Budget::allowance(const Account& account, Level level, Purpose purpose) const {
    const Resource resource = account.resource_of(level);
    const Bytes own_room =
        level == account.last_level() ? kUnlimited : less(account.caps[level], account.cells.bytes_at(level));
    if (resource == Resource::kNone || share(resource) == kUnlimited) return own_room;
    Bytes taken = set_aside_.of(resource);
    for (std::size_t rule = 0; rule < accounts_.size(); ++rule) {
        const Account* other = accounts_[rule];
        if (other == nullptr) continue;
        if (rule >= account.backing.rule()) {
            if (other == &account || !other->can_move()) taken += other->held_in(resource);
            continue;
        }
        const bool will_return =
            purpose == Purpose::kReturn || other->claim.recurs() || other->tiering.space == plan::Space::kTemporary;
        // What a rule that cannot move takes is gone for good, so it leaves earlier rules their whole budgets.
        const bool is_promised =
            !account.can_move() && other->resource_of(0) == resource && other->tiering.budget != kUnlimited;
        taken += std::max(will_return ? other->claimed_in(resource) : other->held_in(resource),
                          is_promised ? other->caps[0] : Bytes{0});
    }
    return std::min(own_room, less(share(resource), taken));
}

/// Returns how much of `wanted` may now be put at that level, in whole cells.
Bytes Budget::make_room(Account& account, Level level, Bytes wanted, Purpose purpose) {
    if (level == account.last_level()) return wanted;
    const Resource resource = account.resource_of(level);
    const Bytes allowed = round_down(std::min(wanted, allowance(account, level, purpose)), account.cells.cell());
    const bool needs_others = allowed > free_in(resource);
    if (needs_others) evict(account, resource, allowed);
    const Bytes granted = round_down(std::min(allowed, free_in(resource)), account.cells.cell());
    if (level == 0) account.claim.note(account.cells.bytes_at(0) + granted, needs_others);
    return granted;
}

/// A budget that is used up is what the policy asks for. These two are not.
void Budget::explain_shortage(const Account& account, Level level) const {
    const Resource resource = account.resource_of(level);
    if (less(account.caps[level], account.cells.bytes_at(level)) < account.cells.cell()) return;
    if (resource == Resource::kDirectory) return account.backing.report(arena::Trouble::kDirectoryCapped, 0);
    const auto is_in_the_way = [&](const Account* later) {
        return later != nullptr && !later->can_move() && later->held_in(resource) > 0;
    };
    if (std::ranges::any_of(accounts_.subspan(account.backing.rule() + 1), is_in_the_way))
        account.backing.report(arena::Trouble::kOrderNotKept, 0);
}

/// Until `wanted` is free.
void Budget::evict(const Account& claimant, Resource resource, Bytes wanted) {
    for (std::size_t rule = accounts_.size(); --rule > claimant.backing.rule();) {
        Account* victim = accounts_[rule];
        if (victim == nullptr || !victim->can_move()) continue;
        for (Level level = victim->last_level(); level-- > 0;) {
            if (victim->resource_of(level) == resource) evict_from(*victim, level, less(wanted, free_in(resource)));
        }
    }
}

void Budget::evict_from(Account& victim, Level level, Bytes wanted) {
    wanted = round_up(wanted, victim.cells.cell());
    for (Level next = level + 1; next <= victim.last_level(); ++next) {
        const Resource resource = victim.resource_of(next);
        if (resource == victim.resource_of(level)) continue;
        Bytes room = std::min({wanted, free_in(resource), allowance(victim, next, Purpose::kNewPages)});
        for (Range run; run = victim.cells.last_run(level, room), !run.empty(); room -= run.size()) {
            move(victim, run, next);
            victim.moved_out += run.size();
            wanted -= run.size();
        }
    }
}

/// False, after a report, if the kernel refuses.
bool Budget::bind(const Account& account, Range run, Level level) const {
    os::Error error = 0;
    for_each_own_part(account, run, [&](Range part) {
        error = std::max(error, os::bind_to_level(part, account.tiering.levels[level], tiers_));
    });
    if (error != 0) account.backing.report(arena::Trouble::kBindRefused, error);
    return error == 0;
}

/// False if some pages stay.
bool Budget::move_pages(const Account& account, Range run, Level level) {
    bool is_done = true;
    for_each_own_part(account, run,
                      [&](Range part) { is_done &= mover_.move(part, account.tiering.levels[level], tiers_); });
    return is_done;
}

void Budget::move(Account& account, Range run, Level level) {
    if (bind(account, run, level) && !move_pages(account, run, level)) {
        account.stuck += run.size();
        if (account.stuck > (account.cells.bytes_at(0) + account.held_after(0)) / 100)
            account.backing.report(arena::Trouble::kNotMoved, 0);
    }
    account.cells.set(run, level);
}

/// Puts cells that hold nothing yet at a level, from the start of `run`. Returns how much.
Bytes Budget::settle(Account& account, Range run, Level level) {
    const plan::Level& target = account.tiering.levels[level];
    if (target.resource == Resource::kDirectory) {
        run.end = run.begin + directory_.supply(run, free_in(Resource::kDirectory), account.cells.cell());
        if (run.empty()) account.backing.report(arena::Trouble::kDirectoryFailed, directory_.error());
    } else if (account.backing.placement().is_bound()) {
        bind(account, run, level);
        arena::headroom::promise(target.binding, target.nodes, run.size());
    }
    if (!run.empty()) account.cells.set(run, level);
    return run.size();
}

void Budget::occupy(std::size_t rule, Range pages) {
    const Lock lock(mutex_);
    charge(*accounts_[rule], pages, true);
}

void Budget::adopt(std::size_t rule, Range pages) {
    Account& account = *accounts_[rule];
    const Lock lock(mutex_);
    account.has_adopted = true;
    charge(account, pages, false);  // a file in its place would lose what the program has there
    // The cells at its ends may have had their levels already, for a neighbour.
    const Bytes cell = account.cells.cell();
    for (const Range end : {Range{pages.begin, std::min(pages.end, round_up(pages.begin, cell))},
                            Range{std::max(pages.begin, round_down(pages.end, cell)), pages.end}}) {
        for (Level level = 0; level <= account.last_level() && !end.empty(); ++level) {
            if (!account.cells.first_run(level, account.cells.cells_around(end)).empty()) bind(account, end, level);
        }
    }
}

void Budget::charge(Account& account, Range pages, bool may_use_directory) {
    Cells& cells = account.cells;
    if (!cells.occupy(pages)) return account.backing.report(arena::Trouble::kNoAddressSpace, 0);
    if (cells.bytes_at(Cells::kPending) == 0) return;
    for (Level level = 0; cells.bytes_at(Cells::kPending) > 0; ++level) {
        if (!may_use_directory && account.resource_of(level) == Resource::kDirectory) continue;
        const Bytes wanted = cells.bytes_at(Cells::kPending);
        Bytes granted = make_room(account, level, wanted, Purpose::kNewPages);
        const bool is_short = granted < wanted;
        for (Bytes settled = 1; granted > 0 && settled > 0; granted -= settled)
            settled = settle(account, cells.first_run(Cells::kPending, cells.cells_around(pages), granted), level);
        if (is_short) explain_shortage(account, level);
    }
    publish();
}

void Budget::vacate(std::size_t rule, Range pages) {
    Account& account = *accounts_[rule];
    const Lock lock(mutex_);
    const Range emptied = account.cells.vacate(pages);
    if (emptied.empty()) return;
    for (Level level = 0; level <= account.last_level(); ++level) {
        for (Range left = emptied, run; run = account.cells.first_run(level, left), !run.empty();
             left.begin = run.end) {
            if (account.resource_of(level) == Resource::kDirectory) directory_.take_back(run);
            account.cells.set(run, Cells::kVacant);
        }
    }
    status_.show(account.backing.rule(), account.holdings());
}

void Budget::reassert(std::size_t rule, Range pages) {
    Account& account = *accounts_[rule];
    const Lock lock(mutex_);
    for (Level level = 1; level <= account.last_level(); ++level) {
        if (account.resource_of(level) == Resource::kDirectory) continue;
        Range left = account.cells.cells_around(pages);
        for (Range run; run = account.cells.first_run(level, left), !run.empty(); left.begin = run.end)
            move(account, run, level);
    }
}

void Budget::publish() {
    Bytes held = 0;
    for (const Account* account : accounts_) {
        if (account != nullptr) held += account->cells.bytes_at(0) + account->held_after(0);
    }
    most_held_ = std::max(most_held_, held);
    for (Account* account : accounts_) {
        if (account == nullptr) continue;
        const plan::Holdings now = account->holdings();
        status_.show(account->backing.rule(), now);
        account->most_at_first_level = std::max(account->most_at_first_level.load(), account->cells.bytes_at(0));
        account->most_spilled = std::max(account->most_spilled.load(), now.spilled);
        if (held >= most_held_ - most_held_ / 64) account->at_peak = now;
    }
}

}  // namespace memplace::budget
