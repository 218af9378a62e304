// Turns the symbol of static data into the name that reports show and a rule's `variable` matches. It never allocates,
// but needs as much stack as a FunctionName.
#pragma once

#include "policy/match/function_name.h"

namespace memplace::match {

class VariableName {
public:
    /// `symbol` must outlive this object.
    explicit VariableName(std::string_view symbol);

    /// "table", "mesh::table", a Fortran module's "fields::rho", or a COMMON block's "/grid/".
    std::string_view text() const { return fortran_size_ == 0 ? name_.full() : fortran(); }

    /// Whether a `variable` pattern covers that, the symbol itself, or the name as Fortran source spells it.
    bool matches(std::string_view pattern) const;

private:
    std::string_view fortran() const { return {fortran_.data(), fortran_size_}; }

    FunctionName name_;
    /// For the forms that no function has. Fortran's names have at most 63 letters.
    std::array<char, 160> fortran_{};
    std::size_t fortran_size_ = 0;
};

}  // namespace memplace::match
