#include "interposer/arch/x86_64/code/dynamic_symbols.h"

#include <algorithm>

#include "interposer/arch/x86_64/code/decoder.h"

namespace memplace::code {
namespace {

constexpr std::array<std::string_view, 5> kAskLoader{"dlopen", "dlmopen", "dlsym", "dlvsym", "dl_iterate_phdr"};

}  // namespace

DynamicSymbols::DynamicSymbols(const loader::LoadedObject& object)
    : object_(object), symbols_(object.dynamic_symbols()), names_(object.dynamic_table<char>(DT_STRTAB)) {
    std::size_t found = 0;
    for (const auto& [table, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)}) {
        for (const Elf64_Rela& relocation :
             std::span(object.dynamic_table<Elf64_Rela>(table), object.dynamic_value(size) / sizeof(Elf64_Rela))) {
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
