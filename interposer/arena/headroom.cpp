#include "interposer/arena/headroom.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "interposer/os/aside.h"
#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/room.h"
#include "interposer/support/lock.h"
#include "interposer/support/reclaim.h"

namespace memplace::arena::headroom {
namespace {

/// Most processes that a job starts never take this much, and are spared the look.
constexpr Bytes kBeforeFirstLook = kMiB;
/// A look takes about as long as the faults of 100 KiB.
constexpr Bytes kBetweenLooks = 8 * kMiB;
/// Trying to drop cache that will not go is slow.
constexpr Bytes kAfterFailure = 128 * kMiB;

/// All zeroes is a node for which nothing has been promised.
struct Account {
    std::atomic<Bytes> new_promises;  ///< since the last look
    std::atomic<Bytes> withdrawn;     ///< likewise
    std::atomic<Bytes> leeway;        ///< how much more than kBeforeFirstLook may be promised without a look
    Bytes untouched;                  ///< an estimate, as of the last look
    Bytes free;
};

constinit std::array<Account, kMaxNodes> accounts{};
constinit std::atomic<bool> is_look_due{false};
constinit std::atomic<bool> is_looking{false};
constinit std::atomic<Bytes> at_risk{0};
constinit os::SpareStack stack;

constexpr Bytes less(Bytes amount, Bytes taken) {
    return amount - std::min(amount, taken);
}

bool is_due(const Account& account) {
    return account.new_promises > kBeforeFirstLook + account.leeway;
}

void look_at(Node node, Account& account) {
    const Bytes promised = account.new_promises.exchange(0);
    const NodeMemory memory = os::memory_of(node);
    // What the node has lost since the last look is taken to be our pages.
    const Bytes gone = less(account.free, memory.free) + account.withdrawn.exchange(0);
    account.untouched =
        std::min(less(account.untouched + promised, std::min(gone, account.untouched)), reclaim::kMostFreed);
    account.leeway = kBetweenLooks - kBeforeFirstLook;
    account.free = memory.free;
    if (memory.clean_cache() < memory.margin()) return;
    at_risk += promised;
    if (memory.free >= account.untouched + memory.total / 4) return;
    // With some to spare, for the promises until the next look and for the page tables.
    reclaim::free_up(node, account.untouched + account.untouched / 64 + 2 * kBetweenLooks);
    if (os::free_on_node(node) < kBetweenLooks) account.leeway = kAfterFailure;
    account.free = os::memory_of(node).free;
}

}  // namespace

void promise(plan::Binding binding, const NodeSet& nodes, Bytes size) {
    if (binding == plan::Binding::kNone || binding == plan::Binding::kBind || nodes.empty()) return;
    // Where first touch chooses among the nodes, this thread may fill the block alone, or all threads in equal parts.
    const bool is_shared_out = binding == plan::Binding::kInterleave || nodes.size() == 1;
    const Node own = is_shared_out ? kMaxNodes : os::current_node();
    for (const Node node : nodes) {
        Account& account = accounts[node];
        const bool may_get_all = !is_shared_out && (node == own || !nodes.contains(own));
        account.new_promises += may_get_all ? size : size / nodes.size();
        if (is_due(account)) is_look_due = true;
    }
}

void withdraw(const NodeSet& nodes, Bytes size) {
    for (const Node node : nodes) accounts[node].withdrawn += size;
}

void provide() {
    while (is_look_due.load(std::memory_order_relaxed)) {
        const TryLock lock(is_looking);
        if (!lock) return;  // its holder will see to ours as well
        is_look_due = false;
        stack.run([] {
            if (os::allowed_nodes().value_or(NodeSet{}).size() < 2) return;  // there is nowhere else to go
            for (Node node = 0; node < kMaxNodes; ++node) {
                if (is_due(accounts[node])) look_at(node, accounts[node]);
            }
        });
    }
}

Bytes bytes_at_risk() {
    return at_risk.load(std::memory_order_relaxed);
}

void after_fork_in_child() {
    is_looking = false;
    at_risk = 0;
}

}  // namespace memplace::arena::headroom
