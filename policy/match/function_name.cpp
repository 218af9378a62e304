#include "policy/match/function_name.h"

#include <algorithm>
#include <csetjmp>
#include <cstring>

#include "policy/match/glob.h"
#include "policy/match/python.h"

#define HAVE_DECL_BASENAME 1  // else libiberty declares one that conflicts with glibc's
#include <libiberty/demangle.h>

namespace memplace::match {
namespace {

std::string_view head(std::string_view text, std::size_t count) {
    return {text.begin(), text.begin() + std::min(count, text.size())};
}

std::string_view tail(std::string_view text, std::size_t from) {
    text.remove_prefix(std::min(from, text.size()));
    return text;
}

/// The length of the name at the start of `text` whose brackets are no brackets, or 0.
std::size_t literal_length(std::string_view text) {
    for (const std::string_view literal :
         {"(anonymous namespace)", "operator()", "operator<=>", "operator<<=", "operator>>=", "operator<<",
          "operator>>", "operator<=", "operator>=", "operator->", "operator<", "operator>"}) {
        if (text.starts_with(literal)) return literal.size();
    }
    return 0;
}

/// Whether what follows a dot is a compiler's mark on a part or copy of a function, and not the rest of a name in Go.
bool is_compilers_suffix(std::string_view suffix) {
    const auto marks = {"isra",     "constprop",  "part", "cold",     "_*",          "omp_outlined*",
                        "lto_priv", "localalias", "llvm", "resolver", "specialized", "extracted",
                        "default",  "avx*",       "sse*", "arch_*",   "abi0",        ""};
    const std::string_view word = head(suffix, suffix.find('.'));
    if (suffix.size() == 1 && suffix[0] >= 'A' && suffix[0] <= 'Z') return true;  // Intel's, for a kind of processor
    if (word.starts_with("_C") || word.starts_with("_cgo")) return false;
    return (!word.empty() && word[0] >= '0' && word[0] <= '9') ||
           std::ranges::any_of(marks, [&](const char* mark) { return glob(mark, word); });
}

bool is_in_identifier(char letter) {
    return letter == '_' || (letter >= '0' && letter <= '9') || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z');
}

/// Where the bracket closes that `text` starts with, or the end. The arrow of a function's type closes none.
std::size_t closing_bracket(std::string_view text) {
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '<') ++depth;
        if (text[at] == '>' && text[at - 1] != '-' && --depth == 0) return at;
    }
    return text.size();
}

struct FortranName {
    std::string_view module;
    std::string_view procedure;  ///< empty if the symbol is not Fortran's
};

FortranName fortran_name(std::string_view symbol) {
    const auto split = [&](std::size_t lead, std::size_t at, std::size_t between, std::size_t trail) {
        return FortranName{tail(head(symbol, at), lead), tail(head(symbol, symbol.size() - trail), at + between)};
    };
    if (glob("__?*_MOD_?*", symbol)) return split(2, symbol.find("_MOD_", 3), 5, 0);                // gfortran
    if (glob("?*_mp_?*_", symbol) && symbol[0] != '_') return split(0, symbol.find("_mp_"), 4, 1);  // ifort and ifx
    if (glob("_QM?*P?*", symbol)) return split(3, symbol.find('P'), 1, 0);                          // flang
    return {"", symbol.ends_with('_') ? head(symbol, symbol.size() - 1) : ""};
}

}  // namespace

void FunctionName::Buffer::append(std::string_view text) {
    text = head(text, letters.size() - size);
    std::copy(text.begin(), text.end(), letters.begin() + size);
    size += text.size();
}

bool FunctionName::demangle(Language language, std::string_view symbol, Buffer& name) {
    std::array<char, 4096> terminated;  // the demangler takes about 100 bytes of stack for each of these
    const bool is_mangled = symbol.starts_with("_Z") || (language == Language::kRust && symbol.starts_with("_R"));
    if (!is_mangled || symbol.size() >= terminated.size()) return false;
    name.size = 0;
    *std::copy(symbol.begin(), symbol.end(), terminated.begin()) = '\0';
    // Each back-reference may double a name, so a short symbol can go on for hours. The demangler holds no resources.
    struct Output {
        Buffer& name;
        std::jmp_buf when_full;
    } output{name};
    const auto collect = [](const char* text, std::size_t size, void* opaque) {
        auto& [buffer, when_full] = *static_cast<Output*>(opaque);
        buffer.append({text, size});
        if (buffer.size == buffer.letters.size()) std::longjmp(when_full, 1);
    };
    if (setjmp(output.when_full) != 0) return true;
    if (language == Language::kRust) return rust_demangle_callback(terminated.data(), 0, collect, &output) != 0;
    return cplus_demangle_v3_callback(terminated.data(), DMGL_NO_RECURSE_LIMIT, collect, &output) != 0;
}

