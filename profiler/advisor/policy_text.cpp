#include "profiler/advisor/policy_text.h"

#include <map>

#include "policy/base/text.h"
#include "profiler/analysis/summary.h"
#include "profiler/analysis/wording.h"

namespace memplace::advisor {
namespace {

using analysis::format_amount;
using analysis::Model;

std::string escaped(std::string_view text, std::string_view special) {
    std::string result;
    for (const char letter : text) {
        if (special.find(letter) != std::string_view::npos) result += '\\';
        result += letter;
    }
    return result;
}

std::string toml_string(std::string_view text) {
    return in_quotes(escaped(analysis::printable(text), "\"\\"));
}

/// One string, or a list with a string on each line.
std::string toml_strings(std::vector<std::string> texts) {
    for (std::string& text : texts) text = toml_string(text);
    return texts.size() == 1 ? texts[0] : "[\n    " + join(texts, ",\n    ") + ",\n]";
}

/// `size` is a whole number of KiB, or less than one.
std::string toml_size(Bytes size) {
    for (const auto& [unit, name] : {std::pair(kGiB, " GiB"), std::pair(kMiB, " MiB"), std::pair(kKiB, " KiB")}) {
        if (size % unit == 0) return in_quotes(std::to_string(size / unit) + name);
    }
    return std::to_string(size);
}

std::string comment(const std::string& text) {
    return analysis::wrapped(text, "# ", "# ");
}

std::string evidence(const Model& model, const Rule& rule) {
    const analysis::Totals totals = model.sum(rule.own);
    const std::string figures =
        describe_blocks(totals) + "; peak " + format_amount(totals.peak_bytes) + "; " + describe_life(totals) + ". ";
    std::string text;
    if (rule.kind == Rule::Kind::kTemporaries) {
        text = "Short-lived: " + figures + "The pool hands them out again without new page faults.";
    } else if (rule.kind == Rule::Kind::kOtherLarge) {
        text = "Any other large block, as in the built-in policy. The profile has " +
               analysis::counted(static_cast<double>(rule.own.size()), "site") + " with such blocks, and a peak of " +
               "at most " + format_amount(totals.peak_bytes) + " there.";
    } else if (totals.bytes < kLargeBlock * totals.allocations) {
        text = "Long-lived: " + figures + "Too small for the built-in policy, but together they fill huge pages.";
    } else {
        text = "Long-lived: " + figures + "Huge pages spare page faults and TLB misses.";
    }
    if (const analysis::Totals others = model.sum(rule.others); weight(model, others) >= 0.02 * weight(model, totals)) {
        text += " The rule also takes up to " + format_amount(others.bytes) + " of other blocks, with a peak of " +
                format_amount(others.peak_bytes) + '.';
    }
    if (!rule.sites.empty()) text += " No symbol names this code, so the rule holds for this build only.";
    return comment(rule.why_tier.empty() ? text : text + ' ' + rule.why_tier);
}

std::vector<std::string> keys_of(const Rule& rule, const std::string& name, bool huge_pages) {
    std::vector<std::string> keys{"[[rule]]", "name = " + toml_string(name)};
    std::vector<std::string> patterns;
    patterns.reserve(rule.functions.size() + rule.sites.size());
    for (const std::string& function : rule.functions) patterns.push_back(pattern_for(function));
    for (const SiteId id : rule.sites) patterns.push_back(format_site_id(id));
    if (!patterns.empty()) keys.push_back((rule.sites.empty() ? "function = " : "site = ") + toml_strings(patterns));
    if (rule.only_short) keys.emplace_back("lifetime = \"short\"");
    keys.push_back("min_size = " + toml_size(rule.min_size));
    if (rule.max_size != kUnlimited) keys.push_back("max_size = " + toml_size(rule.max_size));
    if (rule.tier == topology::Tier::kPm) {
        keys.emplace_back("place = \"pm\"");
    } else {
        keys.push_back("place = " + in_quotes(rule.place));
        if (rule.tier) keys.push_back("nodes = " + in_quotes(topology::name_of(*rule.tier)));
    }
    if (huge_pages) keys.emplace_back("huge_pages = true");
    keys.insert(keys.end(), rule.more_keys.begin(), rule.more_keys.end());
    return keys;
}

}  // namespace

std::string pattern_for(std::string_view function) {
    return analysis::printable(escaped(function, "*?\\"));  // the "?" for a byte that TOML cannot hold still matches it
}

std::string policy_text(const Model& model, const Advice& advice, bool huge_pages) {
    std::string text =
        comment("Advice for: " + model.command) +
        comment("Profiled: " + describe_processes(model) + ", a heap of " + format_amount(model.totals.peak_bytes) +
                " at its peak. The first rule that matches wins.");
    for (const std::string& warning : model.warnings) text += comment("Warning: " + warning);
    for (const std::string& note : advice.notes) text += comment(note);
    text += "version = 1\n";
    if (!advice.options.empty()) text += "\n[options]\n" + join(advice.options, "\n") + '\n';

    std::map<std::string, int> uses;
    for (const Rule& rule : advice.rules) {
        const int use = ++uses[rule.name];
        const std::string name = rule.name + (use > 1 ? ' ' + std::to_string(use) : "");
        const std::vector<std::string> keys = keys_of(rule, name, huge_pages);
        if (rule.own.empty()) {
            text +=
                '\n' +
                comment("The built-in policy's rule. Nothing in the profile would reach it, but another input may.");
            text += "# " + join(keys, "\n# ") + '\n';
        } else {
            text += '\n' + evidence(model, rule) + join(keys, "\n") + '\n';
        }
    }
    return text;
}

}  // namespace memplace::advisor
