// Reads the next instructions, and works out their addresses from the registers without running them. The registers
// alone would not do: a loop often holds an array's start and an index, or keeps its pointers in memory. Stepping
// would be exact, but costs a trap for each instruction.

#include <cstring>
#include <optional>

#include "interposer/code/decoder.h"
#include "interposer/migrate/look_ahead.h"
#include "interposer/os/page_moves.h"

namespace memplace::migrate {
namespace {

using Word = std::optional<Address>;  ///< nothing where the value is unknown

constexpr unsigned kInstructionsAhead = 96;

/// The path is a guess, so every read of code or data goes through the kernel, a few windows at a time.
class Peeker {
public:
    /// Null if the bytes cannot be read. They hold until the next call.
    const std::byte* peek(Address address, Bytes size) {
        for (const Window& window : windows_) {
            if (window.range.contains(address) && address + size <= window.range.end)
                return &window.bytes[address - window.range.begin];
        }
        if (reads_ == kMostReads) return nullptr;
        Window& window = windows_[reads_++ % windows_.size()];
        const Address begin = round_down(address, kWindow / 4);
        const Range range{begin, std::min(begin + kWindow, round_up(address + size, 4 * kKiB))};
        const bool is_read = !range.empty() && os::read_safely(begin, {window.bytes.data(), range.size()});
        window.range = is_read ? range : Range{};
        return is_read ? &window.bytes[address - begin] : nullptr;
    }

private:
    static constexpr Bytes kWindow = 384;
    static constexpr unsigned kMostReads = 10;
    struct Window {
        Range range;
        std::array<std::byte, kWindow> bytes;
    };

    std::array<Window, 4> windows_;
    unsigned reads_ = 0;
};

class DryRun {
public:
    DryRun(const mcontext_t& machine, const Blocks& blocks, Sighting& sighting)
        : next_(static_cast<Address>(machine.gregs[REG_RIP])), blocks_(blocks), sighting_(sighting) {
        constexpr std::array kInOrder{REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                      REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
        for (std::size_t i = 0; i < kInOrder.size(); ++i)
            registers_[i] = static_cast<Address>(machine.gregs[kInOrder[i]]);
    }

    /// False once there is no telling what comes next.
    bool step() {
        const Address at = next_;
        const std::byte* bytes = memory_.peek(at, code::kLongestInstruction);
        if (bytes == nullptr || !code::decode(address_of(bytes), code::kLongestInstruction, instruction_)) return false;
        next_ += instruction_.info.length;
        note_accesses(at);
        switch (instruction_.info.meta.category) {
            case ZYDIS_CATEGORY_COND_BR:
                return branch(at);
            case ZYDIS_CATEGORY_UNCOND_BR:
                return jump();
            case ZYDIS_CATEGORY_CALL:
                for (const std::size_t scratch : {0U, 1U, 2U, 6U, 7U, 8U, 9U, 10U, 11U}) registers_[scratch].reset();
                return true;
            case ZYDIS_CATEGORY_RET:
            case ZYDIS_CATEGORY_SYSCALL:
            case ZYDIS_CATEGORY_INTERRUPT:
                return false;
            default:
                write_registers();
                return true;
        }
    }

private:
    std::span<const ZydisDecodedOperand> operands() const {
        return {instruction_.operands.data(), instruction_.info.operand_count};
    }

    /// Of a general register of 64 or 32 bits. Writes to narrower ones are overlooked.
    Word* slot_of(ZydisRegister name) {
        for (const ZydisRegister first : {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_EAX}) {
            const auto number = static_cast<std::size_t>(name - first);
            if (number < registers_.size()) return &registers_[number];
        }
        return nullptr;
    }

    Word value_of(ZydisRegister name) {
        if (name == ZYDIS_REGISTER_NONE) return 0;
        if (name == ZYDIS_REGISTER_RIP) return next_;
        const Word* slot = slot_of(name);
        return slot == nullptr ? Word{} : *slot;
    }

    Word address_in(const ZydisDecodedOperandMem& memory) {
        const Word base = value_of(memory.base);
        const Word index = value_of(memory.index);
        if (!base || !index || memory.segment == ZYDIS_REGISTER_FS) return {};
        return *base + *index * memory.scale + static_cast<Address>(memory.disp.value);
    }

    Word value_of(const ZydisDecodedOperand& operand) {
        if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return operand.imm.value.u;
        if (operand.type == ZYDIS_OPERAND_TYPE_REGISTER) return value_of(operand.reg.value);
        const Word address = operand.type == ZYDIS_OPERAND_TYPE_MEMORY ? address_in(operand.mem) : Word{};
        if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) return address;
        // Reading a page that is on its way would wait for the move, or hold it up.
        if (!address || blocks_.holds(*address)) return {};
        const Bytes size = std::min<Bytes>(operand.size / 8, sizeof(Address));
        const std::byte* bytes = memory_.peek(*address, size);
        if (bytes == nullptr) return {};
        Address value = 0;
        std::memcpy(&value, bytes, size);
        return value;
    }

