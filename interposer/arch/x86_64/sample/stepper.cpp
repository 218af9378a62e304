// Steps by the trap flag.

#include "interposer/observe/sample/stepper.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "interposer/arch/x86_64/code/decoder.h"
#include "interposer/os/memory.h"

namespace memplace::sample {
namespace {

constexpr greg_t kTrapFlag = 0x100;
constexpr Bytes kCodePage = 4 * kKiB;
constexpr Address kRedZone = 128;
constexpr Address kTopOfStack = 32 * kKiB;

bool fetch(Address at, Steps& steps, code::Instruction& instruction) {
    const Address page = round_down(at, kCodePage);
    if (page != steps.readable_page && !os::is_readable(page)) return false;  // code may be execute-only
    steps.readable_page = page;
    const Bytes in_page = page + kCodePage - at;
    const bool has_room = in_page >= code::kLongestInstruction || os::is_readable(page + kCodePage);
    return code::decode(at, has_room ? code::kLongestInstruction : in_page, instruction);
}

/// The trap flag would leak into the kernel, a new thread or the program's data, or abort a transaction.
bool would_notice(const ZydisDecodedInstruction& info) {
    constexpr std::array kMnemonics{
        ZYDIS_MNEMONIC_PUSHF, ZYDIS_MNEMONIC_PUSHFQ, ZYDIS_MNEMONIC_POPF,   ZYDIS_MNEMONIC_POPFQ, ZYDIS_MNEMONIC_IRET,
        ZYDIS_MNEMONIC_IRETD, ZYDIS_MNEMONIC_IRETQ,  ZYDIS_MNEMONIC_XBEGIN, ZYDIS_MNEMONIC_CPUID, ZYDIS_MNEMONIC_UD2};
    return info.meta.category == ZYDIS_CATEGORY_SYSCALL || info.meta.category == ZYDIS_CATEGORY_INTERRUPT ||
           std::ranges::find(kMnemonics, info.mnemonic) != kMnemonics.end();
}

/// A general register of 64 or 32 bits. Anything else counts as 0.
Address value_of(ZydisRegister name, const mcontext_t& machine) {
    constexpr std::array kInOrder{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    for (const ZydisRegister first : {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_EAX}) {
        const auto number = static_cast<std::size_t>(name - first);
        if (number < kInOrder.size()) return static_cast<Address>(machine.gregs[kInOrder[number]]);
    }
    return 0;
}

/// The first index of a gather or scatter, if its register is among the 16 that every signal frame holds.
std::optional<Address> first_index(const ZydisDecodedInstruction& info, ZydisRegister name, const mcontext_t& machine) {
    for (const ZydisRegister first : {ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_ZMM0}) {
        const auto number = static_cast<std::size_t>(name - first);
        if (number >= 16 || machine.fpregs == nullptr) continue;
        const auto& words = machine.fpregs->_xmm[number].element;
        const bool is_wide = (info.opcode & 1) != 0;
        return is_wide ? Address{words[1]} << 32 | words[0] : static_cast<Address>(static_cast<std::int32_t>(words[0]));
    }
    return std::nullopt;
}

std::optional<Address> address_in(const ZydisDecodedInstruction& info, const ZydisDecodedOperand& operand,
                                  const mcontext_t& machine) {
    const ZydisDecodedOperandMem& memory = operand.mem;
    const bool is_stack_slot =
        operand.visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && memory.segment == ZYDIS_REGISTER_SS;
    if (is_stack_slot || memory.segment == ZYDIS_REGISTER_FS) return std::nullopt;
    std::optional<Address> index;
    if (memory.type == ZYDIS_MEMOP_TYPE_MEM) index = value_of(memory.index, machine);
    if (memory.type == ZYDIS_MEMOP_TYPE_VSIB) index = first_index(info, memory.index, machine);
    if (!index) return std::nullopt;
    const Address base = memory.base == ZYDIS_REGISTER_RIP ? static_cast<Address>(machine.gregs[REG_RIP]) + info.length
                                                           : value_of(memory.base, machine);
    const Address address = base + *index * memory.scale + static_cast<Address>(memory.disp.value);
    return info.address_width == 32 ? static_cast<std::uint32_t>(address) : address;
}

/// Null for any but a general register of 16 bits or more.
std::uint8_t* depth_of(ZydisRegister name, Steps& steps) {
    for (const ZydisRegister first : {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_AX}) {
        const auto number = static_cast<std::size_t>(name - first);
        if (number < 16) return &steps.depths[number];
    }
    return nullptr;
}

std::uint8_t deepest_of(std::initializer_list<ZydisRegister> names, Steps& steps) {
    std::uint8_t deepest = 0;
    for (const ZydisRegister name : names) {
        if (const std::uint8_t* depth = depth_of(name, steps)) deepest = std::max(deepest, *depth);
    }
    return deepest;
}

/// The registers that an instruction writes have waited for as many reads as its deepest input.
void pass_depths_on(std::span<const ZydisDecodedOperand> operands, Steps& steps) {
    int deepest = 0;
    for (const ZydisDecodedOperand& operand : operands) {
        const bool is_read = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
            deepest = std::max(deepest, deepest_of({operand.mem.base, operand.mem.index}, steps) + (is_read ? 1 : 0));
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && is_read)
            deepest = std::max<int>(deepest, deepest_of({operand.reg.value}, steps));
    }
    for (const ZydisDecodedOperand& operand : operands) {
        const bool is_written =
            operand.type == ZYDIS_OPERAND_TYPE_REGISTER && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
        if (!is_written || operand.reg.value == ZYDIS_REGISTER_RSP) continue;  // a push does not wait for its value
        if (std::uint8_t* depth = depth_of(operand.reg.value, steps)) *depth = static_cast<std::uint8_t>(deepest);
    }
}

}  // namespace

const char* prepare_stepping() {
    return code::load_decoder();
}

bool is_stepping(const ucontext_t& context) {
    return (context.uc_mcontext.gregs[REG_EFL] & kTrapFlag) != 0;
}

void set_stepping(ucontext_t& context, bool on) {
    greg_t& flags = context.uc_mcontext.gregs[REG_EFL];
    flags = on ? flags | kTrapFlag : flags & ~kTrapFlag;
}

bool note_next_instruction(const ucontext_t& context, Steps& steps) {
    const auto at = static_cast<Address>(context.uc_mcontext.gregs[REG_RIP]);
    code::Instruction instruction;
    const ZydisDecodedInstruction& info = instruction.info;
    if (!fetch(at, steps, instruction) || would_notice(info)) return false;
    if (info.meta.category == ZYDIS_CATEGORY_WIDENOP || info.meta.category == ZYDIS_CATEGORY_PREFETCH) return true;
    const bool repeats =
        (info.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
    if (repeats && context.uc_mcontext.gregs[REG_RCX] == 0) return true;

    const Address stack = value_of(ZYDIS_REGISTER_RSP, context.uc_mcontext) - kRedZone;
    const std::span operands(instruction.operands.data(), info.operand_count);
    for (const ZydisDecodedOperand& operand : operands) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || steps.count == steps.accesses.size()) continue;
        const std::optional<Address> address = address_in(info, operand, context.uc_mcontext);
        if (!address) continue;
        steps.accesses[steps.count++] = {
            .code = at,
            .address = *address,
            .size = static_cast<std::uint16_t>(operand.size / 8),
            .reads = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0,
            .writes = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
            .through_gs = operand.mem.segment == ZYDIS_REGISTER_GS,
            .depth = deepest_of({operand.mem.base, operand.mem.index}, steps),
            .is_variable = operand.mem.base == ZYDIS_REGISTER_RIP || *address - stack < kTopOfStack};
    }
    pass_depths_on(operands, steps);
    return !repeats;  // it would trap after each element, and counts once
}

}  // namespace memplace::sample
