#include "policy/config/fit.h"

#include <algorithm>

#include "policy/base/text.h"
#include "policy/config/fit_tiers.h"
#include "policy/config/following.h"
#include "policy/config/sources.h"

namespace memplace::config {
namespace {

using topology::Machine;

bool binds(const Rule& rule) {
    return rule.place->pools() ? rule.nodes.given() : rule.place->binds();
}

std::string absent(const NodeSet& nodes) {
    return (nodes.size() == 1 ? "node " + format_nodes(nodes) + " is" : "nodes " + format_nodes(nodes) + " are") +
           " absent or not allowed here";
}

/// Resolves one rule's place, and collects the reasons why the result differs from the request.
class RuleFitter {
public:
    RuleFitter(const Rule& rule, const Machine& machine, const topology::Kernel& kernel)
        : rule_(rule), machine_(machine), kernel_(kernel), effective_(rule.place) {}

    std::string fill(plan::Rule& planned, plan::Builder& builder) {
        plan::Placement& placement = planned.placement;
        placement.pool = rule_.place->pools();
        placement.zero = rule_.zero;
        placement.lock = rule_.lock;
        placement.by_first_touch = kernel_.several_nodes;
        if (binds(rule_) && !kernel_.binding_refusal.empty()) {
            give_up_binding(kernel_.binding_refusal);
        } else if (binds(rule_)) {
            bind(placement, builder);
        }
        choose_pages(placement);
        builder.set(planned.requested, rule_.place->name);
        builder.set(planned.effective, effective_->name);
        return join(reasons_, "; ");
    }

private:
    void give_up_binding(const std::string& cause) {
        reasons_.push_back(cause + ", so pages go where the kernel puts them");
        if (!rule_.place->pools()) effective_ = &place_named("default");
    }

    NodeSet ordinary_nodes() const { return machine_.node_ids() - machine_.nodes_of(topology::Tier::kGpu); }

    NodeSet fast_nodes() const {
        const NodeSet fast = ordinary_nodes() - machine_.nodes_of(topology::Tier::kPm);
        return fast.empty() ? ordinary_nodes() : fast;
    }

    NodeSet nodes_of(topology::Tier tier) {
        if (const NodeSet members = machine_.nodes_of(tier); !members.empty()) return members;
        const NodeSet dram = machine_.nodes_of(topology::Tier::kDram);
        reasons_.push_back("this machine has no " + topology::name_of(tier) + ", so " +
                           (dram.empty() ? "all its memory" : "dram") + " is used");
        if (effective_->is_tier(tier)) effective_ = &place_named(dram.empty() ? "local" : "dram");
        return dram.empty() ? ordinary_nodes() : dram;
    }

    /// In the order written, with the weights of those that exist.
    std::vector<plan::Stripe> numbered_stripes() {
        const std::optional<topology::Tier> tier = rule_.place->tier;
        const bool within_tier = tier && rule_.place->is_tier(*tier);
        const NodeSet usable = within_tier ? machine_.nodes_of(*tier) : machine_.node_ids();
        std::vector<plan::Stripe> stripes;
        NodeSet missing;
        for (std::size_t i = 0; i < rule_.nodes.numbers.size(); ++i) {
            const Node node = rule_.nodes.numbers[i];
            if (usable.contains(node)) {
                stripes.push_back({node, rule_.weights.empty() ? 1 : rule_.weights[i]});
            } else {
                missing.insert(node);
            }
        }
        if (missing.empty()) return stripes;
        const std::string cause = absent(missing) + (within_tier ? " as " + topology::name_of(*tier) : "");
        if (!stripes.empty()) {
            reasons_.push_back(cause + ", so the rule's other nodes are used");
        } else if (tier) {
            reasons_.push_back(cause + ", so all " + topology::name_of(*tier) + " is used");
            return stripes_over(nodes_of(*tier), {});
        } else {
            give_up_binding(cause);
        }
        return stripes;
    }

