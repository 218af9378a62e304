#include "profiler/symbols/elf_file.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "policy/base/error.h"

namespace memplace::symbols {
namespace {

Elf_Scn* find_section(Elf* elf, GElf_Word type, GElf_Shdr& header) {
    for (Elf_Scn* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
        if (gelf_getshdr(section, &header) != nullptr && header.sh_type == type) return section;
    }
    return nullptr;
}

}  // namespace

void ElfFile::Close::operator()(Elf* elf) const {
    elf_end(elf);
}

ElfFile::ElfFile(const std::string& path) : path_(path) {
    const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);  // a named pipe must not hang us
    if (descriptor < 0) throw InputError("cannot read " + path + ": " + std::strerror(errno));
    elf_version(EV_CURRENT);
    struct stat status{};
    if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
        elf_.reset(elf_begin(descriptor, ELF_C_READ_MMAP, nullptr));
        elf_cntl(handle(), ELF_C_FDREAD);  // frees the descriptor, of which a large program would need hundreds
    }
    close(descriptor);

    std::size_t count = 0;
    if (gelf_getclass(handle()) != ELFCLASS64 || elf_getphdrnum(handle(), &count) != 0) {
        throw InputError(path + " is not a 64-bit ELF executable or library");
    }
    GElf_Phdr header;
    for (std::size_t i = 0; i < count && gelf_getphdr(handle(), static_cast<int>(i), &header) != nullptr; ++i) {
        segments_.push_back(header);
    }
}

std::string_view ElfFile::contents() const {
    std::size_t size = 0;
    const char* bytes = elf_rawfile(handle(), &size);
    return {bytes, size};
}

std::string_view ElfFile::segment(const match::ProgramHeader& header) const {
    const std::string_view file = contents();
    return file.substr(std::min(header.p_offset, file.size()), header.p_filesz);
}

std::uint64_t ElfFile::identity() const {
    return match::module_identity(segments_, [this](const match::ProgramHeader& header) { return segment(header); });
}

std::vector<Symbol> ElfFile::variables() const {
    GElf_Shdr header;
    Elf_Scn* table = find_section(handle(), SHT_SYMTAB, header);
    if (table == nullptr) table = find_section(handle(), SHT_DYNSYM, header);
    Elf_Data* data = elf_getdata(table, nullptr);

    std::vector<Symbol> found;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
        if (GELF_ST_TYPE(symbol.st_info) != STT_OBJECT || symbol.st_shndx == SHN_UNDEF) continue;
        const char* name = elf_strptr(handle(), header.sh_link, symbol.st_name);
        if (name == nullptr || *name == '\0') continue;
        found.push_back(
            {name, {symbol.st_value, symbol.st_value + symbol.st_size}, GELF_ST_BIND(symbol.st_info) != STB_LOCAL});
    }
    return found;
}

bool ElfFile::is_code(Address address) const {
    return address != 0 && std::ranges::any_of(segments_, [address](const match::ProgramHeader& header) {
               return header.p_type == PT_LOAD && (header.p_flags & PF_X) != 0 &&
                      Range{header.p_vaddr, header.p_vaddr + header.p_memsz}.contains(address);
           });
}

bool ElfFile::needs_libraries() const {
    const auto dynamic = std::ranges::find(segments_, PT_DYNAMIC, &match::ProgramHeader::p_type);
    if (dynamic == segments_.end()) return false;
    Elf64_Dyn entry;
    for (std::string_view rest = segment(*dynamic); rest.size() >= sizeof entry; rest.remove_prefix(sizeof entry)) {
        std::memcpy(&entry, rest.data(), sizeof entry);
        if (entry.d_tag == DT_NEEDED) return true;
        if (entry.d_tag == DT_NULL) break;
    }
    return false;
}

std::string ElfFile::interpreter() const {
    const auto header = std::ranges::find(segments_, PT_INTERP, &match::ProgramHeader::p_type);
    const std::string_view path = header != segments_.end() ? segment(*header) : "";
    return std::string(path.substr(0, path.find('\0')));
}

}  // namespace memplace::symbols
