#include "profiler/advisor/sources.h"

#include <algorithm>

#include "policy/match/glob.h"

namespace memplace::advisor {

using plan::Source;

bool has_source(const Sites& sites, Source source) {
    return std::ranges::count(sites, source, &analysis::Site::source) > 0;
}

plan::SourceSet sources_of(const Rule& rule) {
    plan::SourceSet sources;
    for (const analysis::Site* site : rule.meant) sources.insert(site->source);
    if (sources.empty() || rule.kind == Rule::Kind::kBySizeAlone) sources.insert(Source::kHeap);
    return sources;
}

std::string name_for_key(const analysis::Site& site) {
    return std::string(site.source == Source::kFile ? match::base_name(site.name) : site.name);
}

bool gains_beyond_heap(const Rule& rule) {
    const plan::SourceSet sources = sources_of(rule);
    if (!sources.overlaps(plan::kBeyondHeap)) return false;
    // A program that maps its own memory may well have chosen its page size.
    const bool suits_huge_pages =
        sources.contains(Source::kStatic) || (rule.need == Need::kHugePages && !sources.contains(Source::kFile));
    return rule.tier || (rule.huge_pages && suits_huge_pages);
}

std::string place_name_of(const Rule& rule) {
    if (!rule.place->pools() || sources_of(rule).contains(Source::kHeap)) return std::string(rule.place->name);
    return rule.tier ? topology::name_of(*rule.tier) : "default";
}

std::vector<std::string> source_names(const Rule& rule) {
    const plan::SourceSet sources = sources_of(rule);
    std::vector<std::string> names;
    if (!rule.variables.empty() || !rule.mapped_files.empty() || !sources.overlaps(plan::kBeyondHeap)) return names;
    for (const Source source : plan::kSources) {
        if (sources.contains(source)) names.emplace_back(name_of(source));
    }
    return names;
}

}  // namespace memplace::advisor
