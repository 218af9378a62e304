#include "profiler/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <zlib.h>

#include <filesystem>

#include "policy/base/error.h"
#include "policy/match/debug_files.h"

namespace memplace::symbols {
namespace {

namespace fs = std::filesystem;

/// Empty if the file has none.
std::string_view build_id(const ElfFile& file) {
    const void* bytes = nullptr;
    const ssize_t size = dwelf_elf_gnu_build_id(file.handle(), &bytes);
    return size > 0 ? std::string_view(static_cast<const char*>(bytes), static_cast<std::size_t>(size)) : "";
}

uLong checksum(std::string_view bytes) {
    return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

/// The first of the places that holds an ELF file which `is_right`.
std::optional<std::string> find_file(const std::string& folder, std::string_view id, std::string_view link,
                                     const std::function<bool(const ElfFile&)>& is_right) {
    std::optional<std::string> found;
    match::for_each_debug_path(folder, id, link, [&](const auto& parts) {
        std::string path;
        for (const std::string_view part : parts) path += part;
        try {
            if (!found && is_right(ElfFile(path))) found = path;
        } catch (const InputError&) {
            return;
        }
    });
    return found;
}

/// Distributions move what a package's debug files have in common to one more file, which dwz makes.
std::optional<std::string> find_common_file(Dwarf* dwarf) {
    const char* name = nullptr;
    const void* bytes = nullptr;
    const ssize_t size = dwarf == nullptr ? 0 : dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);
    if (size <= 0) return std::nullopt;
    const std::string_view id(static_cast<const char*>(bytes), static_cast<std::size_t>(size));
    return find_file("", id, name, [&](const ElfFile& file) { return build_id(file) == id; });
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

std::optional<std::string> find_debug_file(const ElfFile& module) {
    const std::string_view id = build_id(module);
    GElf_Word crc = 0;
    const char* link = dwelf_elf_gnu_debuglink(module.handle(), &crc);
    std::error_code ignored;
    const std::string folder = fs::canonical(module.path(), ignored).parent_path();
    return find_file(folder, id, link != nullptr ? link : "", [&](const ElfFile& file) {
        if (file.contents() == module.contents()) return false;  // a link may have the module's own name
        return id.empty() ? checksum(file.contents()) == crc : build_id(file) == id;
    });
}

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

DebugInfo::DebugInfo(const ElfFile& module) : file_(module.path()) {
    if (const auto separate = units().empty() ? find_debug_file(module) : std::nullopt) file_.emplace(*separate);
    // libdw would look for it too, but not in debuginfod's cache.
    if (const auto common = find_common_file(file_->handle()))
        dwarf_setalt(file_->handle(), common_.emplace(*common).handle());
}

std::vector<Unit> DebugInfo::units() const {
    std::vector<Unit> units;
    Dwarf_CU* cursor = nullptr;
    std::uint8_t type = 0;
    Unit unit{};
    while (dwarf_get_units(file_->handle(), cursor, &cursor, nullptr, &type, &unit.lines, &unit.entries) == 0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton) continue;
        if (unit.entries.addr == nullptr) unit.entries = unit.lines;
        if (dwarf_hasattr(&unit.lines, DW_AT_stmt_list) != 0) units.push_back(unit);
    }
    return units;
}

}  // namespace memplace::symbols