    void note_accesses(Address at) {
        if (instruction_.info.meta.category == ZYDIS_CATEGORY_WIDENOP) return;
        for (const ZydisDecodedOperand& operand : operands()) {
            if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type != ZYDIS_MEMOP_TYPE_MEM) continue;
            const Word address = address_in(operand.mem);
            if (!address || !blocks_.holds(*address)) continue;
            sighting_.add(*address);
            Range& code = sighting_.code;
            code = code.empty() ? Range{at, next_} : Range{std::min(code.begin, at), std::max(code.end, next_)};
        }
    }

    /// Of the instructions that compute addresses.
    Word result() {
        const ZydisDecodedOperand& target = instruction_.operands[0];
        const ZydisDecodedOperand& source = instruction_.operands[1];
        const auto combine = [&](const ZydisDecodedOperand& left, const ZydisDecodedOperand& right, auto operation) {
            const Word first = value_of(left);
            const Word second = first ? value_of(right) : Word{};
            return first && second ? Word(operation(*first, *second)) : Word{};
        };
        switch (instruction_.info.mnemonic) {
            case ZYDIS_MNEMONIC_MOV:
            case ZYDIS_MNEMONIC_LEA:
                return value_of(source);
            case ZYDIS_MNEMONIC_MOVSXD:
            case ZYDIS_MNEMONIC_CDQE:
                return combine(source, source, [](Address value, Address) {
                    return static_cast<Address>(static_cast<std::int32_t>(value));
                });
            case ZYDIS_MNEMONIC_INC:  // one element on is near enough
            case ZYDIS_MNEMONIC_DEC:
                return value_of(target);
            case ZYDIS_MNEMONIC_ADD:
                return combine(target, source, std::plus());
            case ZYDIS_MNEMONIC_SUB:
                return combine(target, source, std::minus());
            case ZYDIS_MNEMONIC_AND:
                return combine(target, source, std::bit_and());
            case ZYDIS_MNEMONIC_XOR:
                if (source.type == ZYDIS_OPERAND_TYPE_REGISTER && source.reg.value == target.reg.value) return 0;
                return {};
            case ZYDIS_MNEMONIC_SHL:
                return combine(target, source, [](Address value, Address bits) { return value << bits % 64; });
            case ZYDIS_MNEMONIC_IMUL: {
                const std::size_t shown = instruction_.info.operand_count_visible;
                return shown < 2 ? Word{}
                                 : combine(shown == 3 ? instruction_.operands[2] : target, source, std::multiplies());
            }
            default:
                return {};
        }
    }

    void write_registers() {
        const ZydisDecodedOperand& target = instruction_.operands[0];
        const bool has_target = !operands().empty() && target.type == ZYDIS_OPERAND_TYPE_REGISTER;
        Word value = has_target && slot_of(target.reg.value) != nullptr ? result() : Word{};
        if (value && target.size == 32) value = static_cast<std::uint32_t>(*value);
        for (const ZydisDecodedOperand& operand : operands()) {
            if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0)
                continue;
            if (Word* slot = slot_of(operand.reg.value)) *slot = &operand == &target ? value : Word{};
        }
    }

    bool jump() {
        const ZydisDecodedOperand& target = instruction_.operands[0];
        if (target.type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
        next_ += target.imm.value.u;
        return true;
    }

    /// Goes once round each loop, from the innermost outwards, until one has used the data.
    bool branch(Address at) {
        if (instruction_.operands[0].imm.value.s >= 0) return true;
        const auto loops = std::span(loops_).first(loop_count_);
        if (std::ranges::find(loops, at) != loops.end()) return sighting_.count == 0;
        if (loop_count_ == loops_.size()) return false;
        loops_[loop_count_++] = at;
        return jump();
    }

    Address next_;
    std::array<Word, 16> registers_;
    std::array<Address, 8> loops_{};
    std::size_t loop_count_ = 0;
    code::Instruction instruction_;
    Peeker memory_;
    const Blocks& blocks_;
    Sighting& sighting_;
};

}  // namespace

void look_ahead(const ucontext_t& context, const Blocks& blocks, Sighting& sighting) {
    DryRun run(context.uc_mcontext, blocks, sighting);
    for (unsigned steps = 0; steps < kInstructionsAhead && !sighting.is_full() && run.step();) ++steps;
    if (sighting.count > 0) return;
    // In a function that the loop has called, its pointers are still in the registers that a callee keeps.
    for (int index = REG_R8; index < REG_RSP; ++index) {
        const auto value = static_cast<Address>(context.uc_mcontext.gregs[index]);
        if (blocks.holds(value)) sighting.add(value);
    }
}

}  // namespace memplace::migrate
