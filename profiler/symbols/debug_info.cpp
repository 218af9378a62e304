#include "profiler/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include <filesystem>

#include "policy/base/error.h"

namespace memplace::symbols {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDebugRoot = "/usr/lib/debug";

/// In hexadecimal. Empty if the file has none.
std::string build_id(const ElfFile& file) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    const void* bytes = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(file.handle(), &bytes);
    std::string digits;
    for (ssize_t i = 0; i < size; ++i) {
        const unsigned byte = static_cast<const unsigned char*>(bytes)[i];
        digits += {kDigits[byte / 16], kDigits[byte % 16]};
    }
    return digits;
}

uLong checksum(std::string_view bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// Looks where GDB does, and takes only a file of the same build.
std::optional<ElfFile> find_debug_file(const ElfFile& module) {
    const std::string id = build_id(module);
    std::vector<fs::path> candidates;
    if (!id.empty()) {
        candidates.push_back(fs::path(kDebugRoot) / ".build-id" / id.substr(0, 2) / (id.substr(2) + ".debug"));
    }
    GElf_Word crc = 0;
    if (const char* link = dwelf_elf_gnu_debuglink(module.handle(), &crc)) {
        std::error_code ignored;
        const fs::path folder = fs::canonical(module.path(), ignored).parent_path();
        candidates.insert(candidates.end(),
                          {folder / link, folder / ".debug" / link, kDebugRoot / folder.relative_path() / link});
    }
    for (const fs::path& candidate : candidates) {
        try {
            ElfFile file(candidate);
            if (file.contents() == module.contents()) continue;  // a link may have the module's own name
            if (id.empty() ? checksum(file.contents()) == crc : build_id(file) == id) return file;
        } catch (const InputError&) {
            continue;
        }
    }
    return std::nullopt;
}

Dwarf_Word number_attribute(Dwarf_Die& entry, unsigned name, Dwarf_Word otherwise) {
    Dwarf_Attribute attribute;
    Dwarf_Word value = 0;
    return dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value) == 0 ? value : otherwise;
}

void walk_children(Dwarf_Die& parent, const std::function<bool(Dwarf_Die&)>& visit) {
    Dwarf_Die entry;
    for (int end = dwarf_child(&parent, &entry); end == 0; end = dwarf_siblingof(&entry, &entry)) {
        if (visit(entry)) walk_children(entry, visit);
    }
}

}  // namespace

std::string Unit::source_path(const char* name) {
    Dwarf_Attribute attribute;
    const char* folder = dwarf_formstring(dwarf_attr(&lines, DW_AT_comp_dir, &attribute));
    // A relative folder, as reproducible builds have, is already part of the name.
    return (fs::path(folder != nullptr && *folder == '/' ? folder : "") / name).lexically_normal();
}

void Unit::walk(const std::function<bool(Dwarf_Die&)>& visit) {
    walk_children(entries, visit);
}

CallPlace call_place(Dwarf_Die& inlined) {
    Dwarf_Die unit;
    Dwarf_Files* files = nullptr;
    if (dwarf_getsrcfiles(dwarf_diecu(&inlined, &unit, nullptr, nullptr), &files, nullptr) != 0) return {};
    return {dwarf_filesrc(files, number_attribute(inlined, DW_AT_call_file, ~Dwarf_Word{0}), nullptr, nullptr),
            static_cast<unsigned>(number_attribute(inlined, DW_AT_call_line, 0))};
}

std::vector<Range> code_of(Dwarf_Die& entry) {
    std::vector<Range> ranges;
    Dwarf_Addr base = 0;
    Range range;
    for (std::ptrdiff_t next = 0; (next = dwarf_ranges(&entry, next, &base, &range.begin, &range.end)) > 0;) {
        if (!range.empty()) ranges.push_back(range);
    }
    return ranges;
}

DebugInfo::DebugInfo(const ElfFile& module) : dwarf_(dwarf_begin_elf(module.handle(), DWARF_C_READ, nullptr)) {
    if (!units().empty()) return;
    separate_ = find_debug_file(module);
    dwarf_.reset(separate_ ? dwarf_begin_elf(separate_->handle(), DWARF_C_READ, nullptr) : nullptr);
}

std::vector<Unit> DebugInfo::units() const {
    std::vector<Unit> units;
    Dwarf_CU* cursor = nullptr;
    std::uint8_t type = 0;
    Unit unit{};
    while (dwarf_get_units(dwarf_.get(), cursor, &cursor, nullptr, &type, &unit.lines, &unit.entries) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        if (unit.entries.addr == nullptr) unit.entries = unit.lines;
        if (dwarf_hasattr(&unit.lines, DW_AT_stmt_list) != 0) units.push_back(unit);
    }
    return units;
}

}  // namespace memplace::symbols
