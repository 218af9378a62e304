#include "interposer/site/symbol_table.h"

#include <algorithm>
#include <cstring>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/support/metadata.h"
#include "policy/base/fields.h"
#include "policy/match/module_identity.h"

namespace memplace::site {
namespace {

using Section = ElfW(Shdr);

/// Empty unless the bytes lie wholly within the file.
std::string_view part_of(std::string_view file, Bytes offset, Bytes size) {
    return offset <= file.size() && size <= file.size() - offset ? std::string_view(file.data() + offset, size) : "";
}

template <typename Entry>
std::span<const Entry> entries_in(std::string_view bytes) {
    if (address_of(bytes.data()) % alignof(Entry) != 0) return {};
    return {reinterpret_cast<const Entry*>(bytes.data()), bytes.size() / sizeof(Entry)};
}

std::string_view name_at(std::string_view names, Bytes offset) {
    names.remove_prefix(std::min<Bytes>(offset, names.size()));
    return next_field(names, '\0');
}

/// A whole ELF file, mapped for a scope.
class ElfFile {
public:
    explicit ElfFile(const os::File& file) : bytes_(file.map_for_reading(0, file.size())) {
        if (bytes_.size() >= sizeof header_ && bytes_.starts_with(ELFMAG))
            std::memcpy(&header_, bytes_.data(), sizeof header_);
    }
    ElfFile(const ElfFile&) = delete;
    ~ElfFile() { os::unmap(memory()); }

    Range memory() const { return {address_of(bytes_.data()), address_of(bytes_.data()) + bytes_.size()}; }
    std::uint64_t identity() const {
        const auto headers = entries_in<match::ProgramHeader>(
            part_of(bytes_, header_.e_phoff, header_.e_phnum * sizeof(match::ProgramHeader)));
        return match::module_identity(headers, [&](const match::ProgramHeader& segment) {
            return part_of(bytes_, segment.p_offset, segment.p_filesz);
        });
    }
    std::span<const Section> sections() const {
        return entries_in<Section>(part_of(bytes_, header_.e_shoff, header_.e_shnum * sizeof(Section)));
    }
    std::string_view contents(const Section& section) const {
        return part_of(bytes_, section.sh_offset, section.sh_size);
    }
    std::string_view name_of(const Section& section) const {
        const bool has_names = header_.e_shstrndx < sections().size();
        return has_names ? name_at(contents(sections()[header_.e_shstrndx]), section.sh_name) : "";
    }

private:
    std::string_view bytes_;
    ElfW(Ehdr) header_ {};
};

}  // namespace

bool SymbolTable::load(const char* path, std::uint64_t identity) {
    const os::File file(path, os::File::Mode::kRead);
    const ElfFile elf(file);
    if (elf.identity() != identity) return false;

    const std::span<const Section> sections = elf.sections();
    for (const Section& section : sections) {
        constexpr std::size_t kNoteHeader = sizeof(ElfW(Nhdr)) + sizeof "GNU";
        const std::string_view name = elf.name_of(section);
        const std::string_view contents = elf.contents(section);
        debugging_.has_lines |= name.ends_with("debug_line");
        debugging_.has_mini_table |= name == ".gnu_debugdata";
        if (name == ".gnu_debuglink") debugging_.link << name_at(contents, 0);
        if (name == ".note.gnu.build-id")
            debugging_.build_id << part_of(contents, kNoteHeader, contents.size() - kNoteHeader);
    }
    auto table = std::ranges::find(sections, std::uint32_t{SHT_SYMTAB}, &Section::sh_type);
    debugging_.is_stripped = table == sections.end();
    if (debugging_.is_stripped) table = std::ranges::find(sections, std::uint32_t{SHT_DYNSYM}, &Section::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size()) return false;

    // Only these two stay mapped: with its debug information, the file may be gigabytes.
    const Section& strings = sections[table->sh_link];
    symbols_ = entries_in<Symbol>(file.map_for_reading(table->sh_offset, elf.contents(*table).size()));
    names_ = file.map_for_reading(strings.sh_offset, elf.contents(strings).size());
    replace_functions(symbols_, names_);
    return true;
}

void SymbolTable::replace_functions(std::span<const Symbol> functions, std::string_view names) {
    functions_ = functions;
    function_names_ = names;
    const std::span<std::uint32_t> index = metadata::create_array<std::uint32_t>(functions_.size());
    std::size_t count = 0;
    for (std::uint32_t i = 0; i < index.size(); ++i) {
        const Symbol& symbol = functions_[i];
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF && symbol.st_size > 0) {
            index[count++] = i;
        }
    }
    by_address_ = index.first(count);
    std::ranges::sort(by_address_, {}, [&](std::uint32_t i) { return functions_[i].st_value; });
}

void SymbolTable::for_each_function(Callback<std::string_view, Range> each) const {
    for (const std::uint32_t index : by_address_) {
        const Symbol& symbol = functions_[index];
        each(name_at(function_names_, symbol.st_name), {symbol.st_value, symbol.st_value + symbol.st_size});
    }
}

void SymbolTable::for_each_name(Address code, Callback<std::string_view> each) const {
    auto after =
        std::ranges::upper_bound(by_address_, code, {}, [&](std::uint32_t i) { return functions_[i].st_value; });
    for (; after != by_address_.begin(); --after) {
        const Symbol& symbol = functions_[*(after - 1)];
        if (code - symbol.st_value >= symbol.st_size) return;  // in a stripped file, the code of a local function
        each(name_at(function_names_, symbol.st_name));
    }
}

bool for_each_variable(const char* path, std::uint64_t identity, Bytes least, Callback<std::string_view, Range> each) {
    const os::File file(path, os::File::Mode::kRead);
    const ElfFile elf(file);
    if (elf.identity() != identity) return false;
    const std::span<const Section> sections = elf.sections();
    auto table = std::ranges::find(sections, std::uint32_t{SHT_SYMTAB}, &Section::sh_type);
    if (table == sections.end()) table = std::ranges::find(sections, std::uint32_t{SHT_DYNSYM}, &Section::sh_type);
    if (table == sections.end() || table->sh_link >= sections.size()) return false;
    for (const auto& symbol : entries_in<ElfW(Sym)>(elf.contents(*table))) {
        if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF || symbol.st_size < least)
            continue;
        const Range variable{symbol.st_value, symbol.st_value + symbol.st_size};
        const auto name = Text<4096>() << name_at(elf.contents(sections[table->sh_link]), symbol.st_name);
        os::discard(elf.memory());  // it has some pages of the module's data too, and those could not move
        if (!name.view().empty()) each(name.view(), variable);
    }
    return table->sh_type == SHT_SYMTAB;
}

}  // namespace memplace::site
