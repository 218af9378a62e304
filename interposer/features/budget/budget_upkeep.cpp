// The half of Budget that no allocation waits for: pages that come back, iterations, and fork.

#include <utility>

#include "interposer/features/budget/budget.h"
#include "interposer/os/clock.h"

namespace memplace::budget {
namespace {

/// An allocation or a fork may have to wait for this much to move.
constexpr Bytes kMovedAtOnce = 8 * kMiB;
/// Temporaries are known to come back, so their claims age this much more slowly.
constexpr unsigned kPatienceWithTemporaries = 16;

}  // namespace

void Budget::tend(Nanoseconds now) {
    bool any_unpinned = false;
    {
        const Lock lock(mutex_);
        for (Account* account : accounts_) {
            if (account == nullptr) continue;
            const bool is_temporary = account->tiering.space == plan::Space::kTemporary;
            account->claim.age(account->cells.bytes_at(0), is_temporary ? now / kPatienceWithTemporaries : now);
            any_unpinned |= account->is_unpinned;
        }
        publish();
    }
    for (Account* account : accounts_) {
        while (account != nullptr && bring_back_some(*account)) {
        }
    }
    if (!any_unpinned || now < next_look_for_demoted_) return;
    if (const std::uint64_t demoted = os::demoted_pages(); std::exchange(demoted_pages_seen_, demoted) == demoted)
        return;
    const Nanoseconds start = os::now();
    for (Account* account : accounts_) {
        if (account != nullptr && account->is_unpinned) undo_demotion(*account);
    }
    next_look_for_demoted_ = now + 4 * (os::now() - start);
}

bool Budget::bring_back_some(Account& account) {
    if (!account.can_move() || account.backing.placement().is_striped()) return false;
    const Lock lock(mutex_);
    for (Level level = 0; level < account.last_level(); ++level) {
        Level from = account.last_level();
        while (from > level && account.cells.bytes_at(from) == 0) --from;
        if (from == level) return false;
        Range run = account.cells.first_run(from, Cells::kEverywhere, kMovedAtOnce);
        run.end = run.begin + make_room(account, level, run.size(), Purpose::kReturn);
        if (run.empty()) continue;
        move(account, run, level);
        account.moved_in += run.size();
        publish();
        return true;
    }
    return false;
}

void Budget::for_each_run(const Account& account, bool at_first_level, Callback<Range> each) {
    const Lock lock(mutex_);
    const Level last = at_first_level ? Level{0} : account.last_level();
    for (Level level = at_first_level ? 0 : 1; level <= last; ++level) {
        for (Range left = Cells::kEverywhere, run; run = account.cells.first_run(level, left), !run.empty();
             left.begin = run.end)
            each(run);
    }
}

Budget::Exchange Budget::exchange(Account& account, Range hot, Range cold) {
    const Lock lock(mutex_);
    const auto spilled_in_hot = [&] {
        Level level = account.last_level();
        while (level > 1 && account.cells.first_run(level, hot).empty()) --level;
        return std::pair(account.cells.first_run(level, hot), level);
    };
    const auto [coming, level] = spilled_in_hot();
    const Range leaving = account.cells.first_run(0, cold);
    const Bytes size = hot == cold ? Bytes{0} : std::min({coming.size(), leaving.size(), kMovedAtOnce});
    if (size > 0) {
        move(account, {leaving.begin, leaving.begin + size}, level);
        move(account, {coming.begin, coming.begin + size}, 0);
        account.moved_out += size;
        account.moved_in += size;
        publish();
    }
    return {size, hot != cold && !spilled_in_hot().first.empty(), !account.cells.first_run(0, cold).empty()};
}

void Budget::undo_demotion(Account& account) {
    for (Range left = Cells::kEverywhere;;) {
        const Lock lock(mutex_);
        const Range run = account.cells.first_run(0, left, kMovedAtOnce);
        if (run.empty()) return;
        move_pages(account, run, 0);
        left.begin = run.end;
    }
}

void Budget::make_claim_lasting(Account& account) {
    const Lock lock(mutex_);
    account.claim.make_lasting(account.cells.bytes_at(0));
    most_held_ = 0;  // what the program held as it started up says little about its iterations
    publish();
}

void Budget::note_first_iteration(Account& account, Bytes most_in_use) {
    const Lock lock(mutex_);
    account.first_iteration = most_in_use;
    publish();
}

void Budget::copy_files_for_child() {
    directory_.disown();
    for (Account* account : accounts_) {
        for (Level level = 0; account != nullptr && level < account->last_level(); ++level) {
            if (account->resource_of(level) != plan::Resource::kDirectory) continue;
            Cells& cells = account->cells;
            for (Range left = Cells::kEverywhere, run; run = cells.first_run(level, left), !run.empty();
                 left.begin = run.end) {
                const Range in_memory{run.begin + directory_.copy_for_child(run, cells.cell()), run.end};
                if (!in_memory.empty()) cells.set(in_memory, account->last_level());
            }
        }
    }
}

}  // namespace memplace::budget
