#include "profiler/symbols/dwarf_file.h"

#include <gelf.h>
#include <zstd.h>

#include <cstdlib>

namespace memplace::symbols {

DwarfFile::DwarfFile(const std::string& path) : file_(path) {
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(file_.handle(), section)) != nullptr;) expand(section);
    dwarf_.reset(dwarf_begin_elf(file_.handle(), DWARF_C_READ, nullptr));
}

/// libelf knows zstd only from 0.189, and only where it was built with it.
void DwarfFile::expand(Elf_Scn* section) {
    constexpr GElf_Word kZstd = 2;
    GElf_Chdr compression;
    if (gelf_getchdr(section, &compression) == nullptr || compression.ch_type != kZstd) return;
    if (elf_compress(section, 0, 0) >= 0) return;

    Elf_Data* data = elf_getdata(section, nullptr);
    void* bytes = expanded_.emplace_back(std::malloc(compression.ch_size), std::free).get();
    const char* packed = static_cast<const char*>(data->d_buf) + sizeof compression;
    if (bytes == nullptr ||
        ZSTD_decompress(bytes, compression.ch_size, packed, data->d_size - sizeof compression) != compression.ch_size)
        return;
    data->d_buf = bytes;
    data->d_size = compression.ch_size;
    data->d_type = ELF_T_BYTE;
    GElf_Shdr header;
    gelf_getshdr(section, &header);
    header.sh_flags &= ~GElf_Xword{SHF_COMPRESSED};
    header.sh_size = compression.ch_size;
    gelf_update_shdr(section, &header);
}

}  // namespace memplace::symbols
