#include "policy/match/function_name.h"

#include <algorithm>
#include <cstring>

#include "policy/match/glob.h"

#define HAVE_DECL_BASENAME 1  // else libiberty declares one that conflicts with glibc's
#include <libiberty/demangle.h>

namespace memplace::match {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;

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

}  // namespace

void FunctionName::Buffer::append(std::string_view text) {
    text = head(text, letters.size() - size);
    std::copy(text.begin(), text.end(), letters.begin() + size);
    size += text.size();
}

bool FunctionName::demangle(std::string_view symbol, Buffer& name) {
    std::array<char, 4096> terminated;  // the demangler takes about 100 bytes of stack for each of these
    if (!symbol.starts_with("_Z") || symbol.size() >= terminated.size()) return false;
    *std::copy(symbol.begin(), symbol.end(), terminated.begin()) = '\0';
    const auto collect = [](const char* text, std::size_t size, void* buffer) {
        static_cast<Buffer*>(buffer)->append({text, size});
    };
    return cplus_demangle_v3_callback(terminated.data(), DMGL_NO_RECURSE_LIMIT, collect, &name) != 0;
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
        } else if (name.starts_with(" const::") || (name.starts_with(" <") && brackets[0] == '<')) {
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

FunctionName::FunctionName(std::string_view symbol) : symbol_(symbol) {
    const std::string_view stem = symbol.starts_with('.') ? symbol : head(symbol, symbol.find_first_of(".@"));
    const std::size_t gnu_module = stem.starts_with("__") ? stem.find("_MOD_", 2) : kNotFound;
    if (demangle(stem, plain_)) {
        copy_without("()", plain_.view(), full_);  // a lambda's name holds the parameters of the function around it
    } else if (gnu_module != kNotFound) {
        fortran_ = tail(stem, gnu_module + std::strlen("_MOD_"));
        full_.append(tail(head(stem, gnu_module), 2));
        full_.append("::");
        full_.append(fortran_);
    } else {
        if (stem.ends_with('_')) fortran_ = head(stem, stem.size() - 1);
        full_.append(stem);
    }
    copy_without("<>", full_.view(), plain_);
}

bool FunctionName::matches(std::string_view pattern) const {
    return glob(pattern, plain()) || glob(pattern, full()) || pattern == symbol_ ||
           (!fortran_.empty() && glob(pattern, fortran_));
}

}  // namespace memplace::match
