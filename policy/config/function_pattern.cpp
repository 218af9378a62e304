#include "policy/config/function_pattern.h"

#include <algorithm>
#include <cctype>
#include <vector>

#include "policy/base/error.h"
#include "policy/base/text.h"
#include "policy/config/limits.h"
#include "policy/match/function_name.h"
#include "policy/match/glob.h"

namespace memplace::config {
namespace {

constexpr std::size_t kAbsent = std::string_view::npos;

bool is_any_of(std::string_view text, std::initializer_list<std::string_view> patterns) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) { return match::glob(pattern, text); });
}

bool is_digit(char letter) {
    return std::isdigit(static_cast<unsigned char>(letter)) != 0;
}

bool is_in_identifier(char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

/// Takes off what compilers, Markdown, objdump, glibc's backtrace, lldb and Python put around a name.
std::string_view unwrapped(std::string_view text) {
    using Pair = std::pair<std::string_view, std::string_view>;
    for (const auto& [open, close] : {Pair{"`", "`"}, Pair{"`", "'"}, Pair{"'", "'"}, Pair{"\"", "\""},
                                      Pair{"\u2018", "\u2019"}, Pair{"\u201c", "\u201d"}}) {
        if (text.size() > open.size() + close.size() && text.starts_with(open) && text.ends_with(close))
            text = text.substr(open.size(), text.size() - open.size() - close.size());
    }
    if (is_any_of(text, {R"(File "*", line *, in ?*)"})) return text.substr(text.rfind(' ') + 1);
    const auto between = [&](std::size_t open, std::size_t close) { return text.substr(open + 1, close - open - 1); };
    if (is_any_of(text, {"<module>", "<lambda>", "<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>"})) return text;
    if (is_any_of(text, {"<*>", "<*>:", "0* <*>", "0* <*>:"})) return between(text.find('<'), text.rfind('>'));
    if (text.ends_with(']') && is_any_of(text, {"*(?*+0x*)*[0x*]"})) return between(text.rfind('('), text.rfind(')'));
    return trim(text.substr(text.find('`') + 1));
}

/// A Go method's "mesh.(*Grid).Build" is "mesh.Grid.Build".
std::string without_receiver_marks(std::string text) {
    const std::size_t open = text.find(".(*");
    const std::size_t close = text.find(").", open);
    return close == kAbsent ? text : text.erase(close, 1).erase(open + 1, 2);
}

/// Splits a declaration or frame into the words up to the parameters of its last name, and leaves out all parameters.
class Declaration {
public:
    explicit Declaration(std::string_view text) : rest_(text) {
        constexpr std::size_t kMostWords = 64;
        while (!rest_.empty() && !has_parameters && words.size() < kMostWords) step();
        if (words.back().empty()) words.pop_back();
    }

    std::string_view rest() const { return trim(rest_); }

    std::vector<std::string> words{""};
    bool has_parameters = false;

private:
    void step() {
        std::string& word = words.back();
        if (rest_.starts_with("(anonymous namespace)") || skip("{anonymous}")) {
            skip("(anonymous namespace)");
            word += "(anonymous namespace)";
        } else if (rest_.starts_with("operator") && !is_in_identifier(peek(8))) {
            take_operator();
        } else if (is_in_identifier(rest_[0])) {
            for (; is_in_identifier(peek(0)); rest_.remove_prefix(1)) word += rest_[0];
        } else if (rest_.starts_with("[abi:")) {
            rest_.remove_prefix(std::min(rest_.find(']'), rest_.size() - 1) + 1);
        } else if (rest_[0] == '(') {
            skip_parameters();
        } else if (rest_[0] == ' ' || rest_[0] == '\t') {
            take_space();
        } else {
            take_letter();
        }
    }

    char peek(std::size_t index) const { return index < rest_.size() ? rest_[index] : '\0'; }

    bool skip(std::string_view text) {
        if (!rest_.starts_with(text)) return false;
        rest_.remove_prefix(text.size());
        return true;
    }

    void take_operator() {
        skip("operator");
        while (skip(" ")) continue;
        std::string& word = words.back() += "operator";
        for (const std::string_view sign : {"()", "<=>", "<<=", ">>=", "<<", ">>", "<=", ">=", "->", "<", ">", ","}) {
            if (!skip(sign)) continue;
            word += sign;
            if (rest_.starts_with(" <")) skip(" ");
            if (sign.ends_with('<') && peek(0) == '<') word += ' ';  // template arguments follow
            return;
        }
        const bool is_type = is_in_identifier(peek(0));  // "operator new", "operator unsigned long"
        if (is_type) word += ' ';
        in_conversion_ |= is_type && depth_ == 0;
        if (is_any_of(rest_.substr(0, 4), {"\\*(*", "\\* (*", "\\*=(*", "\\*= (", "\\*<*"})) word += '\\';
    }

    void skip_parameters() {
        int open = 0;
        for (bool quoted = false; !rest_.empty();) {  // a debugger shows the arguments' values, strings among them
            const char letter = rest_[0];
            rest_.remove_prefix(quoted && letter == '\\' && rest_.size() > 1 ? 2 : 1);
            if (letter == '"') quoted = !quoted;
            if (!quoted && letter == '(') ++open;
            if (!quoted && letter == ')' && --open == 0) break;
        }
        in_conversion_ &= depth_ > 0;
        const bool encloses = rest_.starts_with("::") || (rest_.starts_with(" const::") && skip(" const"));
        const bool is_type = is_any_of(lower_case(words.back().substr(0, 16)), {"decltype", "__attribute__"}) ||
                             lower_case(rest_.substr(0, 10)) == " function ";  // "real(8) function"
        has_parameters = depth_ == 0 && !encloses && !is_type;
    }

    /// Within template arguments, spaces go where the demangler has them.
    void take_space() {
        std::string& word = words.back();
        rest_.remove_prefix(1);
        const bool is_part = depth_ > 0 || (in_conversion_ && (is_in_identifier(peek(0)) || peek(0) == '{'));
        const bool is_idle = word.empty() || word.ends_with(' ') || word.ends_with('<') ||
                             std::string_view(" *&,>").find(peek(0)) != kAbsent;
        if (is_part && !is_idle) word += ' ';
        if (!is_part && !word.empty()) words.emplace_back();
    }

    void take_letter() {
        std::string& word = words.back();
        const char letter = rest_[0];
        rest_.remove_prefix(1);
        if (letter == '<' || letter == '{') ++depth_;
        if (letter == '>' && word.ends_with('>') && depth_ > 0) word += ' ';
        if ((letter == '>' || letter == '}') && depth_ > 0) --depth_;
        word += letter;
        if (letter == ',' && depth_ > 0) word += ' ';
    }

    std::string_view rest_;
    int depth_ = 0;
    bool in_conversion_ = false;
};

bool is_source_place(std::string_view word) {
    const std::string name = lower_case(word.substr(0, word.find(':')));
    return is_any_of(name, {"?*.c", "?*.cc", "?*.cpp", "?*.cxx", "?*.h", "?*.hpp", "?*.f", "?*.f90", "?*.cu", "?*.py",
                            "?*.rs", "?*.go"});
}

/// What stands before a name in a frame, a symbol table or Fortran source.
bool is_preamble(const std::string& word) {
    return is_digit(word[0]) || word.size() == 1 ||
           is_any_of(lower_case(word),
                     {"#*", "==*==", "[?]", "in", "at", "by", "frame", "call", "subroutine", "function"});
}

/// What starts the words after a name that has no parameters.
bool is_afterword(const std::string& word) {
    return word == "at" || word == "from" || word == "+" || word[0] == '[' || word[0] == '/' || is_source_place(word) ||
           is_any_of(word, {"*.*:*", "*+0x*"});
}

/// The word that is the name, with those before it that the demangler has as a part of it.
std::string name_among(const Declaration& declaration, std::string_view text) {
    std::vector<std::string> words = declaration.words;
    const auto first = std::find_if_not(words.begin(), words.end() - 1, is_preamble);
    words.erase(words.begin(), first);
    words.erase(std::find_if(words.begin() + 1, words.end(), is_afterword), words.end());
    if (is_any_of(join(words, " "), {"* thunk to *", "TLS * function for *", "transaction clone for *"}))
        return join(words, " ");
    const bool is_list = declaration.rest().starts_with(',') || (words.size() > 1 && words[0].ends_with(','));
    if (!is_list && words.size() > 1 && !declaration.has_parameters && text.find_first_of("*?") != kAbsent)
        return std::string(text);
    if (is_list || (words.size() > 1 && !declaration.has_parameters))
        throw InputError(in_quotes(text) + R"( is not one name; write several as a list, such as ["setup", "solve"])");
    std::string name = words.back();
    const std::size_t marks = name.find_first_not_of("*&");  // of the return type: "double *solve"
    if (words.size() > 1 && marks != kAbsent && name[marks] != ':') name.erase(0, marks);
    return name;
}

/// Takes off an offset, a symbol's version, Rust's hash, or a compiler's mark on a copy of the function.
std::string without_suffix(std::string_view name) {
    constexpr std::string_view kRustHash = "*::h????????????????";
    if (name.ends_with(';')) name.remove_suffix(1);
    if (match::glob(kRustHash, name) && name.find_last_not_of("0123456789abcdef") == name.size() - 17)
        name.remove_suffix(kRustHash.size() - 1);
    const std::size_t at = name.find_first_of(".@+<*?");
    if (at == 0 || at == kAbsent || name.find("operator") < at) return std::string(name);
    const bool is_numbered = (name[at] == '.' || name[at] == '+') && at + 1 < name.size() && is_digit(name[at + 1]);
    const bool is_marked =
        is_any_of(name.substr(at), {"@*", ".isra", ".isra.*", ".constprop*", ".part.*", ".cold", ".cold.*", "._omp_fn*",
                                    ".omp_outlined*", ".lto_priv*", ".localalias*", ".llvm.*"});
    return std::string(is_numbered || is_marked ? name.substr(0, at) : name);
}

}  // namespace