    std::vector<plan::Stripe> stripes_over(const NodeSet& nodes, const std::vector<std::uint32_t>& weights) {
        const bool weighted = weights.size() == nodes.size();
        if (!weights.empty() && !weighted) {
            reasons_.push_back(std::to_string(weights.size()) + " weights do not fit nodes " + format_nodes(nodes) +
                               ", so they get equal shares");
        }
        std::vector<plan::Stripe> stripes;
        for (const Node node : nodes) stripes.push_back({node, weighted ? weights[stripes.size()] : 1});
        return stripes;
    }

    std::vector<plan::Stripe> choose_stripes() {
        if (!rule_.nodes.numbers.empty()) return numbered_stripes();
        if (rule_.place->binding == plan::Binding::kLocal && !rule_.nodes.given())
            return stripes_over(fast_nodes(), {});
        const std::optional<topology::Tier> tier = rule_.nodes.tier ? rule_.nodes.tier : rule_.place->tier;
        return stripes_over(tier && !rule_.nodes.all ? nodes_of(*tier) : ordinary_nodes(), rule_.weights);
    }

    void bind(plan::Placement& placement, plan::Builder& builder) {
        const std::vector<plan::Stripe> stripes = choose_stripes();
        if (stripes.empty()) return;
        for (const plan::Stripe& stripe : stripes) placement.nodes.insert(stripe.node);
        placement.binding = rule_.place->binding;
        // For a CPU without memory of its own, the kernel's local node may be a slow one.
        const bool avoids_some = placement.nodes != ordinary_nodes();
        if (placement.binding == plan::Binding::kLocal && avoids_some && (kernel_.prefers_many || rule_.nodes.given()))
            placement.binding = plan::Binding::kPrefer;
        if (placement.binding == plan::Binding::kPrefer && !kernel_.prefers_many && stripes.size() > 1)
            placement.binding = plan::Binding::kBind;
        placement.by_first_touch = placement.binding != plan::Binding::kInterleave && stripes.size() > 1;
        placement.may_overflow =
            placement.binding != plan::Binding::kBind && !(ordinary_nodes() - placement.nodes).empty();

        const bool uneven =
            std::ranges::any_of(stripes, [&](plan::Stripe one) { return one.weight != stripes[0].weight; });
        if (stripes.size() > 1) placement.striping = uneven ? plan::Striping::kWeighted : rule_.place->striping;
        if (placement.is_striped()) builder.set(placement.stripes, stripes);
    }

    plan::HugePages default_pages(const plan::Placement& placement) const {
        using plan::HugePages;
        if ((placement.pool || rule_.place->follows()) && kernel_.transparent_huge_pages)
            return HugePages::kTransparent;
        // A huge page goes to one node as a whole, which would misplace up to 2 MiB at each boundary.
        if (placement.nodes.size() > 1) return HugePages::kNever;
        // Our blocks lie closer than glibc's, so left to itself the kernel would give huge pages to sparse ones too.
        return kernel_.huge_by_default && !placement.leaves_alone() ? HugePages::kTransparent : HugePages::kAsSystem;
    }

    void choose_pages(plan::Placement& placement) {
        using plan::HugePages;
        placement.huge_pages = rule_.huge_pages;
        placement.reserved_page = rule_.reserved_page;
        placement.huge_by_default = kernel_.huge_by_default;
        if (placement.huge_pages == HugePages::kAsSystem) placement.huge_pages = default_pages(placement);
        if (placement.has_reserved_pages() && !kernel_.reserved_pages.contains(rule_.reserved_page)) {
            reasons_.push_back("no huge pages of " + format_bytes(rule_.reserved_page) +
                               " are reserved, so transparent ones are used");
            placement.huge_pages = HugePages::kAlways;
        }
        if (placement.has_reserved_pages() && placement.is_striped()) {
            reasons_.emplace_back(
                "reserved huge pages cannot be laid out block by block, so transparent ones are used");
            placement.huge_pages = HugePages::kAlways;
        }
        if (placement.wants_transparent_huge_pages() && !kernel_.transparent_huge_pages) {
            reasons_.emplace_back("transparent huge pages are turned off, so ordinary pages are used");
            placement.huge_pages = HugePages::kAsSystem;
        }
    }

