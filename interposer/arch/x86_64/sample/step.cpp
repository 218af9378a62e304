#include "interposer/arch/x86_64/sample/step.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "interposer/arch/x86_64/code/decoder.h"
#include "interposer/os/inspect.h"

namespace memplace::sample {
namespace {

using Action = Step::Action;

/// rax, rcx, rdx, rsi, rdi and r8 to r11.
constexpr std::uint16_t kClobberedByCall = 0b1111'1100'0111;

struct KeptStep {
    static constexpr Address kBeingWritten = 1;
    std::atomic<Address> code;
    std::array<std::byte, sizeof(Step)> step;
};
constinit std::array<KeptStep, 16384> kept_steps{};

/// Writes to registers of under 32 bits are overlooked.
Register number_of(ZydisRegister name) {
    for (const ZydisRegister first : {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_EAX}) {
        if (const auto number = static_cast<unsigned>(name - first); number < kZero)
            return static_cast<Register>(number);
    }
    return name == ZYDIS_REGISTER_NONE ? kZero : name == ZYDIS_REGISTER_RIP ? kNextInstruction : kUnknown;
}

Term address_term(const ZydisDecodedOperandMem& memory) {
    if (memory.segment == ZYDIS_REGISTER_FS) return {};
    return {number_of(memory.base), number_of(memory.index), memory.scale, 0,
            static_cast<std::int32_t>(memory.disp.value)};
}

Term term_of(const ZydisDecodedOperand& operand) {
    if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return {number_of(operand.reg.value)};
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE && std::in_range<std::int32_t>(operand.imm.value.s))
        return {.base = kZero, .offset = static_cast<std::int32_t>(operand.imm.value.s)};
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY) return {};
    Term term = address_term(operand.mem);
    if (operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN)
        term.loads = static_cast<std::uint8_t>(std::min(operand.size / 8, 8));
    return term;
}

/// For an instruction whose first operand is a general register.
Action arithmetic_of(const code::Instruction& instruction, Step& step) {
    switch (instruction.info.mnemonic) {
        case ZYDIS_MNEMONIC_MOV:
        case ZYDIS_MNEMONIC_LEA:
            return Action::kMove;
        case ZYDIS_MNEMONIC_MOVSXD:
        case ZYDIS_MNEMONIC_CDQE:
            return Action::kSignExtend;
        case ZYDIS_MNEMONIC_INC:  // one element off is near enough
        case ZYDIS_MNEMONIC_DEC:
            step.right = step.left;
            return Action::kMove;
        case ZYDIS_MNEMONIC_XOR:
            step.right = step.right.base == step.left.base && step.right.loads == 0 ? Term{kZero} : Term{};
            return Action::kMove;
        case ZYDIS_MNEMONIC_ADD:
            return Action::kAdd;
        case ZYDIS_MNEMONIC_SUB:
            return Action::kSubtract;
        case ZYDIS_MNEMONIC_AND:
            return Action::kAnd;
        case ZYDIS_MNEMONIC_SHL:
            return Action::kShift;
        case ZYDIS_MNEMONIC_IMUL:
            if (instruction.info.operand_count_visible == 3) step.left = term_of(instruction.operands[2]);
            return instruction.info.operand_count_visible > 1 ? Action::kMultiply : Action::kNone;
        default:
            return Action::kNone;
    }
}

void choose_action(const code::Instruction& instruction, Step& step) {
    const ZydisDecodedOperand& first = instruction.operands[0];
    switch (instruction.info.meta.category) {
        case ZYDIS_CATEGORY_COND_BR:
        case ZYDIS_CATEGORY_UNCOND_BR:
            if (first.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return;
            step.action = instruction.info.meta.category == ZYDIS_CATEGORY_COND_BR ? Action::kBranch : Action::kJump;
            step.right = term_of(first);
            return;
        case ZYDIS_CATEGORY_RET:
        case ZYDIS_CATEGORY_SYSCALL:
        case ZYDIS_CATEGORY_INTERRUPT:
            return;
        case ZYDIS_CATEGORY_CALL:
            step.clobbered = kClobberedByCall;
            step.action = Action::kNone;
            return;
        default:
            step.action = Action::kNone;
    }
    if (instruction.info.operand_count < 2 || first.type != ZYDIS_OPERAND_TYPE_REGISTER) return;
    step.target = number_of(first.reg.value);
    step.is_narrow = first.size == 32;
    step.left = term_of(first);
    step.right = term_of(instruction.operands[1]);
    if (step.target < kZero) step.action = arithmetic_of(instruction, step);
}

Step decode_step(Address code) {
    std::array<std::byte, code::kLongestInstruction> bytes{};
    const Bytes in_page = std::min<Bytes>(round_up(code + 1, 4 * kKiB) - code, bytes.size());
    const Bytes size = os::read_safely(code, bytes)                             ? Bytes{bytes.size()}
                       : os::read_safely(code, std::span(bytes).first(in_page)) ? in_page
                                                                                : Bytes{0};
    code::Instruction instruction;
    if (size == 0 || !code::decode(address_of(bytes.data()), size, instruction)) return {};

    Step step{.length = instruction.info.length};
    const bool is_padding = instruction.info.meta.category == ZYDIS_CATEGORY_WIDENOP;
    for (const ZydisDecodedOperand& operand : std::span(instruction.operands).first(instruction.info.operand_count)) {
        const bool is_access = operand.type == ZYDIS_OPERAND_TYPE_MEMORY && !is_padding &&
                               operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN && operand.mem.segment != ZYDIS_REGISTER_FS;
        if (is_access && step.access_count < step.accesses.size()) {
            if ((operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
                step.written |= static_cast<std::uint8_t>(1U << step.access_count);
            step.accesses[step.access_count++] = address_term(operand.mem);  // a gather's index is unknown
        }
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
            step.clobbered |= static_cast<std::uint16_t>(1U << number_of(operand.reg.value));
    }
    choose_action(instruction, step);
    return step;
}

}  // namespace

Step step_at(Address code) {
    KeptStep& slot = kept_steps[code % kept_steps.size()];
    Address holder = slot.code.load(std::memory_order_acquire);
    if (holder == code && code > KeptStep::kBeingWritten) {
        const auto step = std::bit_cast<Step>(slot.step);
        std::atomic_thread_fence(std::memory_order_acquire);
        if (slot.code.load(std::memory_order_relaxed) == code) return step;
    }
    const Step step = decode_step(code);
    if (holder != KeptStep::kBeingWritten && slot.code.compare_exchange_strong(holder, KeptStep::kBeingWritten)) {
        std::memcpy(slot.step.data(), &step, sizeof step);
        slot.code.store(code, std::memory_order_release);
    }
    return step;
}

}  // namespace memplace::sample
