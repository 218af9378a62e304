#include "interposer/arch/x86_64/code/listing.h"

#include <algorithm>
#include <bit>

#include "interposer/arch/x86_64/code/decoder.h"
#include "interposer/support/metadata.h"

namespace memplace::code {
namespace {

using Kind = Line::Kind;

bool is_padding(const ZydisDecodedInstruction& info) {
    // Other encodings that decode as NOP are hints, which a newer CPU may act on.
    return info.mnemonic == ZYDIS_MNEMONIC_NOP && (info.opcode == 0x90 || info.opcode == 0x1f);
}

bool has_segment_or_size_prefix(const ZydisDecodedInstruction& info, Byte but = 0) {
    constexpr std::array<Byte, 7> kPrefixes{0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67};
    return std::ranges::any_of(std::span(info.raw.prefixes, info.raw.prefix_count), [&](const auto& prefix) {
        return prefix.value != but && std::ranges::find(kPrefixes, prefix.value) != kPrefixes.end();
    });
}

bool is_steerable_load(const Instruction& instruction) {
    const ZydisDecodedInstruction& info = instruction.info;
    if (info.length == kLongestInstruction || has_segment_or_size_prefix(info)) return false;
    unsigned loads = 0;
    for (const ZydisDecodedOperand& operand : std::span(instruction.operands.data(), info.operand_count)) {
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        const bool is_access = operand.mem.type == ZYDIS_MEMOP_TYPE_MEM || operand.mem.type == ZYDIS_MEMOP_TYPE_VSIB;
        if (!is_access || operand.visibility != ZYDIS_OPERAND_VISIBILITY_EXPLICIT ||
            (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0 || operand.mem.base == ZYDIS_REGISTER_RIP ||
            operand.mem.base == ZYDIS_REGISTER_RSP) {
            return false;
        }
        ++loads;
    }
    return loads == 1;
}

/// Of the general register that `name` is, or is a part of.
Byte number_of(ZydisRegister name) {
    if (name < ZYDIS_REGISTER_AL || name > ZYDIS_REGISTER_R15) return Operand::kNoRegister;
    if (name >= ZYDIS_REGISTER_AX) return static_cast<Byte>((name - ZYDIS_REGISTER_AX) % 16);
    return static_cast<Byte>(name - (name < ZYDIS_REGISTER_AH ? ZYDIS_REGISTER_AL : ZYDIS_REGISTER_AH));
}

Registers only(ZydisRegister name) {
    return static_cast<Registers>(1U << number_of(name));
}

/// Whether the instruction adds to its first operand, as a loop does to its pointers and counters.
bool is_step(const Instruction& instruction) {
    constexpr std::array kSteps{ZYDIS_MNEMONIC_ADD, ZYDIS_MNEMONIC_SUB, ZYDIS_MNEMONIC_INC, ZYDIS_MNEMONIC_DEC};
    if (instruction.info.mnemonic != ZYDIS_MNEMONIC_LEA)
        return std::ranges::count(kSteps, instruction.info.mnemonic) != 0;
    return only(instruction.operands[1].mem.base) == only(instruction.operands[0].reg.value);
}

void note_effects(const Instruction& instruction, Line& line) {
    constexpr ZydisAccessedFlagsMask kArithmetic =
        ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_AF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_OF;
    // Others, such as a shift, leave the flags as they are for some values of their operands.
    constexpr std::array kSetFlags{ZYDIS_MNEMONIC_ADD,     ZYDIS_MNEMONIC_SUB,     ZYDIS_MNEMONIC_CMP,
                                   ZYDIS_MNEMONIC_TEST,    ZYDIS_MNEMONIC_AND,     ZYDIS_MNEMONIC_OR,
                                   ZYDIS_MNEMONIC_XOR,     ZYDIS_MNEMONIC_NEG,     ZYDIS_MNEMONIC_COMISD,
                                   ZYDIS_MNEMONIC_UCOMISD, ZYDIS_MNEMONIC_VCOMISD, ZYDIS_MNEMONIC_VUCOMISD};
    const ZydisDecodedInstruction& info = instruction.info;
    line.reads_flags = info.meta.category == ZYDIS_CATEGORY_SYSCALL ||
                       (info.cpu_flags != nullptr && (info.cpu_flags->tested & kArithmetic) != 0);
    line.sets_flags = std::ranges::count(kSetFlags, info.mnemonic) != 0;
    for (const ZydisDecodedOperand& operand : std::span(instruction.operands.data(), info.operand_count)) {
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY)
            line.uses |= static_cast<Registers>(only(operand.mem.base) | only(operand.mem.index));
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
        line.uses |= only(operand.reg.value);
        if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
        line.leaves |= only(operand.reg.value) == only(ZYDIS_REGISTER_RSP);
        if (!is_step(instruction)) line.sets |= only(operand.reg.value);
    }
}

Operand operand_of(const Instruction& load) {
    const ZydisDecodedInstruction& info = load.info;
    const ZydisDecodedOperandMem& memory =
        std::ranges::find(load.operands, ZYDIS_OPERAND_TYPE_MEMORY, &ZydisDecodedOperand::type)->mem;
    Operand operand{.displacement = static_cast<std::int32_t>(memory.disp.value),
                    .base = number_of(memory.base),
                    .index = number_of(memory.index),
                    .scale = static_cast<Byte>(std::countr_zero(std::max<unsigned>(memory.scale, 1)))};
    const bool is_legacy = info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    const bool is_vex = info.encoding == ZYDIS_INSTRUCTION_ENCODING_VEX;
    // These read elsewhere than at the operand's address, or give its index another meaning.
    const bool is_odd = memory.type != ZYDIS_MEMOP_TYPE_MEM || info.mnemonic == ZYDIS_MNEMONIC_BT ||
                        info.meta.category == ZYDIS_CATEGORY_AMX_TILE || info.meta.category == ZYDIS_CATEGORY_MPX;
    const bool is_known = is_legacy || is_vex || info.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    if (is_odd || !is_known || (info.attributes & ZYDIS_ATTRIB_HAS_MODRM) == 0) {
        return operand;
    }
    const bool has_sib = (info.attributes & ZYDIS_ATTRIB_HAS_SIB) != 0;
    operand.end = static_cast<Byte>(info.raw.modrm.offset + 1 + (has_sib ? 1 : 0) + info.raw.disp.size / 8);
    if (is_legacy && (info.attributes & ZYDIS_ATTRIB_HAS_REX) != 0) {
        operand.extension_at = info.raw.rex.offset;
        operand.extension_bits = 0x03;
    } else if (!is_legacy && (!is_vex || info.raw.vex.size == 3)) {
        operand.extension_at = static_cast<Byte>((is_vex ? info.raw.vex.offset : info.raw.evex.offset) + 1);
        operand.extension_bits = 0x60;
    }
    return operand;
}

const char* classify_branch(const Instruction& instruction, Address next, Line& line) {
    const ZydisDecodedInstruction& info = instruction.info;
    const ZydisDecodedOperand& operand = instruction.operands[0];
    const bool is_call = info.mnemonic == ZYDIS_MNEMONIC_CALL;
    if (info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return "it has a far jump or call";
    if (operand.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        const bool is_simple = line.target == 0 && !line.uses_stack_pointer && operand.size == 64 &&
                               !has_segment_or_size_prefix(info, kIdlePrefix);
        line.leaves = true;
        line.kind = is_call ? Kind::kComputedCall : is_simple ? Kind::kComputedJump : Kind::kPlain;
        return nullptr;
    }
    line.target = next + static_cast<Address>(operand.imm.value.s);
    const bool has_condition = info.opcode >> 4 == (info.opcode_map == ZYDIS_OPCODE_MAP_0F ? 8 : 7);
    if (!is_call && !has_condition && info.mnemonic != ZYDIS_MNEMONIC_JMP) return "it has a LOOP, JRCXZ or XBEGIN";
    line.kind = is_call ? Kind::kCall : has_condition ? Kind::kConditionalJump : Kind::kJump;
    return nullptr;
}

const char* classify(const Instruction& instruction, Address next, Line& line) {
    const ZydisDecodedInstruction& info = instruction.info;
    line.length = info.length;
    line.opcode = info.opcode;
    line.modrm_at = info.raw.modrm.offset;
    if (is_padding(info)) {
        line.kind = Kind::kPadding;
        return nullptr;
    }
    if (info.mnemonic == ZYDIS_MNEMONIC_INT3) return "it has a breakpoint";
    if (info.mnemonic == ZYDIS_MNEMONIC_WRGSBASE || info.mnemonic == ZYDIS_MNEMONIC_RDGSBASE ||
        (info.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0) {
        return "it uses GS itself";
    }
    note_effects(instruction, line);
    bool is_relative = false;
    for (const ZydisDecodedOperand& operand : std::span(instruction.operands.data(), info.operand_count_visible)) {
        is_relative |= operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand.imm.is_relative != 0;
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && operand.reg.value == ZYDIS_REGISTER_RSP)
            line.uses_stack_pointer = true;
        if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) continue;
        if (operand.mem.base == ZYDIS_REGISTER_EIP) return "it has an operand that is relative to EIP";
        line.uses_stack_pointer |= operand.mem.base == ZYDIS_REGISTER_RSP;
        if (operand.mem.base != ZYDIS_REGISTER_RIP) continue;
        line.displacement_at = info.raw.disp.offset;
        line.target = next + static_cast<Address>(operand.mem.disp.value);
    }
    if (is_relative || info.mnemonic == ZYDIS_MNEMONIC_JMP || info.mnemonic == ZYDIS_MNEMONIC_CALL)
        return classify_branch(instruction, next, line);
    line.kind = is_steerable_load(instruction) ? Kind::kLoad : Kind::kPlain;
    if (line.kind != Kind::kLoad) return nullptr;
    line.operand = operand_of(instruction);
    line.is_prefetch = info.meta.category == ZYDIS_CATEGORY_PREFETCH;
    return nullptr;
}

}  // namespace

const char* Listing::read(Address begin, std::span<const Byte> bytes) {
    original_ = {begin, begin + bytes.size()};
    Instruction instruction;
    std::size_t count = 0;
    for (Bytes at = 0; at < bytes.size(); at += instruction.info.length, ++count) {
        if (!decode(address_of(&bytes[at]), bytes.size() - at, instruction))
            return "it has data or an unknown instruction";
    }
    lines_ = metadata::create_array<Line>(count + 1);
    if (lines_.empty()) return "there is no memory for it";

    std::uint32_t at = 0;
    for (Line& line : lines()) {
        decode(address_of(&bytes[at]), bytes.size() - at, instruction);
        line.from = at;
        at += instruction.info.length;
        if (const char* reason = classify(instruction, begin + at, line)) return reason;
        if (line.kind == Kind::kCall && line.target != begin && original_.contains(line.target))
            return "it calls into itself, as a retpoline does";
    }
    end().from = at;
    for (const Line& line : lines()) {
        if (Line* destination = destination_of(line)) destination->starts_loop |= destination <= &line;
    }
    return nullptr;
}

Line* Listing::line_at(Address in_original) const {
    const Address offset = in_original - original_.begin;
    const auto line = std::ranges::lower_bound(lines_, offset, {}, &Line::from);
    return line != lines_.end() && line->from == offset ? &*line : nullptr;
}

Line* Listing::destination_of(const Line& line) const {
    return line.is_direct_jump() && original_.contains(line.target) ? line_at(line.target) : nullptr;
}

Position Listing::position_of(Address in_copy) const {
    using Part = Position::Part;
    const Address offset = in_copy - copy_;
    if (offset >= end().to) {
        const auto annex_up_to_there = [&](const Line& line) { return line.annex <= offset ? line.annex : 0; };
        return {*std::ranges::max_element(lines(), {}, annex_up_to_there), Part::kAnnex, false};
    }
    const auto line_holding = [&](Address at) -> const Line& {
        return *(std::ranges::upper_bound(lines(), at, {}, &Line::to) - 1);
    };
    // A twin lies between the last line of its loop and the next.
    const Line& line = line_holding(offset);
    if (!line.has_twin() || offset < lines_[line.loop_begin].body() + line.twin)
        return {line, Part::kBody, offset == line.body()};
    const Line& in_twin = line_holding(offset - line.twin);
    return {in_twin, Part::kTwin, offset - line.twin == in_twin.body()};
}

}  // namespace memplace::code
