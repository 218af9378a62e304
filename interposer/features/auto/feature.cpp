#include "interposer/features/auto/feature.h"

#include <unistd.h>

#include "interposer/features/auto/decider.h"
#include "interposer/os/nodes.h"
#include "policy/plan/shares.h"

namespace memplace::features {
namespace {

NodeSet slow_nodes_of(const plan::Following& following) {
    NodeSet nodes;
    for (Node node = 0; node < following.tier_of_node.size(); ++node) {
        if (following.tier_of_node[node] == plan::Following::kTiers - 1)
            nodes.insert(node);  // they are DRAM, HBM and PM
    }
    return nodes;
}

}  // namespace

automatic::TierPair* Automatic::tiers_of(std::size_t rule) const {
    if (budget::Account* account = budgets_.budget().account(rule); account != nullptr && account->last_level() > 0) {
        const bool has_slow_tier =
            account->can_move() && account->tiering.levels[0].nodes != account->tiering.levels[1].nodes;
        return has_slow_tier ? metadata::create<automatic::BudgetedTiers>(budgets_.budget(), *account) : nullptr;
    }
    const plan::Tiers& tiers = context_.plan.tiers;
    const NodeSet slow = slow_nodes_of(context_.plan.following);
    if (slow.empty() || tiers.dram_nodes.empty() || context_.plan.rules[rule].placement.is_bound()) return nullptr;
    return metadata::create<automatic::OverflowedTiers>(tiers, *context_.arenas[rule], slow);
}

void Automatic::start() {
    for (std::size_t rule = 0; rule < context_.arenas.size(); ++rule) {
        if (!context_.plan.rules[rule].placement.decides || context_.arenas[rule] == nullptr) continue;
        const unsigned ranks = plan::ranks_on_host(plan::Environment(environ)).value_or(1);
        automatic::TierPair* tiers = tiers_of(rule);
        const bool has_tiers = tiers != nullptr;
        if (context_.plan.following.homes.size() == 1 && ranks == 1 && !has_tiers) continue;
        if (!context_.plan.rules[rule].placement.is_bound() && os::has_policy_of_nodes()) {
            context_.reporter.note_trouble(rule, arena::Trouble::kProcessHasPolicy, 0);
            continue;
        }
        follow::Follower* follower = following_.enlist(rule);
        if (follower == nullptr) continue;
        if (decider_ == nullptr) decider_ = metadata::create<automatic::Decider>(context_, *follower, journal_, ranks);
        if (decider_ == nullptr || !decider_->is_usable())
            return context_.reporter.note_trouble(rule, arena::Trouble::kNotFollowed, ENOMEM);
        follower->set_supervisor(*decider_);
        if (ranks > 1) follower->look_for_rare_objects();  // sharing a table saves memory however little it is read
        auto* balance = has_tiers ? metadata::create<automatic::TierBalance>(*tiers) : nullptr;
        if (balance != nullptr && balance->is_usable()) decider_->balance_tiers(rule, *balance);
        if (context_.plan.rules[rule].tends_small_blocks && hoarding_ == nullptr) {
            hoarding_ = metadata::create<automatic::Hoarding>(*context_.arenas[rule]);
            follower->observer().include_small_blocks(rule);
        }
        // Otherwise a program with one thread gets no helper, which it might notice, and has little to gain from one.
        if (has_tiers || ranks > 1) following_.start_early();
    }
}

void Automatic::on_later_block(const void* block) const {
    decider_->note_later_block(address_of(block));
}

void Automatic::finish() {
    if (context_.job.owns(context_.job.all())) journal_.save(true);
}

bool Automatic::publish(const Ledger& ledger) {
    if (context_.plan.following.homes.empty()) return false;
    std::size_t count = ledger.decisions().dropped();
    ledger.decisions().for_each([&](const plan::Decision&) { ++count; });
    return std::exchange(summarised_decisions_, count) != count;
}

void Automatic::write_rule(JsonWriter& json, const Ledger& ledger, std::size_t rule) const {
    if (context_.plan.rules[rule].placement.decides) automatic::Journal::write(json, ledger.decisions(), rule);
}

}  // namespace memplace::features
