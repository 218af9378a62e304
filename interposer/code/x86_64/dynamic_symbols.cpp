#include "interposer/code/x86_64/dynamic_symbols.h"

#include <algorithm>

#include "interposer/code/decoder.h"

namespace memplace::code {
namespace {

constexpr std::array<std::string_view, 5> kAskLoader{"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr"};

Address dynamic_value(const os::LoadedObject& object, Elf64_Sxword tag) {
    const Range section = object.segment(PT_DYNAMIC);
    for (const Elf64_Dyn& entry :
         std::span(static_cast<Elf64_Dyn*>(section.data()), section.size() / sizeof(Elf64_Dyn))) {
        if (entry.d_tag == tag) return entry.d_un.d_val;
        if (entry.d_tag == DT_NULL) break;
    }
    return 0;
}

template <typename Element>
const Element* dynamic_table(const os::LoadedObject& object, Elf64_Sxword tag) {
    const Address value = dynamic_value(object, tag);  // the loader has added the bias, if it could write there
    return reinterpret_cast<const Element*>(value == 0 || object.extent().contains(value) ? value
                                                                                          : value + object.bias);
}

std::size_t count_symbols(const os::LoadedObject& object) {
    if (const auto* hash = dynamic_table<std::uint32_t>(object, DT_HASH)) return hash[1];
    const auto* header = dynamic_table<std::uint32_t>(object, DT_GNU_HASH);
    if (header == nullptr || header[0] == 0) return 0;
    // The last symbol ends the chain of the highest bucket.
    const std::uint32_t first_hashed = header[1];
    const std::span buckets(header + 4 + 2 * std::size_t{header[2]}, header[0]);
    std::uint32_t last = std::ranges::max(buckets);
    if (last < first_hashed) return first_hashed;
    while ((buckets.data()[buckets.size() + last - first_hashed] & 1) == 0) ++last;
    return last + 1;
}

}  // namespace

DynamicSymbols::DynamicSymbols(const os::LoadedObject& object)
    : object_(object),
      symbols_(dynamic_table<Elf64_Sym>(object, DT_SYMTAB), count_symbols(object)),
      names_(dynamic_table<char>(object, DT_STRTAB)) {
    std::size_t found = 0;
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
        for (const Elf64_Rela& relocation :
             std::span(dynamic_table<Elf64_Rela>(object, table), dynamic_value(object, size) / sizeof(Elf64_Rela))) {
            const Elf64_Xword symbol = ELF64_R_SYM(relocation.r_info);
            if (symbol == 0 || found == loader_slots_.size()) continue;
            if (std::ranges::count(kAskLoader, std::string_view(names_ + symbols_.data()[symbol].st_name)) != 0)
                loader_slots_[found++] = object.bias + relocation.r_offset;
        }
    }
}

std::string_view DynamicSymbols::name_of(Address function) const {
    const auto symbol = std::ranges::find_if(symbols_, [&](const Elf64_Sym& candidate) {
        return candidate.st_shndx != SHN_UNDEF && ELF64_ST_TYPE(candidate.st_info) == STT_FUNC &&
               object_.bias + candidate.st_value == function;
    });
    return symbol == symbols_.end() ? "" : names_ + symbol->st_name;
}

bool DynamicSymbols::asks_loader(const Line& call) const {
    const Address slot = loader_slots_[0] == 0 ? 0 : slot_of(call);
    return slot != 0 && std::ranges::count(loader_slots_, slot) != 0;
}

/// The slot through which the call goes, by itself or by an entry of the PLT; or 0.
Address DynamicSymbols::slot_of(const Line& call) const {
    if (call.kind == Line::Kind::kComputedCall) return call.target;
    const Range extent = object_.extent();
    Instruction instruction;
    for (Address at = call.target; extent.contains(at) && decode(at, extent.end - at, instruction);) {
        at += instruction.info.length;
        if (instruction.info.mnemonic == ZYDIS_MNEMONIC_ENDBR64) continue;
        const ZydisDecodedOperand& operand = instruction.operands[0];
        const bool is_entry = instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP &&
                              operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.base == ZYDIS_REGISTER_RIP;
        return is_entry ? at + static_cast<Address>(operand.mem.disp.value) : 0;
    }
    return 0;
}

}  // namespace memplace::code