std::string checked_pattern(const std::string& pattern) {
    if (pattern.size() > kLongestPattern) {
        throw InputError("a pattern may have at most " + std::to_string(kLongestPattern) +
                         " characters; keep its start, and end it with *");
    }
    for (std::size_t at = 0, run = 0, stars = 0; at < pattern.size(); ++at) {
        run = pattern[at] == '*' ? 0 : run + 1;
        stars += pattern[at] == '*' ? 1 : 0;
        at += pattern[at] == '\\' ? 1 : 0;
        if (stars > 0 && run > kLongestSearch) {
            throw InputError("at most " + std::to_string(kLongestSearch) +
                             " characters may follow a * in a pattern; leave out the template arguments");
        }
    }
    return pattern;
}

std::string parse_function(std::string_view text) {
    if (trim(text).starts_with('\\')) return checked_pattern(std::string(trim(text)));
    const std::string bare = without_receiver_marks(std::string(unwrapped(trim(text))));
    const Declaration declaration(text = bare);
    if (declaration.words.empty())
        throw InputError(in_quotes(text) + R"( names no function; write one such as "solve")");
    std::string name = name_among(declaration, text);
    const bool has_wildcards = name.find_first_of("*?") != kAbsent;
    if (!has_wildcards && is_source_place(name))
        throw InputError(in_quotes(name) + " is a source file, not a function; select it with the key file");
    if (!has_wildcards && is_any_of(name, {"*.so", "*.so.*", "*.so+*"}))
        throw InputError(in_quotes(name) + " is a library, not a function; select it with the key module");
    name = without_suffix(name.starts_with("::") ? name.substr(2) : name);
    if (name.empty()) throw InputError(in_quotes(text) + R"( names no function; write one such as "solve")");
    const bool is_symbol = name.find_first_of("*?\\.:<") == kAbsent;
    return checked_pattern(is_symbol ? pattern_for(match::FunctionName(name).full()) : name);
}

std::string pattern_for(std::string_view name) {
    return escaped(name, "*?\\");
}

std::string spelled_for_policy(const std::string& pattern) {
    std::string marked = '\\' + pattern;  // to a glob, that only says that the first character is no wildcard
    if (pattern.find_first_of("*?\\") == 0) return pattern;
    try {
        return parse_function(pattern) == pattern ? pattern : marked;
    } catch (const InputError&) {
        return marked;
    }
}

}  // namespace memplace::config
