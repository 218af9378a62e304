#include "profiler/advisor/selectors.h"

#include <algorithm>
#include <map>

#include "policy/match/glob.h"
#include "profiler/advisor/sources.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::Model;
using analysis::Site;

/// What Python calls the code outside all functions. It is in every stack, so it selects nothing in particular.
constexpr std::string_view kTopOfFile = "<module>";

/// `value_of` gives a site's key, or an empty one. Returns whether those that are kept cover most of the weight.
template <typename Value>
bool keep_weightiest(const Model& model, const Rule& rule, const auto& value_of, std::vector<Value>& kept) {
    std::map<Value, double> weights;
    double all = 0;
    for (const Site* site : rule.meant) {
        const double of_site =
            weight(model, site->totals) + samples_in(site->access) / std::max(model.access_samples, 1.0);
        all += of_site;
        if (const Value value = value_of(*site); value != Value{}) weights[value] += of_site;
    }
    for (const auto& [value, sum] : weights) kept.push_back(value);
    std::ranges::stable_sort(kept, std::greater(), [&](const Value& value) { return weights[value]; });
    // Each key may take other blocks along, so a long list leaves out those that add next to nothing.
    double covered = 0;
    std::size_t count = 0;
    while (count < std::min(kept.size(), kMostKeys) && (count < 3 || covered < 0.97 * all))
        covered += weights[kept[count++]];
    kept.resize(count);
    return !kept.empty() && covered >= 0.8 * all;
}

template <typename Value>
void append_new(std::vector<Value>& values, const std::vector<Value>& more) {
    for (const Value& value : more) {
        if (std::ranges::count(values, value) == 0) values.push_back(value);
    }
}

}  // namespace

bool select_by(Key key, const Model& model, Rule& rule) {
    rule.functions = rule.lines = rule.variables = rule.mapped_files = {};
    rule.sites = {};
    // A name of the object's own beats every other key.
    const plan::SourceSet sources = sources_of(rule);
    if (sources == plan::SourceSet{plan::Source::kStatic})
        return keep_weightiest(model, rule, name_for_key, rule.variables);
    if (sources == plan::SourceSet{plan::Source::kFile})
        return keep_weightiest(model, rule, name_for_key, rule.mapped_files);
    const auto function_of = [](const Site& site) { return site.function == kTopOfFile ? "" : site.function; };
    const auto line_of = [&](const Site& site) { return source_line(model, site, key == Key::kCallersLine ? 1 : 0); };
    switch (key) {
        case Key::kFunction:
            return keep_weightiest(model, rule, function_of, rule.functions);
        case Key::kLine:
        case Key::kCallersLine:
            return keep_weightiest(model, rule, line_of, rule.lines);
        case Key::kSite:
            return keep_weightiest(model, rule, [](const Site& site) { return site.id; }, rule.sites);
        case Key::kSizeAlone:
            break;
    }
    return rule.meant.size() > kMostKeys;  // ids are exact, and serve for fewer
}

bool unite_selectors(Rule& rule, const Rule& other) {
    const auto kinds = [](const Rule& one) {
        return std::tuple(one.functions.empty(), one.lines.empty(), one.sites.empty(), one.variables.empty(),
                          one.mapped_files.empty());
    };
    if (kinds(rule) != kinds(other) || rule.key_count() + other.key_count() > kMostKeys) return false;
    rule.meant.insert(other.meant.begin(), other.meant.end());
    append_new(rule.functions, other.functions);
    append_new(rule.lines, other.lines);
    append_new(rule.sites, other.sites);
    append_new(rule.variables, other.variables);
    append_new(rule.mapped_files, other.mapped_files);
    rule.min_size = std::min(rule.min_size, other.min_size);
    rule.max_size = std::max(rule.max_size, other.max_size);
    rule.only_short = rule.only_short || other.only_short;
    return true;
}

std::string source_line(const symbols::Location& location) {
    const std::string name(match::base_name(location.file));
    const bool is_plain = name.find_first_of("*?\\:<") == std::string::npos && analysis::printable(name) == name;
    return name.empty() || location.line == 0 || !is_plain ? "" : name + ':' + std::to_string(location.line);
}

std::string source_line(const Model& model, const Site& site, std::size_t outwards) {
    const std::size_t depth = site.origin + outwards;
    return depth < site.stack().size() ? source_line(model.frames[site.stack()[depth]].call.location) : "";
}

std::string name_for(const Model& model, const Site& site) {
    const std::string line = source_line(model, site);
    return site.function == kTopOfFile && !line.empty() ? line : model.label(site);
}

}  // namespace memplace::advisor
