// Demangles a linker symbol into the function name that reports show and rules match. The preload and the reports share
// this code, so a name copied from a report always matches. It allocates only for a Rust name that is not ASCII, but a
// long symbol needs up to 1 MiB of stack.
#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace memplace::match {

class FunctionName {
public:
    /// `symbol` must outlive this object.
    explicit FunctionName(std::string_view symbol);

    /// Demangled, without parameters, return type, ABI tags or a compiler's suffix (".isra.0", "._omp_fn.1"):
    /// "amrex::BaseFab<double>::define". A Fortran module procedure is "module::name", a Rust function has no hash,
    /// and a Go method is "package.Type.Method".
    std::string_view full() const { return full_.view(); }
    /// The same without template arguments: "amrex::BaseFab::define".
    std::string_view plain() const { return plain_.view(); }

    /// Whether a `function` pattern covers either form, the symbol itself, or the name as Fortran source spells it.
    bool matches(std::string_view pattern) const;

private:
    /// Text beyond the capacity is dropped.
    struct Buffer {
        void append(std::string_view text);
        std::string_view view() const { return {letters.data(), size}; }

        std::array<char, 8192> letters;
        std::size_t size = 0;
    };

    enum class Language : bool { kCpp, kRust };

    static bool demangle(Language language, std::string_view symbol, Buffer& name);
    static void copy_without_generics(std::string_view name, Buffer& copy);
    static void copy_without(std::string_view brackets, std::string_view name, Buffer& copy);
    void name_go_function();

    std::string_view symbol_;
    std::string_view stem_;  ///< of what is taken for Go, but may have the suffix of a compiler that we do not know
    std::string_view fortran_;
    Buffer full_;
    Buffer plain_;
};

}  // namespace memplace::match
