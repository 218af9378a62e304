#include "policy/config/read_rule.h"

#include <algorithm>

#include "policy/base/text.h"
#include "policy/config/function_pattern.h"
#include "policy/config/sources.h"
#include "policy/topology/kernel.h"

namespace memplace::config {
namespace {

constexpr std::int64_t kMaxWeight = 255;  // as in the kernel's weighted interleave

template <typename Convert>
auto read_each(const Value& value, const Convert& convert) {
    std::vector<decltype(convert(std::string()))> all;
    for (const Value& item : value.items()) all.push_back(item.parsed(convert));
    return all;
}

std::string checked_source(const std::string& text) {
    parse_source_place(text);
    return checked_pattern(text);
}

NodeChoice read_nodes(const Value& value) {
    if (!value.is_word()) return {.numbers = read_node_numbers(value)};
    const std::string name = value.keyword("tier", {"dram", "hbm", "pm", "all"});
    return {.tier = topology::tier_named(name), .all = name == "all"};
}

void read_huge_pages(const Value& value, Rule& rule) {
    if (value.type() == Value::Type::kBoolean) {
        rule.huge_pages = value.boolean() ? plan::HugePages::kTransparent : plan::HugePages::kNever;
        return;
    }
    if (value.is_word() && lower_case(value.text()) == "always") {
        rule.huge_pages = plan::HugePages::kAlways;
        return;
    }
    rule.huge_pages = plan::HugePages::kReserved;
    rule.reserved_page = value.is_word() ? Bytes{0} : value.bytes();
    if (std::ranges::count(topology::kReservedPageSizes, rule.reserved_page) == 0) {
        value.fail(
            R"(huge_pages must be true, false, "always", or the size of a reserved page, such as "2 MiB" or "1 GiB")");
    }
}

/// Why `place` does not take `key`.
std::string misplaced(const std::string& key, const Place& place) {
    const std::vector<std::string> takers = place_names([&](const Place& other) { return other.takes(key); });
    const std::string verb = key == "weights" ? " are" : " is";
    if (takers.size() <= 2)
        return key + verb + " for place " + in_quotes(takers[0]) +
               (takers.size() == 2 ? " or " + in_quotes(takers[1]) : "") + ", not place " + in_quotes(place.name);
    if (!place.binds()) return key + R"( needs a place that has nodes, such as place = "dram")";
    return key + verb + " not for place " + in_quotes(place.name);
}

/// Checks the keys against each other. `lines` has the line of each key that was given.
void check_together(const Rule& rule, const std::map<std::string, unsigned>& lines) {
    const auto fail = [&](const std::string& key, const std::string& cause) { throw Fault{lines.at(key), cause}; };
    const Place& place = *rule.place;
    const bool is_reserved = rule.huge_pages == plan::HugePages::kReserved;
    if (rule.min_size > rule.max_size) {
        fail("min_size", "min_size (" + format_bytes(rule.min_size) + ") is above max_size (" +
                             format_bytes(rule.max_size) +
                             "), so the rule can never match; swap them, or leave one out");
    }
    if (const std::string objection = place.objection(rule.nodes.given()); !objection.empty()) {
        if (rule.nodes.given()) fail("nodes", objection + R"(; did you mean place = "bind"?)");
        fail("place", objection + ", such as nodes = [0]");
    }
    for (const std::string key : {"zero", "weights", "budget", "spill", "space", "criterion", "copies", "seal_at"}) {
        if (!lines.contains(key)) continue;
        if (!place.takes(key)) fail(key, misplaced(key, place));
        if (key == "weights" && !rule.nodes.numbers.empty() && rule.weights.size() != rule.nodes.numbers.size()) {
            fail(key, "there are " + std::to_string(rule.weights.size()) + " weights for " +
                          std::to_string(rule.nodes.numbers.size()) + " nodes; give one for each");
        }
        if (is_reserved && (key == "budget" || key == "spill"))
            fail(key, key + " cannot divide reserved huge pages; write huge_pages = true");
    }
    const std::string subject = "place " + in_quotes(place.name);
    if (place.replicates() && rule.lock) fail("lock", subject + " remaps its pages, so they cannot be locked");
    if ((place.moves_pages() || place.follows()) && is_reserved)
        fail("huge_pages", subject + " cannot use reserved huge pages; write huge_pages = true");
}

}  // namespace

SourcePlace parse_source_place(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    if (colon == std::string_view::npos) return {std::string(text)};
    const std::string digits(trim(text.substr(colon + 1)));
    const bool is_number =
        !digits.empty() && digits.size() < 10 && digits.find_first_not_of("0123456789") == std::string::npos;
    if (colon == 0 || !is_number || std::stoul(digits) == 0) {
        throw InputError(in_quotes(text) + R"( is not a source file or line, such as "solver.c" or "solver.c:42")");
    }
    return {std::string(trim(text.substr(0, colon))), static_cast<unsigned>(std::stoul(digits))};
}

std::vector<Node> read_node_numbers(const Value& value) {
    std::vector<Node> numbers;
    for (const Interval interval : value.intervals()) {
        if (interval.last >= kMaxNodes) {
            value.fail("there can be no node " + std::to_string(interval.last) + ": Linux numbers them below " +
                       std::to_string(kMaxNodes));
        }
        for (Node node = interval.first; node <= interval.last; ++node) {
            if (std::ranges::count(numbers, node) > 0)
                value.fail("node " + std::to_string(node) + " is listed twice; give a larger share with weights");
            numbers.push_back(node);
        }
    }
    return numbers;
}

Rule read_rule(const Value& table, std::size_t number) {
    Rule rule{.name = "rule " + std::to_string(number), .line = table.line()};
    const std::map<std::string, unsigned> lines = table.read_table({
        {"name", [&](const Value& value) { rule.name = value.text(); }},
        {"source", [&](const Value& value) { rule.sources = read_sources(value); }},
        {"variable", [&](const Value& value) { rule.variables = read_each(value, checked_pattern); }},
        {"mapped_file", [&](const Value& value) { rule.mapped_files = read_each(value, checked_pattern); }},
        {"function", [&](const Value& value) { rule.functions = read_each(value, parse_function); }},
        {"module", [&](const Value& value) { rule.modules = read_each(value, checked_pattern); }},
        {"file", [&](const Value& value) { rule.files = read_each(value, checked_source); }},
        {"site", [&](const Value& value) { rule.sites = read_each(value, parse_site_id); }},
        {"ranks", [&](const Value& value) { rule.ranks = value.intervals(); }},
        {"min_size", [&](const Value& value) { rule.min_size = value.bytes(); }},
        {"max_size", [&](const Value& value) { rule.max_size = value.bytes(); }},
        {"lifetime",
         [&](const Value& value) {
             const bool is_short = value.keyword("lifetime", {"short", "long"}) == "short";
             rule.lifetime = is_short ? plan::Lifetime::kShort : plan::Lifetime::kLong;
         }},
        {"place", [&](const Value& value) { rule.place = &place_named(value.keyword("place", place_names())); }},
        {"nodes", [&](const Value& value) { rule.nodes = read_nodes(value); }},
        {"weights",
         [&](const Value& value) {
             for (const Value& item : value.items()) {
                 rule.weights.push_back(static_cast<std::uint32_t>(item.integer(1, kMaxWeight)));
             }
         }},
        {"huge_pages", [&](const Value& value) { read_huge_pages(value, rule); }},
        {"zero", [&](const Value& value) { rule.zero = value.boolean(); }},
        {"lock", [&](const Value& value) { rule.lock = value.boolean(); }},
        {"criterion", [&](const Value& value) { rule.replication.read_criterion(value); }},
        {"copies", [&](const Value& value) { rule.replication.read_copies(value); }},
        {"seal_at", [&](const Value& value) { rule.replication.read_seal_at(value); }},
        {"budget", [&](const Value& value) { rule.budget = value.bytes(); }},
        {"spill", [&](const Value& value) { rule.spill = read_spill(value); }},
        {"space", [&](const Value& value) { rule.space = read_space(value); }},
    });
    if (!lines.contains("place") && !lines.contains("huge_pages") && !lines.contains("lock")) {
        table.fail("the rule has no place; expected one of: " + join(place_names(), ", "));
    }
    check_together(rule, lines);
    check_migration(rule, lines);
    complete_sources(rule, lines);
    return rule;
}

}  // namespace memplace::config
