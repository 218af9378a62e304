// An executable, library or debug file on disk, read through libelf.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/units.h"
#include "policy/match/module_identity.h"

struct Elf;

namespace memplace::symbols {

struct Symbol {
    std::string_view name;  ///< raw; it lives as long as the object that gave it
    Range code;
    bool global = false;
};

class ElfFile {
public:
    /// Throws InputError unless `path` is a 64-bit ELF file.
    explicit ElfFile(const std::string& path);

    const std::string& path() const { return path_; }
    Elf* handle() const { return elf_.get(); }
    std::string_view contents() const;

    /// What the recorder stored for this build: see match::module_identity.
    std::uint64_t identity() const;
    /// Those of .symtab if there is one, else of .dynsym, which a `variable` rule can see.
    std::vector<Symbol> variables() const;
    bool is_code(Address address) const;
    bool needs_libraries() const;
    /// The path of the dynamic loader. Empty if it names none.
    std::string interpreter() const;

private:
    struct Close {
        void operator()(Elf* elf) const;
    };

    std::string_view segment(const match::ProgramHeader& header) const;

    std::string path_;
    std::unique_ptr<Elf, Close> elf_;
    std::vector<match::ProgramHeader> segments_;
};

}  // namespace memplace::symbols
