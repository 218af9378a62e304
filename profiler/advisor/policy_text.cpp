#include "profiler/advisor/policy_text.h"

#include <algorithm>
#include <map>
#include <span>

#include "policy/base/text.h"
#include "policy/config/function_pattern.h"
#include "profiler/advisor/selectors.h"
#include "profiler/advisor/sources.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::format_amount;
using analysis::Model;

/// A key with one string, or with a list in lines of about 100 columns.
std::string toml_key(const std::string& key, const std::vector<std::string>& texts) {
    constexpr std::size_t kColumns = 100;
    if (texts.size() == 1) return key + " = " + toml_string(texts[0]);
    std::vector<std::string> lines{key + " = ["};
    for (const std::string& text : texts) {
        const std::string item = toml_string(text) + (&text == &texts.back() ? "]" : ",");
        if (&text != texts.data())
            lines.back().size() + item.size() < kColumns ? lines.back() += ' ' : lines.emplace_back("    ");
        lines.back() += item;
    }
    return join(lines, "\n");
}

std::string comment(const std::string& text) {
    return analysis::wrapped(trim(text), "# ", "# ");
}

/// Such as " from solver.py:42", for the largest site.
std::string origin_of(const Model& model, const Rule& rule) {
    std::set<std::string> lines;
    for (const analysis::Site* site : rule.own) lines.insert(source_line(model, *site));
    if (rule.own.empty() || lines.contains("")) return "";
    const auto peak_of = [](const analysis::Site* site) { return site->totals.peak_bytes; };
    return ", from " + source_line(model, *std::ranges::max(rule.own, {}, peak_of)) +
           (lines.size() > 1 ? " and elsewhere" : "");
}

std::string figures_of(const Model& model, const Rule& rule) {
    const analysis::Totals totals = model.sum(rule.own);
    const double touched = touched_share(rule.own);
    return describe_blocks(totals) + origin_of(model, rule) + "; peak " + format_amount(totals.peak_bytes) +
           (touched < 0.75 ? ", of which " + format_amount(touched * totals.peak_bytes) + " is touched; " : "; ") +
           describe_life(totals) + '.';
}

std::string evidence_of_last_rule(const Model& model, const Rule& rule, const std::vector<Rule>& served) {
    std::string text = comment(
        "Large blocks, as in the built-in policy: recycled, and placed by first touch. In the profile it takes " +
        analysis::counted(static_cast<double>(rule.own.size()), "site") + ", with a peak of at most " +
        format_amount(model.sum(rule.own).peak_bytes) + ". " + rule.why_tier +
        (rule.why_tier.empty() || served.empty() ? "" : " ") +
        (served.empty() ? "" : "It serves these as well as rules of their own would:"));
    constexpr std::size_t kMostShown = 5;
    for (const Rule& one : std::span(served).first(std::min(served.size(), kMostShown))) {
        const bool recurring = one.kind == Rule::Kind::kTemporaries;
        const std::string what = one.functions.empty() || !recurring ? one.name : join(one.functions, ", ");
        text += analysis::wrapped(
            trim((recurring ? "The temporaries of " : "") + what + ": " + figures_of(model, one) + ' ' + one.why),
            "# - ", "#   ");
    }
    if (served.size() > kMostShown) text += "# - and " + std::to_string(served.size() - kMostShown) + " more\n";
    return text;
}

std::string evidence(const Model& model, const Rule& rule) {
    if (rule.kind == Rule::Kind::kBySizeAlone) return comment(rule.why);
    const analysis::Totals totals = model.sum(rule.own);
    const bool long_lived = rule.kind == Rule::Kind::kLongLived;
    std::string text = (long_lived ? "Long-lived: " : "Short-lived: ") + figures_of(model, rule);
    if (model.has_access && long_lived) text += ' ' + describe_use(access_of(rule.own));
    if (!rule.why.empty()) text += ' ' + std::string(trim(rule.why));
    if (long_lived && rule.place->pools() && totals.bytes < kLargeBlock * totals.allocations) {
        text += " Too small for the built-in policy, but together they fill huge pages.";
    } else if (rule.why.empty() && !rule.tier) {
        text += " Huge pages spare TLB misses where it is dense.";
    }
    if (const analysis::Totals others = model.sum(rule.others); weight(model, others) > 0.02 * weight(model, totals)) {
        const bool all_pass =
            std::ranges::all_of(rule.others, [](const analysis::Site* site) { return is_passing(*site); });
        text += " The rule also takes up to " + format_amount(others.bytes) + " of other blocks, with a peak of " +
                format_amount(others.peak_bytes) + (all_pass ? ", which come and go once, as in the start-up." : ".");
    }
    if (!rule.sites.empty()) text += " No name tells it from others, so the rule holds for this build only.";
    if (rule.key_count() == 0 && !rule.only_short)
        text += " Only its sizes tell it from others, so the rule holds for this input only.";
    return comment(rule.why_tier.empty() ? text : text + ' ' + rule.why_tier);
}

