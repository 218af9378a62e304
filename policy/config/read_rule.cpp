#include "policy/config/read_rule.h"

#include <algorithm>
#include <cctype>

#include "policy/base/text.h"
#include "policy/config/function_pattern.h"
#include "policy/config/places.h"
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
    if (value.type() != Value::Type::kText || std::isalpha(static_cast<unsigned char>(value.text()[0])) == 0) {
        return {.numbers = read_node_numbers(value)};
    }
    const std::string name = value.keyword("tier", {"dram", "hbm", "pm", "all"});
    return {.tier = topology::tier_named(name), .all = name == "all"};
}

void read_huge_pages(const Value& value, Rule& rule) {
    if (value.type() == Value::Type::kBoolean) {
        rule.huge_pages = value.boolean() ? plan::HugePages::kTransparent : plan::HugePages::kNever;
        return;
    }
    const bool is_word =
        value.type() == Value::Type::kText && std::isalpha(static_cast<unsigned char>(value.text()[0]));
    if (is_word && lower_case(value.text()) == "always") {
        rule.huge_pages = plan::HugePages::kAlways;
        return;
    }
    rule.huge_pages = plan::HugePages::kReserved;
    rule.reserved_page = is_word ? 0 : value.bytes();
    if (std::ranges::count(topology::kReservedPageSizes, rule.reserved_page) == 0) {
        value.fail(
            R"(huge_pages must be true, false, "always", or the size of a reserved page, such as "2 MiB" or "1 GiB")");
    }
}

/// Checks the keys against each other. `lines` has the line of each key that was given.
void check_together(const Rule& rule, const std::map<std::string, unsigned>& lines) {
    const auto fail = [&](const char* key, const std::string& cause) { throw Fault{lines.at(key), cause}; };
    const std::string place = "place " + in_quotes(rule.place->name);
    if (rule.min_size > rule.max_size) {
        fail("min_size", "min_size (" + format_bytes(rule.min_size) + ") is above max_size (" +
                             format_bytes(rule.max_size) +
                             "), so the rule can never match; swap them, or leave one out");
    }
    if (rule.place->nodes == NodeUse::kRequired && !rule.nodes.given()) {
        fail("place", place + " needs nodes, such as nodes = [0]");
    }
    if (rule.place->nodes == NodeUse::kNever && rule.nodes.given()) {
        fail("nodes", place + " takes no nodes; did you mean place = \"bind\"?");
    }
    if (lines.contains("zero") && !rule.place->pool) fail("zero", "zero is for place \"pool\", not " + place);
    if (rule.weights.empty()) return;
    if (rule.place->name != "interleave") fail("weights", "weights are for place \"interleave\", not " + place);
    if (!rule.nodes.numbers.empty() && rule.weights.size() != rule.nodes.numbers.size()) {
        fail("weights", "there are " + std::to_string(rule.weights.size()) + " weights for " +
                            std::to_string(rule.nodes.numbers.size()) + " nodes; give one for each");
    }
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
    Rule rule{.name = "rule " + std::to_string(number), .line = table.line(), .place = &place_named("default")};
    const std::map<std::string, unsigned> lines = table.read_table({
        {"name", [&](const Value& value) { rule.name = value.text(); }},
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
    check_budget(rule, lines);
    check_replication(rule, lines);
    check_migration(rule, lines);
    return rule;
}

}  // namespace memplace::config