    const Rule& rule_;
    const Machine& machine_;
    const topology::Kernel& kernel_;
    const Place* effective_;
    std::vector<std::string> reasons_;
};

void copy_selectors(const Rule& rule, plan::Rule& planned, plan::Builder& builder) {
    builder.set(planned.name, rule.name);
    planned.sources = sources_taken(rule);
    builder.set(planned.variables, rule.variables);
    builder.set(planned.mapped_files, rule.mapped_files);
    builder.set(planned.functions, rule.functions);
    builder.set(planned.modules, rule.modules);
    builder.set(planned.files, rule.files);
    builder.set(planned.sites, rule.sites);
    builder.set(planned.ranks, rule.ranks);
    planned.min_size = rule.min_size;
    planned.max_size = rule.max_size;
    planned.lifetime = rule.lifetime;
}

}  // namespace

bool needs_machine(const Policy& policy) {
    return !policy.tiers.empty() || shares_out_tiers(policy) || std::ranges::any_of(policy.rules, binds) ||
           std::ranges::any_of(policy.rules, &Place::follows, &Rule::place);
}

topology::Kernel probe_for(const Policy& policy, const Machine& machine) {
    topology::Kernel kernel = topology::probe_kernel();
    if (shares_out_tiers(policy))
        kernel.capacity = topology::probe_capacity(machine.node_ids(), policy.budgets.directory);
    return kernel;
}

std::vector<Shortfall> fit(const Policy& policy, Machine machine, const topology::Kernel& kernel,
                           plan::Builder& builder) {
    std::vector<Shortfall> shortfalls;
    for (const auto& [tier, members] : policy.tiers) {
        const NodeSet missing = members - machine.node_ids();
        if (!missing.empty()) shortfalls.push_back({policy.tiers_line, "tier " + name_of(tier), absent(missing)});
        machine.override_tier(tier, members);
    }
    builder.set(builder.plan().policy_path, policy.path);
    builder.plan().short_lifetime = policy.short_lifetime;
    const TierFitter tiers(policy, machine, kernel, builder, shortfalls);
    plan::Rule* planned = builder.extend(builder.plan().rules, policy.rules.size()).data();
    for (const Rule& rule : policy.rules) {
        copy_selectors(rule, *planned, builder);
        std::string reason = RuleFitter(tiers.adapted(rule), machine, kernel).fill(*planned, builder);
        if (const std::string more = tiers.fill(rule, *planned); !more.empty())
            reason += (reason.empty() ? "" : "; ") + more;
        builder.set(planned++->reason, reason);
        if (!reason.empty()) shortfalls.push_back({rule.line, "rule " + in_quotes(rule.name), reason});
    }
    fit_replication(policy, machine, kernel, builder, planned - policy.rules.size());
    fit_migration(policy, machine, kernel, builder, planned - policy.rules.size(), shortfalls);
    fit_following(policy, machine, builder, planned - policy.rules.size());
    return shortfalls;
}

std::string describe(const Policy& policy, const std::vector<Shortfall>& shortfalls) {
    std::vector<std::string> parts;
    for (const Shortfall& first : shortfalls) {
        if (&*std::ranges::find(shortfalls, first.reason, &Shortfall::reason) != &first) continue;
        const auto others = std::ranges::count(shortfalls, first.reason, &Shortfall::reason) - 1;
        parts.push_back(policy.where(first.line) + ": " + first.subject +
                        (others > 0 ? " and " + std::to_string(others) + " more" : "") + ": " + first.reason);
    }
    return join(parts, "; ");
}

std::string suggest_nodes(const Policy& policy, const Machine& machine) {
    NodeSet named;
    for (const auto& [tier, members] : policy.tiers) {
        for (const Node node : members) named.insert(node);
    }
    for (const Rule& rule : policy.rules) {
        for (const Node node : rule.nodes.numbers) named.insert(node);
    }
    if ((named - machine.node_ids()).empty()) return "";
    return "; choose among this machine's nodes (" + format_nodes(machine.node_ids()) +
           R"(), or name a tier such as "dram")";
}

}  // namespace memplace::config