std::vector<std::string> keys_of(const Rule& rule, const std::string& name, bool huge_pages) {
    std::vector<std::string> keys{"[[rule]]", "name = " + toml_string(name)};
    if (const std::vector<std::string> sources = source_names(rule); !sources.empty())
        keys.push_back(toml_key("source", sources));
    for (auto [key, names] : {std::pair("variable", rule.variables), {"mapped_file", rule.mapped_files}}) {
        for (std::string& one : names) one = analysis::printable(config::pattern_for(one));
        if (!names.empty()) keys.push_back(toml_key(key, names));
    }
    std::vector<std::string> patterns;
    patterns.reserve(rule.functions.size() + rule.sites.size());
    for (const std::string& function : rule.functions) patterns.push_back(pattern_for(function));
    for (const SiteId id : rule.sites) patterns.push_back(format_site_id(id));
    if (!patterns.empty()) keys.push_back(toml_key(rule.sites.empty() ? "function" : "site", patterns));
    if (!rule.lines.empty()) keys.push_back(toml_key("file", rule.lines));
    if (rule.only_short) keys.emplace_back("lifetime = \"short\"");
    // A reservation is matched by its whole size, of which a profile shows only the parts that were opened.
    const bool has_heap = sources_of(rule).contains(plan::Source::kHeap);
    if (rule.min_size > 0 && rule.variables.empty() && rule.mapped_files.empty())
        keys.push_back("min_size = " + toml_size(rule.min_size));
    if (rule.max_size != kUnlimited && has_heap) keys.push_back("max_size = " + toml_size(rule.max_size));
    keys.push_back("place = " + in_quotes(place_name_of(rule)));
    if (rule.tier && (has_heap || !rule.place->pools()))
        keys.push_back("nodes = " + in_quotes(topology::name_of(*rule.tier)));
    if (huge_pages && rule.huge_pages) keys.emplace_back("huge_pages = true");
    keys.insert(keys.end(), rule.more_keys.begin(), rule.more_keys.end());
    return keys;
}

}  // namespace

std::string toml_string(std::string_view text) {
    return in_quotes(escaped(analysis::printable(text), "\"\\"));
}

std::string pattern_for(std::string_view function) {
    // The "?" for a byte that TOML cannot hold still matches it.
    return config::spelled_for_policy(analysis::printable(config::pattern_for(function)));
}

std::string rule_text(const Model& model, const Rule& rule, bool huge_pages) {
    return evidence(model, rule) + join(keys_of(rule, rule.name, huge_pages), "\n") + '\n';
}

std::string policy_text(const Model& model, const Advice& advice, bool huge_pages) {
    std::string text =
        comment("Advice for: " + model.command) +
        comment("Profiled: " + describe_processes(model) +
                (model.beyond_heap_bytes > 0.01 * model.totals.peak_bytes ? ", a heap, static data and mappings of "
                                                                          : ", a heap of ") +
                format_amount(model.totals.peak_bytes) + " at its peak. The first rule that matches wins.");
    for (const std::string& warning : model.warnings) text += comment("Warning: " + warning);
    for (const std::string& note : advice.notes) text += comment(note);
    text += "version = 1\n";
    if (!advice.options.empty()) text += "\n[options]\n" + join(advice.options, "\n") + '\n';

    std::map<std::string, int> uses;
    for (const Rule& rule : advice.rules) {
        std::string name = rule.kind == Rule::Kind::kLongLived && rule.lines.size() == 1 ? rule.lines[0] : rule.name;
        if (const int use = ++uses[name]; use > 1) name += ' ' + std::to_string(use);
        const std::vector<std::string> keys = keys_of(rule, name, huge_pages);
        if (rule.own.empty() && rule.kind == Rule::Kind::kOtherLarge) {
            text +=
                '\n' +
                comment("The built-in policy's rule. Nothing in the profile would reach it, but another input may.");
            text += "# " + join(keys, "\n# ") + '\n';
        } else if (!rule.own.empty() || rule.kind == Rule::Kind::kBySizeAlone) {
            const bool is_last = rule.kind == Rule::Kind::kOtherLarge;
            text += '\n' + (is_last ? evidence_of_last_rule(model, rule, advice.served) : evidence(model, rule));
            text += join(keys, "\n") + '\n';
        }
    }
    return text;
}

}  // namespace memplace::advisor
