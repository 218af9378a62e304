// Turns TOML text into Values, and explains the syntax errors that people make most.

#include <toml++/toml.h>

#include <algorithm>
#include <cmath>

#include "policy/base/text.h"
#include "policy/config/value.h"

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
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) return "";
    const std::string_view value = trim(line.substr(equals + 1, line.find('#', equals) - equals - 1));
    const bool bare = !value.empty() && value.find_first_of("\"'[{") == std::string_view::npos;
    if (lower_case(value) == "true" || lower_case(value) == "false") {
        return value == lower_case(value) ? "" : "; write " + lower_case(value);
    }
    return bare ? "; text and sizes need quotes: " + in_quotes(value) : "";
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
            std::ranges::stable_sort(value.children_, {}, &Value::line_);
        }
        return value;
    }
};

Value Value::parse(std::string_view toml) {
    if (toml.starts_with("\xff\xfe") || toml.starts_with("\xfe\xff")) {
        throw Fault{1, "the file is in UTF-16; save it as UTF-8"};
    }
    try {
        return Converter::convert(toml::parse(toml), "");
    } catch (const toml::parse_error& error) {
        const unsigned line = std::max(error.source().begin.line, 1U);
        const bool repeats = error.description().find("redefine") != std::string_view::npos;
        throw Fault{line, std::string(error.description()) + (repeats ? "" : hint_for(line_of(toml, line)))};
    }
}

}  // namespace memplace::config