/// Drops ABI tags and whatever stands between the two `brackets`.
void FunctionName::copy_without(std::string_view brackets, std::string_view name, Buffer& copy) {
    copy.size = 0;
    int depth = 0;
    while (!name.empty()) {
        const std::size_t literal = literal_length(name);
        std::size_t length = std::max<std::size_t>(literal, 1);
        if (name.starts_with("[abi:")) {
            length = std::min(name.find(']'), name.size()) + 1;
        } else if (name.starts_with(" const::") || name == " const" || (name.starts_with(" <") && brackets[0] == '<')) {
            length = name[1] == '<' ? 1 : std::strlen(" const");
        } else if (literal == 0 && name[0] == brackets[0]) {
            ++depth;
        } else if (literal == 0 && name[0] == brackets[1] && depth > 0) {
            --depth;
        } else if (depth == 0) {
            copy.append(head(name, length));
        }
        name = tail(name, length);
    }
}

/// Rust's two manglings then agree: "<a::Grid<f64>>::build::<u8>" becomes "a::Grid::build". The brackets that say whose
/// method of a trait it is remain: "<a::Grid as a::Load>::load".
void FunctionName::copy_without_generics(std::string_view name, Buffer& copy) {
    copy.size = 0;
    std::size_t unwrapped = 0;  // what is left of the name at a bracket that is to go
    if (name.starts_with('<') && !glob("* as *", head(name, closing_bracket(name)))) {
        unwrapped = name.size() - closing_bracket(name);
        name.remove_prefix(1);
    }
    while (!name.empty()) {
        if (name.starts_with("::<")) {
            name = tail(name, 2 + closing_bracket(tail(name, 2)) + 1);
        } else if (name[0] == '<' && copy.size > 0 && is_in_identifier(copy.view().back())) {
            name = tail(name, closing_bracket(name) + 1);
        } else {
            if (name.size() != unwrapped) copy.append(head(name, 1));
            name.remove_prefix(1);
        }
    }
}

FunctionName::FunctionName(std::string_view symbol) : symbol_(symbol) {
    const std::size_t dot = symbol.starts_with('.') ? symbol.npos : symbol.find_first_of(".@");
    const std::string_view stem = head(symbol, dot);
    if (symbol.starts_with(kPythonSymbol)) {
        full_.append(tail(symbol, kPythonSymbol.size()));
        plain_.append(full_.view());
    } else if (demangle(Language::kRust, symbol, full_)) {  // first, since its older mangling is valid C++ too
        copy_without_generics(full_.view(), plain_);
    } else if (demangle(Language::kCpp, stem, plain_)) {
        copy_without("()", plain_.view(), full_);  // a lambda's name holds the parameters of the function around it
        copy_without("<>", full_.view(), plain_);
    } else if (stem != symbol && symbol[dot] == '.' && !is_compilers_suffix(tail(symbol, dot + 1))) {
        name_go_function();
        stem_ = stem;
    } else {
        const auto [module, procedure] = fortran_name(stem);
        fortran_ = procedure;
        full_.size = 0;
        if (!module.empty()) {
            full_.append(module);
            full_.append("::");
        }
        full_.append(module.empty() ? stem : procedure);
        copy_without("<>", full_.view(), plain_);
    }
}

/// "mesh.(*Grid[go.shape.int]).Build" becomes "mesh.Grid.Build", which is how its source would call it.
void FunctionName::name_go_function() {
    full_.size = 0;
    for (const char letter : head(symbol_, symbol_.rfind(".abi0"))) {
        if (letter != '(' && letter != '*' && letter != ')') full_.append({&letter, 1});
    }
    copy_without("[]", full_.view(), plain_);
}

bool FunctionName::matches(std::string_view pattern) const {
    if (symbol_.starts_with(kPythonSymbol)) return names_python_function(pattern, full());
    if (glob(pattern, plain()) || (full_.size != plain_.size && glob(pattern, full())) || pattern == symbol_)
        return true;
    if (!stem_.empty()) return glob(pattern, stem_);
    if (fortran_.empty()) return false;
    std::array<char, 256> letters;  // Fortran ignores letter case, and its names have at most 63 letters
    const auto end = std::ranges::transform(head(pattern, letters.size()), letters.begin(), [](char letter) {
                         return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
                     }).out;
    const std::string_view lowered(letters.begin(), end);
    return glob(pattern, fortran_) || glob(pattern, symbol_) ||
           (pattern.size() == lowered.size() && (glob(lowered, fortran_) || glob(lowered, plain())));
}

}  // namespace memplace::match
