#include "interposer/observe/code/system_calls.h"

#include <cstring>

#include "interposer/arch/x86_64/code/decoder.h"

namespace memplace::code {
namespace {

constinit bool has_decoder = false;

/// What the instructions so far have put in the general registers.
class Registers {
public:
    void follow(const Instruction& instruction) {
        const auto& [target, source] = std::pair(instruction.operands[0], instruction.operands[1]);
        const ZydisMnemonic mnemonic = instruction.info.mnemonic;
        Content result;
        if (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_MOVSXD) {
            result.is_loaded = true;
            if (source.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) result.constant = source.imm.value.s;
            if (const Content* from = content_of(source)) result.constant = from->constant;
        } else if (mnemonic == ZYDIS_MNEMONIC_XOR && content_of(target) == content_of(source)) {
            result.constant = 0;
        }
        for (const ZydisDecodedOperand& operand :
             std::span(instruction.operands).first(instruction.info.operand_count)) {
            Content* content = content_of(operand);
            if (content != nullptr && (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0) *content = result;
        }
        // What follows these is reached from elsewhere, and the others leave a result.
        if (mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_JMP) *this = {};
        if (mnemonic == ZYDIS_MNEMONIC_CALL || mnemonic == ZYDIS_MNEMONIC_SYSCALL) contents_[kNumber] = {};
    }

    std::optional<long> number() const { return contents_[kNumber].constant; }
    /// Whether the number and the fourth argument both come from the function's caller.
    bool pass_on_any_call() const {
        return contents_[kNumber].is_loaded && contents_[kFourth].is_loaded && !contents_[kFourth].constant;
    }

private:
    static constexpr std::size_t kNumber = 0;   // rax
    static constexpr std::size_t kFourth = 10;  // r10

    struct Content {
        std::optional<long> constant;
        bool is_loaded = false;
    };

    Content* content_of(const ZydisDecodedOperand& operand) {
        if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return nullptr;
        for (const ZydisRegister first : {ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_RAX}) {
            const auto index = static_cast<std::size_t>(operand.reg.value - first);
            if (index < contents_.size()) return &contents_[index];
        }
        return nullptr;
    }

    std::array<Content, 16> contents_{};
};

/// Decoding that starts within an instruction falls into step after a few. So the bytes are an instruction if it lands
/// on them, and are data if it has stumbled shortly before.
void examine(Address begin, Address call, Callback<std::optional<long>> each) {
    constexpr Bytes kSoundCode = 24;
    Registers registers;
    Address next = begin;
    for (Instruction instruction{}; next < call;) {
        if (decode(next, call + 2 - next, instruction)) {
            registers.follow(instruction);
            next += instruction.info.length;
        } else if (call - next++ < kSoundCode) {
            return;
        }
    }
    if (next == call && (registers.number() || registers.pass_on_any_call())) each(registers.number());
}

}  // namespace

void prepare_to_find_system_calls() {
    has_decoder = load_decoder() == nullptr;
}

bool sets_gs_base(std::span<const unsigned char> text) {
    // WRGSBASE of a 64-bit register is F3, 48 or 49, 0F AE, and then D8 plus the register.
    const unsigned char* const end = text.data() + text.size();
    for (const unsigned char* at = text.data() + 3; at + 1 < end; ++at) {
        at = static_cast<const unsigned char*>(std::memchr(at, 0xae, static_cast<std::size_t>(end - 1 - at)));
        if (at == nullptr) break;
        if (at[-3] == 0xf3 && (at[-2] & 0xfe) == 0x48 && at[-1] == 0x0f && (at[1] & 0xf8) == 0xd8) return true;
    }
    return false;
}

void for_each_system_call(std::span<const unsigned char> text, Bytes from, Callback<std::optional<long>> each) {
    const Address begin = address_of(text.data());
    for (Bytes offset = from + 1; has_decoder && offset < text.size(); ++offset) {
        const void* found = std::memchr(&text[offset], 0x05, text.size() - offset);  // the rarer byte of 0f 05
        if (found == nullptr) return;
        offset = address_of(found) - begin;
        if (text[offset - 1] == 0x0f)
            examine(begin + offset - std::min(offset, kSystemCallContext), begin + offset - 1, each);
    }
}

}  // namespace memplace::code
