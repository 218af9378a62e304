#include "profiler/report/summaries.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/plan/decision_log.h"

namespace memplace::report {
namespace {

using Document = nlohmann::json;

constexpr int kNewestSummary = 1;
constexpr Bytes kLargestSummary = 64 * kMiB;
constexpr int kDeepestSummary = 16;

/// Nothing for a key that is missing or null.
std::optional<double> amount_at(const Document& object, const char* key) {
    const auto found = object.find(key);
    if (found == object.end() || found->is_null()) return std::nullopt;
    const auto amount = found->get<double>();
    if (amount < 0 || amount > 0x1p64) throw InputError(in_quotes(key) + " is out of range");
    return amount;
}

Node node_named(const std::string& name) {
    Node node = 0;
    if (!parse_whole(name, node) || node >= kMaxNodes) throw InputError(in_quotes(name) + " is no node");
    return node;
}

/// What one file says beside its rules.
struct Writer {
    std::optional<unsigned> rank;
    double page_size = 0;
    std::map<Node, std::string> tiers;
};

/// Returns the resident bytes.
double add_pages(RuleOutcome& sum, const Document& rule, const Writer& writer) {
    const double in_directory = amount_at(rule, "directory_bytes").value_or(0);
    sum.directory_bytes += in_directory;
    const Document& pages = rule.at("pages_by_node");
    sum.has_unknown_pages |= pages.is_null();
    std::map<std::string, double> by_tier;
    if (in_directory > 0) by_tier["pm"] = in_directory;
    double resident = 0;
    for (const auto& [name, count] : pages.items()) {
        const Node node = node_named(name);
        const double bytes = amount_at(pages, name.c_str()).value_or(0) * writer.page_size;
        resident += bytes;
        sum.bytes_by_node[node] += bytes;
        if (writer.tiers.contains(node)) by_tier[writer.tiers.at(node)] += bytes;
    }
    if (writer.tiers.empty()) return resident;
    for (const auto& [tier, bytes] : by_tier) sum.bytes_by_tier[tier] += bytes;

    const auto has = [&](const char* tier) {
        return std::ranges::any_of(writer.tiers, [&](const auto& node) { return node.second == tier; });
    };
    if (const double all = resident + in_directory; all > 0 && (has("hbm") || has("pm") || in_directory > 0))
        sum.fast.add(by_tier[has("hbm") ? "hbm" : "dram"] / all, all);
    return resident;
}

/// Only a process's last decisions about an object still hold: one on its nodes, and one on its tier.
void add_decisions(RuleOutcome& sum, const Document& decisions) {
    std::set<Document> decided;
    for (auto decision = decisions.rbegin(); decision != decisions.rend(); ++decision) {
        const RuleOutcome::Decision added{decision->at("object"), decision->at("place"), decision->at("why")};
        const bool is_on_tier = plan::Decision::is_tier(added.place);
        if (!decided.insert(Document{decision->at("pid"), decision->at("site"), added.object, is_on_tier}).second)
            continue;
        auto same = std::ranges::find_if(sum.decisions, [&](const RuleOutcome::Decision& known) {
            return known.object == added.object && known.place == added.place;
        });
        if (same == sum.decisions.end()) same = sum.decisions.insert(same, added);
        same->bytes += amount_at(*decision, "bytes").value_or(0);
    }
}

void add_rule(RuleOutcome& sum, const Document& rule, const Writer& writer) {
    const bool matched = rule.at("matched");
    const Document replicas = rule.value("replicas", Document::object());
    if (matched) {
        const bool sealed_nothing = amount_at(replicas, "sealed_bytes") == 0.0;
        sum.has_sealed_nothing = sealed_nothing && (!sum.matched || sum.has_sealed_nothing);
    }
    sum.matched |= matched;
    sum.requested = rule.at("requested");
    sum.effective.insert(rule.at("effective").get<std::string>());
    sum.blocks += amount_at(rule, "blocks").value_or(0);
    sum.bytes += amount_at(rule, "bytes").value_or(0);
    sum.spilled_bytes += amount_at(rule, "spilled_bytes").value_or(0);
    sum.saved_bytes += amount_at(replicas, "saved_bytes").value_or(0);
    for (const char* key : {"moved_bytes", "moved_in_bytes", "moved_out_bytes"})
        sum.moved_bytes += amount_at(rule, key).value_or(0);

    // Sampled accesses say more than pages do.
    const double resident = add_pages(sum, rule, writer);
    std::optional<double> local = amount_at(rule, "local_share");
    if (!local) local = amount_at(replicas, "local_share");
    if (const std::optional<double> bytes = amount_at(rule, "local_bytes"); !local && bytes && resident > 0)
        local = *bytes / resident;
    if (local) sum.local.add(std::min(*local, 1.0), resident);

    if (const Document& reason = rule.at("reason"); !reason.is_null()) {
        std::set<unsigned>& ranks = sum.reasons[reason];
        if (writer.rank) ranks.insert(*writer.rank);
    }
    add_decisions(sum, rule.value("decisions", Document::array()));
}

/// Rules go by name. Several of one name go by their order.
void add_rules(RunSummary& run, const Document& rules, const Writer& writer) {
    std::map<std::string, std::vector<std::size_t>> places;
    for (std::size_t place = run.rules.size(); place-- > 0;) places[run.rules[place].name].push_back(place);
    run.mixes_runs |= run.files > 0 && rules.size() != run.rules.size();
    for (const Document& rule : rules) {
        std::vector<std::size_t>& unused = places[rule.at("name")];
        if (unused.empty()) {
            run.mixes_runs |= run.files > 0;
            unused.push_back(run.rules.size());
            run.rules.push_back({.name = rule.at("name")});
        }
        add_rule(run.rules[unused.back()], rule, writer);
        unused.pop_back();
    }
}

/// What options.rest has placed gets a row like a rule's.
Document rest_as_rule(Document rest) {
    const bool is_in_force = rest.at("effective") == rest.at("requested");
    rest.update({{"name", "(the rest)"},
                 {"matched", true},
                 {"reason", is_in_force ? Document() : Document("options.rest has no effect here")}});
    return rest;
}

Document parse_summary(const std::string& file, std::string_view text) {
    const auto is_shallow = [](int depth, Document::parse_event_t, Document&) { return depth <= kDeepestSummary; };
    Document summary = Document::parse(text, is_shallow, false);
    if (summary.is_discarded()) throw InputError(file + " is not whole JSON, so it is no summary");
    if (!summary.contains("rules") || !summary.contains("version") || !summary.contains("page_size"))
        throw InputError(file + " is not a summary: make one with \"memplace run --summary FILE\"");
    if (summary["version"].is_number() && summary["version"] > kNewestSummary) {
        throw InputError(file + " has format version " + summary["version"].dump() +
                         ", and this memplace reads up to " + std::to_string(kNewestSummary) + ": use a newer one");
    }
    return summary;
}

}  // namespace

double RuleOutcome::resident_bytes() const {
    double total = 0;
    for (const auto& [node, on_node] : bytes_by_node) total += on_node;
    return total;
}

void RunSummary::add(const std::string& file, std::string_view text) {
    const Document summary = parse_summary(file, text);
    try {
        const std::string host = summary.at("host");
        Writer writer{.page_size = amount_at(summary, "page_size").value_or(0)};
        if (!summary.at("rank").is_null()) writer.rank = summary.at("rank").get<unsigned>();
        const Document named_tiers = summary.value("tiers_by_node", Document::object());
        for (const auto& [node, tier] : named_tiers.items()) writer.tiers[node_named(node)] = tier;

        mixes_runs |= !processes_.emplace(host, summary.at("pid").get<std::int64_t>()).second;
        if (writer.rank) {
            mixes_runs |= host_of_rank_.try_emplace(*writer.rank, host).first->second != host;
            ranks.insert(*writer.rank);
        }
        hosts.insert(host);
        tiers.insert(writer.tiers.begin(), writer.tiers.end());
        is_complete &= summary.at("complete").get<bool>();
        is_dry_run |= summary.value("dry_run", false);
        has_sampled_pages |= summary.value("pages_sampled", false);
        Document all = summary.at("rules");
        if (Document rest = summary.value("rest", Document()); !rest.is_null()) all.push_back(rest_as_rule(rest));
        add_rules(*this, all, writer);
        ++files;
    } catch (const std::exception& error) {
        // The library's messages start with "[json.exception.KIND.NUMBER] ".
        const std::string_view what = error.what();
        throw InputError(file + " is damaged: " + std::string(trim(what.substr(what.find("] ") + 1))));
    }
}

bool is_summary(const std::string& path) {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) return false;
    if (path.ends_with(".json")) return true;
    char first = 0;
    return std::filesystem::is_regular_file(path, ignored) && std::ifstream(path) >> first && first == '{';
}

RunSummary read_summaries(const std::vector<std::string>& files) {
    RunSummary run;
    for (const std::string& file : files) run.add(file, read_file(file, kLargestSummary));
    return run;
}

}  // namespace memplace::report
