// Decides which rule takes static data or a mapping, and whether a profile records it. Any thread may call it.
#pragma once

#include <optional>
#include <span>

#include "interposer/base/chain.h"
#include "interposer/features/profile/object_recorder.h"
#include "interposer/object/index.h"
#include "policy/match/rules.h"

namespace memplace::sources {

using plan::Source;

class Selector {
public:
    Selector(const plan::Plan& plan, plan::Rank rank, bool is_profiled);

    /// Whether anything of those sources is of interest.
    bool looks_at(plan::SourceSet sources) const { return is_profiled_ || taken_.overlaps(sources); }
    /// Nothing of that source is of interest below this size.
    Bytes smallest_of(Source source) const;
    bool is_profiled(Bytes size) const { return is_profiled_ && size >= kSmallestProfiled; }
    bool any_rule(const auto& holds) const {
        return std::ranges::any_of(rules_, [&](std::size_t index) { return holds(plan_.rules[index]); });
    }

    /// The first rule that takes that source and size, and for which `holds(rule, index)`.
    std::optional<std::size_t> choose(Source source, Bytes size, const auto& holds) const {
        for (const std::size_t index : rules_) {
            const plan::Rule& rule = plan_.rules[index];
            if (rule.sources.contains(source) && rule.takes(size) && holds(rule, index)) return index;
        }
        return std::nullopt;
    }
    /// The keys that concern a site. Only a profile makes a site short-lived here, since mappings are too few to learn
    /// from.
    bool holds_site(const plan::Rule& rule, match::Keys keys, SiteId id) const;

    /// A site of the object's own, which is made at the first call and lasts. It has the stack of `caller`, if that is
    /// not null. Beyond some thousands of names, further ones share a site.
    void give_site(object::Object& object, SiteId id, const site::Site* caller, std::string_view name);

private:
    static constexpr Bytes kSmallestProfiled = record::ObjectRecorder::kSmallest;

    struct NamedSite {
        site::Site site;
        std::string_view name;
        NamedSite* next = nullptr;
    };

    const plan::Plan& plan_;
    bool is_profiled_;
    std::span<std::size_t> rules_;  ///< this rank's that take more than the heap
    plan::SourceSet taken_;
    Mutex adding_;
    std::size_t named_sites_ = 0;
    std::span<Chain<NamedSite>> buckets_;
};

/// Whether the module manages memory for MPI, a device or memplace. Its mappings and its data are left alone.
bool is_middleware(std::string_view module_path);

}  // namespace memplace::sources
