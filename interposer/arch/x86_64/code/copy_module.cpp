#include "interposer/arch/x86_64/code/copy_module.h"

#include <elf.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>

#include "interposer/arch/x86_64/code/dwarf_reader.h"
#include "interposer/loader/objects.h"
#include "interposer/os/executable.h"

namespace memplace::code {
namespace {

constexpr std::size_t kMostFunctions = 2048;
constexpr Bytes kPage = 4 * kKiB;

}  // namespace

/// All of the file.
struct FileHead {
    Elf64_Ehdr file;
    std::array<Elf64_Phdr, 5> segments;
    std::array<Elf64_Dyn, 6> dynamic;
    /// One bucket, which is empty: no name is ever bound to a copy. dladdr goes by the count alone.
    std::array<std::uint32_t, 3> hash;
};

struct IndexRow {
    std::int32_t function;
    std::int32_t entry;
};

/// .eh_frame_hdr. Readers take no lock, so a row is whole before it is counted.
struct FrameIndex {
    std::array<Byte, 4> encodings;
    std::int32_t to_entries;
    std::uint32_t count;
    std::array<IndexRow, kMostFunctions> rows;
};

/// The first segment. Code follows it.
struct alignas(static_cast<std::size_t>(kPage)) CopyModule::Tables {
    FileHead head;
    std::array<std::uint32_t, kMostFunctions + 1> hash_chains;
    FrameIndex index;
    std::uint32_t no_entries;  ///< for an unwinder that searches .eh_frame where the index fails
    std::array<Elf64_Sym, kMostFunctions + 1> symbols;
    std::array<char, 128 * kKiB> names;
};

bool CopyModule::load(Address hint) {
    const auto segment = [&](Elf64_Word type, Elf64_Word flags, Bytes offset, Bytes in_file, Bytes size) {
        const Bytes alignment = type == PT_LOAD ? kPage : Bytes{4};
        return Elf64_Phdr{type, flags,    in_file == 0 ? Bytes{0} : offset, hint + offset, hint + offset, in_file,
                          size, alignment};
    };
    const FileHead head{.file = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                                 .e_type = ET_DYN,
                                 .e_machine = EM_X86_64,
                                 .e_version = EV_CURRENT,
                                 .e_phoff = offsetof(FileHead, segments),
                                 .e_ehsize = sizeof(Elf64_Ehdr),
                                 .e_phentsize = sizeof(Elf64_Phdr),
                                 .e_phnum = std::tuple_size_v<decltype(FileHead::segments)>},
                        .segments = {segment(PT_LOAD, PF_R | PF_W, 0, sizeof(FileHead), sizeof(Tables)),
                                     segment(PT_LOAD, PF_R | PF_X, sizeof(Tables), 0, kSize - sizeof(Tables)),
                                     segment(PT_DYNAMIC, PF_R | PF_W, offsetof(FileHead, dynamic), sizeof head.dynamic,
                                             sizeof head.dynamic),
                                     segment(PT_GNU_EH_FRAME, PF_R, offsetof(Tables, index), 0, sizeof(FrameIndex)),
                                     Elf64_Phdr{.p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W}},
                        .dynamic = {{{DT_HASH, {hint + offsetof(FileHead, hash)}},
                                     {DT_SYMTAB, {hint + offsetof(Tables, symbols)}},
                                     {DT_SYMENT, {sizeof(Elf64_Sym)}},
                                     {DT_STRTAB, {hint + offsetof(Tables, names)}},
                                     {DT_STRSZ, {sizeof tables_->names}},
                                     {DT_NULL, {0}}}},
                        .hash = {1, 1, 0}};
    if (!loader::load_object({reinterpret_cast<const char*>(&head), sizeof head}, "memplace-copies", bias_))
        return false;

    using namespace encoding;
    tables_ = reinterpret_cast<Tables*>(bias_ + hint);
    FrameIndex& index = tables_->index;
    index.encodings = {1, kFromHere | kSigned4, kUnsigned4, kFromTable | kSigned4};
    index.to_entries = static_cast<std::int32_t>(address_of(&tables_->no_entries) - address_of(&index.to_entries));
    return true;
}

Range CopyModule::room_for_code() const {
    return {address_of(tables_ + 1), address_of(tables_) + kSize};
}

bool CopyModule::takes_functions() const {
    return tables_ != nullptr && tables_->index.count < kMostFunctions;
}

void CopyModule::add(Range function, Address unwind_entry, std::string_view name) {
    FrameIndex& index = tables_->index;
    index.rows[index.count] = {static_cast<std::int32_t>(function.begin - address_of(&index)),
                               static_cast<std::int32_t>(unwind_entry - address_of(&index))};
    std::atomic_ref(index.count).fetch_add(1);

    if (name.empty() || name.size() >= tables_->names.size() - name_bytes_) return;
    std::uint32_t& symbol_count = tables_->head.hash[1];
    std::ranges::copy(name, &tables_->names[name_bytes_]);
    tables_->symbols[symbol_count] = {.st_name = name_bytes_,
                                      .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
                                      .st_shndx = 1,
                                      .st_value = function.begin - bias_,
                                      .st_size = function.size()};
    name_bytes_ += static_cast<std::uint32_t>(name.size() + 1);
    std::atomic_ref(symbol_count).fetch_add(1);
}

}  // namespace memplace::code
