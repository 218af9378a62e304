#include "policy/match/variable_name.h"

#include <algorithm>

#include "policy/match/glob.h"

namespace memplace::match {
namespace {

/// Every Fortran compiler on Linux writes its name in lower case, with an underscore after it.
bool is_common_block(std::string_view symbol) {
    return symbol.ends_with('_') && symbol[0] >= 'a' && symbol.find("_mp_") == symbol.npos &&
           symbol.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_$") == symbol.npos;
}

}  // namespace

VariableName::VariableName(std::string_view symbol) : name_(symbol) {
    if (symbol.size() > fortran_.size() - 2) return;
    const auto spell = [&](std::initializer_list<std::string_view> parts) {
        for (const std::string_view part : parts) {
            std::ranges::copy(part, &fortran_[fortran_size_]);
            fortran_size_ += part.size();
        }
    };
    if (symbol == "__BLNK__" || symbol == "_BLNK__") {
        spell({"//"});
    } else if (is_common_block(symbol)) {
        spell({"/", {symbol.begin(), symbol.end() - 1}, "/"});
    } else if (glob("_QM?*E?*", symbol)) {  // a module's variable, from flang
        const auto* const middle = std::ranges::find(symbol, 'E');
        spell({{symbol.begin() + 3, middle}, "::", {middle + 1, symbol.end()}});
    }
}

bool VariableName::matches(std::string_view pattern) const {
    if (name_.matches(pattern)) return true;
    decltype(fortran_) lowered{};
    if (fortran_size_ == 0 || pattern.size() > lowered.size()) return false;
    std::ranges::transform(pattern, lowered.begin(), [](char letter) {
        return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
    });
    return glob({lowered.data(), pattern.size()}, fortran());
}

}  // namespace memplace::match
