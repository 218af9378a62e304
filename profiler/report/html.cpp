// The page is the JSON report, cut down to what a person can look at, and the script that draws it. page/page.js has
// the types of its data.

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "page.h"
#include "policy/base/text.h"
#include "policy/match/glob.h"
#include "policy/match/rules.h"
#include "profiler/advisor/site_rule.h"
#include "profiler/analysis/wording.h"
#include "profiler/analysis/wrappers.h"
#include "profiler/report/course.h"
#include "profiler/report/json.h"
#include "profiler/report/verdict.h"

namespace memplace::report {
namespace {

using analysis::Model;
using analysis::Site;
using analysis::whole;

constexpr std::size_t kMostSitesOnPage = 2000;
constexpr std::size_t kLongestName = 1000;

void keep_first(Json& list, std::size_t count) {
    if (list.size() > count) list.erase(list.begin() + static_cast<std::ptrdiff_t>(count), list.end());
}

/// Cuts each text but a rule, which must stay whole to be pasted.
void shorten_texts(Json& json) {
    if (json.is_string()) {
        auto& text = json.get_ref<std::string&>();
        if (text.size() > kLongestName) text.replace(kLongestName, std::string::npos, "...");
    } else if (json.is_structured()) {
        for (auto member = json.begin(); member != json.end(); ++member) {
            if (json.is_array() || member.key() != "rule") shorten_texts(*member);
        }
    }
}

/// Neighbouring ranks share a bar where there are many.
Json rank_peaks(const Model& model) {
    constexpr std::size_t kMostBars = 256;
    const std::size_t together = (model.ranks.size() + kMostBars - 1) / kMostBars;
    Json bars = Json::array();
    for (std::size_t first = 0; first < model.ranks.size(); first += together) {
        const std::size_t count = std::min(together, model.ranks.size() - first);
        const std::string last = count > 1 ? '-' + std::to_string(model.ranks[first + count - 1]) : "";
        bars.push_back({{"ranks", std::to_string(model.ranks[first]) + last},
                        {"peak_bytes", whole(std::ranges::max(std::span(model.peak_by_rank).subspan(first, count)))}});
    }
    return bars;
}

/// The nodes that hold memory or have a known tier, those of the fastest tier first.
std::vector<std::pair<Node, std::string>> nodes_by_tier(const RunSummary& run) {
    std::map<Node, std::string> tiers = run.tiers;
    for (const RuleOutcome& rule : run.rules) {
        for (const auto& [node, bytes] : rule.bytes_by_node) tiers.try_emplace(node);
    }
    std::vector<std::pair<Node, std::string>> nodes(tiers.begin(), tiers.end());
    std::ranges::stable_sort(nodes, {}, [](const auto& node) { return std::pair(node.second != "hbm", node.second); });
    return nodes;
}

/// The largest rules each have a colour, and one band holds the others.
Json page_placement(const RunSummary& run) {
    constexpr std::size_t kColours = 8;
    constexpr std::size_t kMostLines = 100;
    const Verdict verdict = verdict_on(run);
    const auto nodes = nodes_by_tier(run);
    std::vector<RuleOutcome> bands = run.rules;
    std::erase_if(bands, [](const RuleOutcome& rule) { return rule.resident_bytes() == 0; });
    std::ranges::stable_sort(bands, std::greater(), &RuleOutcome::resident_bytes);
    for (; bands.size() > kColours + 1; bands.pop_back()) {
        bands[kColours].name = "other rules";
        for (const auto& [node, bytes] : bands.back().bytes_by_node) bands[kColours].bytes_by_node[node] += bytes;
    }
    Json json{{"heading", verdict.heading},   {"columns", verdict.columns}, {"rows", verdict.rows},
              {"troubles", verdict.troubles}, {"notes", verdict.notes},     {"rules", Json::array()}};
    for (const char* list : {"rows", "troubles", "notes"}) keep_first(json[list], kMostLines);
    if (verdict.rows.size() > kMostLines) json["notes"].push_back("The table has the first rules; the text has all.");
    json["nodes"] = list_of(nodes, [](const auto& node) {
        return Json{{"name", "node " + std::to_string(node.first)}, {"tier", node.second}};
    });
    for (RuleOutcome& band : bands) {
        const auto bytes_on = [&](const auto& node) { return whole(band.bytes_by_node[node.first]); };
        json["rules"].push_back({{"name", band.name}, {"values", list_of(nodes, bytes_on)}});
    }
    return json;
}

/// No list in it grows with the profile, but for the sites of the findings.
Json page_overview(const Labels& labels, const Options& options) {
    const Model& model = labels.model();
    Json json = overview(labels, options);
    for (const char* key : {"ranks", "hosts", "processes", "iteration_hints"}) json.erase(key);
    const auto busiest = std::ranges::max_element(model.processes, {}, &read::Process::peak_bytes);
    json.update({{"program", busiest != model.processes.end() ? busiest->program : ""},
                 {"seconds", static_cast<double>(model.duration) / kSecond},
                 {"process_count", model.processes.size()},
                 {"rank_count", model.ranks.size()},
                 {"rank_peaks", rank_peaks(model)},
                 {"by", name_of(labels.by())},
                 {"at_peak", options.view.at_peak},
                 {"per_iteration", iterations_json(condensed(model.iterations.rows, 60))}});
    if (options.summary != nullptr) json["placement"] = page_placement(*options.summary);
    keep_first(json["phases"], format::kMostPhases);
    for (std::size_t bin = 0; bin < model.sizes.bins.size(); ++bin) {
        json["sizes"]["bins"][bin]["name"] = name_of_bin(model.sizes, bin);
    }
    json["wording"] = {{"iterations", describe_iterations(model)},
                       {"short_life", describe_short_life(model)},
                       {"phases", describe_phases(model)}};
    if (options.baseline != nullptr) {
        Json& diff = json["diff"];
        auto& functions = diff["functions"].get_ref<Json::array_t&>();
        std::erase_if(functions, [](const Json& change) { return change["status"] == "same"; });
        diff["changed"] = functions.size();
        keep_first(diff["functions"], 25);
    }
    return json;
}

Json page_frame(const analysis::Frame& frame) {
    Json json = frame_json(frame);
    json.erase("symbol");
    json["name"] = frame.name();
    json["is_runtime"] = match::is_thread_runtime(frame.module) || match::names_module("libc", frame.module);
    for (std::size_t i = 0; i < frame.call.inlined.size(); ++i) {
        const std::string& function = frame.call.inlined[i].function;
        if (function.empty() || analysis::is_listed_wrapper(function)) json["inlined"][i]["is_wrapper"] = true;
    }
    return json;
}

/// With the frames that they need, numbered anew.
void add_sites(Json& json, const Labels& labels, const Sites& sites, const advisor::Target& target) {
    const Model& model = labels.model();
    const advisor::Needs needs(model, target);
    const std::vector<std::string> distinctions = labels.lines().distinctions(sites);
    std::map<std::string, int> namesakes;
    for (const Site* site : sites) ++namesakes[labels.of(*site)];
    Json frames = Json::array();
    std::map<std::size_t, std::size_t> numbers;
    const auto number_of = [&](std::size_t frame) {
        const auto [entry, is_new] = numbers.try_emplace(frame, numbers.size());
        if (is_new) frames.push_back(page_frame(model.frames[frame]));
        return entry->second;
    };
    json["sites"] = Json::array();
    for (std::size_t i = 0; i < sites.size(); ++i) {
        const Site& site = *sites[i];
        const advisor::SiteRule rule = advisor::rule_for_site(model, site, needs, target.huge_pages);
        const std::string label = labels.of(site);
        std::string line = labels.lines().label(site);
        line.starts_with(label) ? line.erase(0, label.size()) : line.insert(0, ": ");
        Json entry = site_json(model, site);
        entry.update({{"label", label},
                      {"distinction", namesakes[label] > 1 ? line + distinctions[i] : ""},
                      {"frames", list_of(site.stack(), number_of)},
                      {"origin", site.origin},
                      {"use", advisor::use_in_a_word(site.access)},
                      {"place", rule.place},
                      {"rule", rule.text}});
        json["sites"].push_back(std::move(entry));
    }
    json["frames"] = std::move(frames);
}

/// Adds up the sites that the page does not show, and takes them out of the findings.
void leave_out_others(Json& json, const Model& model, const Sites& sites) {
    std::set<std::string> shown;
    for (const Site* site : sites) shown.insert(format_site_id(site->id));
    for (Json& finding : json["findings"]) {
        std::erase_if(finding["sites"].get_ref<Json::array_t&>(),
                      [&](const Json& id) { return !shown.contains(id.get<std::string>()); });
    }
    analysis::Totals rest;
    for (const Site& site : model.sites) {
        if (!shown.contains(format_site_id(site.id))) rest += site.totals;
    }
    json["left_out"] = {{"sites", model.sites.size() - sites.size()},
                        {"allocations", whole(rest.allocations)},
                        {"bytes", whole(rest.bytes)},
                        {"peak_bytes", whole(rest.peak_bytes)},
                        {"at_peak_bytes", whole(rest.at_peak_bytes)}};
}

/// A site may matter for its bytes, its blocks or its accesses, so each counts by its largest share.
Sites by_importance(const Model& model, Sites sites) {
    std::ranges::stable_sort(sites, std::greater(), [&](const Site* site) {
        return std::max({weight(model, site->totals),
                         site->totals.allocations / std::max(model.totals.allocations, 1.0),
                         advisor::samples_in(site->access) / std::max(model.access_samples, 1.0)});
    });
    return sites;
}

std::string page_with(const Json& data) {
    constexpr std::string_view kSlot = "{{report}}";
    const std::size_t slot = kPage.find(kSlot);
    std::string page(kPage.substr(0, slot));
    // In JSON these occur within strings alone. Without "<", nothing can end the script element or open a comment.
    for (const char letter : data.dump(-1, ' ', false, Json::error_handler_t::replace)) {
        if (letter == '<' || letter == '>' || letter == '&') {
            page += letter == '<' ? "\\u003c" : letter == '>' ? "\\u003e" : "\\u0026";
        } else {
            page += letter;
        }
    }
    return page.append(kPage.substr(slot + kSlot.size()));
}

}  // namespace

std::string verdict_html(const RunSummary& run) {
    Json data{{"placement", page_placement(run)}};
    shorten_texts(data);
    return page_with(data);
}

std::string html_report(const Model& model, const Options& options) {
    const Labels labels(model, options.view.by);
    const Json general = page_overview(labels, options);
    Sites sites = by_importance(model, sites_in(model, options.view));
    sites.resize(std::min(sites.size(), kMostSitesOnPage));
    for (;;) {
        Json data = general;
        add_sites(data, labels, sites, options.target);
        leave_out_others(data, model, sites);
        shorten_texts(data);
        std::string page = page_with(data);
        if (page.size() < kLargestPage || sites.empty()) return page;
        sites.resize(sites.size() * kLargestPage / page.size() * 9 / 10);
    }
}

}  // namespace memplace::report
