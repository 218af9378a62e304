#include "interposer/features/sources/selector.h"

#include <algorithm>

#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::sources {
namespace {

constexpr unsigned kSiteBucketBits = 10;
/// A program may map ever new files.
constexpr std::size_t kMostNamedSites = 8192;

}  // namespace

Selector::Selector(const plan::Plan& plan, plan::Rank rank, bool is_profiled) : plan_(plan), is_profiled_(is_profiled) {
    std::size_t count = 0;
    for (std::size_t index = 0; index < plan.rules.size(); ++index) {
        const plan::Rule& rule = plan.rules[index];
        if (!rule.sources.overlaps(plan::kBeyondHeap) || !match::holds_rank(rule.ranks, rank)) continue;
        if (rules_.empty()) rules_ = metadata::create_array<std::size_t>(plan.rules.size());
        if (rules_.empty()) break;
        rules_[count++] = index;
        taken_.insert(rule.sources);
    }
    rules_ = rules_.first(count);
}

Bytes Selector::smallest_of(Source source) const {
    Bytes smallest = is_profiled_ ? kSmallestProfiled : kUnlimited;
    for (const std::size_t index : rules_) {
        if (plan_.rules[index].sources.contains(source)) smallest = std::min(smallest, plan_.rules[index].min_size);
    }
    return smallest;
}

bool Selector::holds_site(const plan::Rule& rule, match::Keys keys, SiteId id) const {
    using enum plan::Lifetime;
    if (!match::selects_site(rule, keys, id)) return false;
    return rule.lifetime == kAny || (rule.lifetime == kShort) == (match::profiled_lifetime(plan_, id) == kShort);
}

void Selector::give_site(object::Object& object, SiteId id, const site::Site* caller, std::string_view name) {
    const Lock lock(adding_);
    if (buckets_.empty()) buckets_ = metadata::create_array<Chain<NamedSite>>(std::size_t{1} << kSiteBucketBits);
    if (buckets_.empty()) return;
    const auto bucket = [&]() -> auto& { return buckets_[slot_of(static_cast<std::uint64_t>(id), kSiteBucketBits)]; };
    const auto known = [&]() -> NamedSite* {
        for (NamedSite& named : bucket()) {
            if (named.site.id == id && named.name == name) return &named;
        }
        return nullptr;
    };
    if (known() == nullptr && named_sites_ >= kMostNamedSites) {
        name = "(others)";
        id = SiteId{Hash().add(name_of(object.source)).value()};
        caller = nullptr;
    }
    NamedSite* named = known();
    if (named == nullptr) {
        named = metadata::create<NamedSite>();
        if (named == nullptr) return;
        named->name = metadata::keep(name);
        named->site.id = id;
        if (caller != nullptr) {
            named->site.stack = caller->stack;
            named->site.python = caller->python;
            named->site.identity_depth = caller->identity_depth;
        }
        bucket().add(*named);
        ++named_sites_;
    }
    object.site = &named->site;
    object.name = named->name.empty() ? nullptr : named->name.data();
}

bool is_middleware(std::string_view module_path) {
    const auto patterns = {"libmpi.*",    "libmpi_*",    "libmpich*",   "libmpifort*", "libopen-*", "mca_*",
                           "libmca_*",    "libpmi*",     "libucm*",     "libucp.*",    "libucs.*",  "libuct*",
                           "libucc*",     "libfabric*",  "lib*-fi.so*", "libpsm*",     "libxpmem*", "libhcoll*",
                           "libibverbs*", "lib*-rdmav*", "libmlx*",     "libcxi*",     "libcuda.*", "libnvidia-*",
                           "libnccl*",    "librccl*",    "libhsa*",     "libamdhip*",  "libze_*",   "libmemplace*",
                           "libmemkind*"};
    return std::ranges::any_of(
        patterns, [&](const char* pattern) { return match::glob(pattern, match::base_name(module_path)); });
}

}  // namespace memplace::sources
