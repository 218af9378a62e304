#include "policy/config/sources.h"

#include <algorithm>
#include <optional>

#include "policy/base/text.h"
#include "policy/config/policy.h"
#include "policy/config/value.h"

namespace memplace::config {
namespace {

using plan::Source;

/// Why a rule cannot take a source.
struct Mismatch {
    std::string key;
    std::string cause;
};

std::optional<Mismatch> mismatch_of(const Rule& rule, Source source) {
    if (source == Source::kStatic && !(rule.functions.empty() && rule.files.empty()))
        return {{rule.functions.empty() ? "file" : "function", "static data has no call site; name it with variable"}};
    if (source == Source::kStatic && rule.lifetime == plan::Lifetime::kShort)
        return {{"lifetime", "static data is never short-lived"}};
    if (source == Source::kShared && rule.place->replicates())
        return {{"place", "shared memory cannot be replicated, since other processes may write to it"}};
    return std::nullopt;
}

}  // namespace

plan::SourceSet read_sources(const Value& value) {
    std::vector<std::string> choices(plan::kSourceNames.begin(), plan::kSourceNames.end());
    choices.emplace_back("any");
    plan::SourceSet sources;
    for (const Value& item : value.items()) {
        const std::string name = item.keyword("source", choices);
        for (const Source source : plan::kSources) {
            if (name == "any" || name == name_of(source)) sources.insert(source);
        }
    }
    return sources;
}

void complete_sources(Rule& rule, const std::map<std::string, unsigned>& lines) {
    const auto fail = [&](const std::string& key, const std::string& cause) { throw Fault{lines.at(key), cause}; };
    plan::SourceSet implied;
    for (const auto& [key, source] : {std::pair("variable", Source::kStatic), {"mapped_file", Source::kFile}}) {
        if (!lines.contains(key)) continue;
        if (lines.contains("source") && !rule.sources.contains(source))
            fail("source", key + (" is for source " + in_quotes(name_of(source))) + "; leave source out");
        implied.insert(source);
    }
    if (!implied.empty()) rule.sources = implied;
    for (const Source source : plan::kSources) {
        if (!rule.sources.contains(source) || !sources_taken(rule).empty()) continue;
        if (const auto mismatch = mismatch_of(rule, source)) fail(mismatch->key, mismatch->cause);
    }
    if (rule.sources.contains(Source::kHeap)) return;
    if (rule.place == &place_named("pool"))
        fail("place", R"(place "pool" recycles the heap's freed blocks; for other memory write huge_pages = true)");
    if (rule.huge_pages == plan::HugePages::kReserved)
        fail("huge_pages", R"(only the heap can come from reserved huge pages; write huge_pages = "always")");
}

plan::SourceSet sources_taken(const Rule& rule) {
    plan::SourceSet taken;
    for (const Source source : plan::kSources) {
        if (rule.sources.contains(source) && !mismatch_of(rule, source)) taken.insert(source);
    }
    return taken;
}

std::string describe_sources(plan::SourceSet sources) {
    constexpr std::array kWords{"blocks", "static data", "private mappings", "shared memory", "mapped files"};
    std::vector<std::string> words;
    for (const Source source : plan::kSources) {
        if (sources.contains(source)) words.emplace_back(kWords.at(static_cast<std::size_t>(source)));
    }
    const std::string last = words.back();
    words.pop_back();
    return words.empty() ? last : join(words, ", ") + " and " + last;
}

std::vector<std::string> notes_on_sources(const Rule& rule, const plan::Rule& planned) {
    std::vector<std::string> notes;
    for (const Source source : plan::kSources) {
        const auto mismatch = mismatch_of(rule, source);
        if (mismatch && rule.sources.contains(source)) notes.push_back("left to later rules: " + mismatch->cause);
    }
    if (!planned.sources.overlaps(plan::kBeyondHeap)) return notes;
    const plan::Placement& placement = planned.placement;
    if (rule.place == &place_named("pool"))
        notes.emplace_back("only the heap is recycled; other memory gets the pool's nodes and huge pages");
    if (placement.has_reserved_pages())
        notes.emplace_back("only the heap comes from reserved huge pages; other memory gets transparent ones");
    if (placement.tiering.uses_directory())
        notes.emplace_back("only the heap can lie in pm_directory; other memory goes to the tier after it");
    if (planned.sources.contains(Source::kFile) && rule.asks_for_transparent_huge_pages() && !placement.replicate)
        notes.emplace_back(R"(a file has huge pages only with "always", and only if its file system caches it so)");
    if (planned.sources.contains(Source::kShared) && rule.huge_pages == plan::HugePages::kAlways)
        notes.emplace_back(R"(shared memory follows "always" only if the system's shmem_enabled allows that)");
    return notes;
}

}  // namespace memplace::config
