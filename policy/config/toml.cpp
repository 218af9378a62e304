// Turns TOML text into Values, and explains the syntax errors that people make most.

// Some of the library's assertions fail on text that it then refuses properly, such as "[=". They must neither stop
// us nor, under NDEBUG, become assumptions for the optimiser.
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "policy/base/text.h"
#include "policy/config/limits.h"
#include "policy/config/value.h"
#include "policy/plan/plan.h"

namespace memplace::config {
namespace {

std::string_view line_of(std::string_view text, unsigned line) {
    for (; line > 1; --line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
    return text.substr(0, text.find('\n'));
}

std::string hint_for(std::string_view line) {
    for (const std::string_view curly : {"\u201c", "\u201d", "\u2018", "\u2019", "\u201e"}) {
        if (line.find(curly) != std::string_view::npos) return "; replace the curly quotes with straight ones (\")";
    }
    if (line.find("\u00a0") != std::string_view::npos) return "; replace the no-break space with an ordinary one";
    if (line.starts_with("```")) return "; remove the Markdown fence";
    if (line.find('\0') != std::string_view::npos) return "; this is not text, or is in UTF-16: save it as UTF-8";
    if (trim(line).find('\r') != std::string_view::npos) return "; save it with Unix or Windows line ends";
    if (trim(line).starts_with("//") || trim(line).starts_with(';')) return "; a comment starts with #";
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) return line.find(": ") == std::string_view::npos ? "" : "; write key = value";
    const std::string_view value = trim(line.substr(equals + 1, line.find('#', equals) - equals - 1));
    const bool bare = !value.empty() && value.find_first_of("\"'[{") == std::string_view::npos;
    if (value == "true" || value == "false") return "";
    for (const std::string_view word : {"yes", "no", "on", "off"}) {
        if (lower_case(value) == word) return "; write true or false";
    }
    if (value.starts_with('"') && value.find('\\') != std::string_view::npos)
        return "; write a backslash twice, or use 'single quotes'";
    if (value.starts_with('[') && value.find_first_of("\"'") == std::string_view::npos && value.ends_with(']'))
        return R"(; put commas between the items, and quotes around names and ranges: ["0-3", 8])";
    return bare ? "; text and sizes need quotes: " + in_quotes(value) : "";
}

std::string hint_for(std::string_view description, std::string_view line) {
    if (description.find("utf-8") != std::string_view::npos) return "; save the file as UTF-8";
    if (description.find("redefine") == std::string_view::npos) return hint_for(line);
    if (lower_case(trim(line)).starts_with("[rule]")) return "; each rule starts with [[rule]], in double brackets";
    return trim(line).starts_with('[') ? "; put its keys under the first one"
                                       : "; give several values as a list, or start a new rule with [[rule]]";
}

/// The length of the string that `text` starts with, with its quotes.
std::size_t quoted_length(std::string_view text) {
    const char mark = text[0];
    const std::string quotes(text.starts_with(std::string(3, mark)) ? 3 : 1, mark);
    for (std::size_t at = quotes.size(); at < text.size(); ++at) {
        if (text.substr(at).starts_with(quotes))  // a long string may end in quotes of its own
            return quotes.size() == 1 ? at + 1 : std::min(text.find_first_not_of(mark, at), text.size());
        if (text[at] == '\n' && quotes.size() == 1) return at;
        if (text[at] == '\\' && mark == '"') ++at;
    }
    return text.size();
}

/// A first pass, before the TOML library spends stack, memory and time on the text. Throws a Fault if it is beyond the
/// limits on nesting or on the number of values. Otherwise returns it with True and False in lower case, as TOML needs.
std::string screened(std::string_view toml) {
    std::string text(toml);
    std::size_t at = 0;
    const auto count = [&](std::size_t& counter, std::size_t most, const char* what) {
        if (++counter <= most) return;
        throw Fault{static_cast<unsigned>(std::ranges::count(toml.substr(0, at), '\n')) + 1,
                    "a policy may have at most " + std::to_string(most) + what};
    };
    const std::string containers_and_rules = " tables and lists, and " + std::to_string(plan::kMaxRules) + " rules";
    for (std::size_t values = 0, containers = 0, depth = 0, dots = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"' || letter == '\'') at += quoted_length(toml.substr(at)) - 1;
        if (letter == '#') at = std::min(toml.find('\n', at), toml.size()) - 1;
        if (letter == '[' || letter == '{')
            count(depth, kDeepestNesting, " levels of nesting; is a bracket left open?");
        if (letter == '.') count(dots, kDeepestNesting, " levels of nesting");
        if (letter == '[' || letter == '{' || letter == '.')
            count(containers, kMostContainers, containers_and_rules.c_str());
        if (letter == ']' || letter == '}') depth -= depth > 0 ? 1 : 0;
        if (letter == '=' || letter == ',') count(values, kMostValues, " values");
        if (letter == '=' || letter == ',' || letter == '\n') dots = 0;
        if (letter != '=') continue;
        const std::size_t value = std::min(toml.find_first_not_of(" \t", at + 1), toml.size());
        for (const std::string_view word : {"true", "false"}) {
            if (lower_case(toml.substr(value, word.size())) == word) text.replace(value, word.size(), word);
        }
    }
    return text;
}

}  // namespace

struct Value::Converter {
    static Value convert(const toml::node& node, const std::string& key) {
        Value value;
        value.key_ = key;
        value.line_ = std::max(node.source().begin.line, 1U);
        if (const auto* text = node.as_string()) {
            value.type_ = Type::kText;
            value.text_ = text->get();
        } else if (const auto* integer = node.as_integer()) {
            value.type_ = Type::kInteger;
            value.integer_ = integer->get();
        } else if (const auto* fraction = node.as_floating_point()) {
            const double number = fraction->get();
            const bool whole = std::abs(number) < 0x1p62 && number == std::floor(number);  // such as 1e6
            value.type_ = whole ? Type::kInteger : Type::kFraction;
            value.integer_ = whole ? static_cast<std::int64_t>(number) : 0;
        } else if (const auto* boolean = node.as_boolean()) {
            value.type_ = Type::kBoolean;
            value.integer_ = boolean->get() ? 1 : 0;
        } else if (const auto* list = node.as_array()) {
            value.type_ = Type::kList;
            for (const toml::node& item : *list) value.children_.push_back(convert(item, key));
        } else if (const auto* table = node.as_table()) {
            value.type_ = Type::kTable;
            for (const auto& [name, member] : *table)
                value.children_.push_back(convert(member, lower_case(name.str())));
            if (key.empty()) join_rules(value.children_);
            std::ranges::stable_sort(value.children_, {}, &Value::line_);
        }
        return value;
    }

    /// To TOML, [[rule]] and [[Rule]] are two lists.
    static void join_rules(std::vector<Value>& members) {
        const auto are_rules = [](const Value& member) { return member.key_ == "rule" && member.type_ == Type::kList; };
        const auto first = std::ranges::find_if(members, are_rules);
        if (first == members.end()) return;
        for (auto other = first + 1; other != members.end(); ++other) {
            if (are_rules(*other)) std::ranges::move(other->children_, std::back_inserter(first->children_));
        }
        std::ranges::stable_sort(first->children_, {}, &Value::line_);
        members.erase(std::remove_if(first + 1, members.end(), are_rules), members.end());
    }
};

Value Value::parse(std::string_view toml) {
    if (toml.starts_with("\xff\xfe") || toml.starts_with("\xfe\xff")) {
        throw Fault{1, "the file is in UTF-16; save it as UTF-8"};
    }
    const std::string text = screened(toml);
    try {
        return Converter::convert(toml::parse(text), "");
    } catch (const toml::parse_error& error) {
        const unsigned line = std::max(error.source().begin.line, 1U);
        throw Fault{line, std::string(error.description()) + hint_for(error.description(), line_of(text, line))};
    }
}

}  // namespace memplace::config
