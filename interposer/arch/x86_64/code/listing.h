// A stretch of the program's code, instruction by instruction, and where each lies in a copy of it.
#pragma once

#include <cstdint>
#include <span>

#include "interposer/arch/x86_64/code/writer.h"

namespace memplace::code {

/// A load has one of these before it in a copy. The first does nothing in 64-bit code.
inline constexpr Byte kIdlePrefix = 0x3e;
inline constexpr Byte kGsPrefix = 0x65;
/// This is HLT, which faults.
inline constexpr Byte kProbePrefix = 0xf4;

/// One bit for each general register, at its number in the encoding.
using Registers = std::uint16_t;

/// The memory operand of a load.
struct Operand {
    static constexpr Byte kNoRegister = 16;

    Registers registers() const { return static_cast<Registers>(1U << base | 1U << index); }

    std::int32_t displacement;
    Byte base;
    Byte index;  ///< none in a gather
    Byte scale;  ///< its logarithm
    // How another operand is put in its place.
    Byte end;             ///< the offset of the bytes that follow it; 0 if it cannot be replaced
    Byte extension_at;    ///< the offset of the byte with the fourth bits of both registers
    Byte extension_bits;  ///< 0 if there is no such byte
};

/// What a load asks before it reads through GS. See checks.h.
enum class Check : std::uint8_t { kNone, kAtLoop, kOwn, kRebasing };

struct Line {
    enum class Kind : std::uint8_t {
        kPlain,
        kLoad,     ///< reads memory through one operand that can take a segment prefix, and writes none
        kPadding,  ///< left out of a copy
        kJump,
        kConditionalJump,
        kComputedJump,
        kCall,
        kComputedCall,
    };

    bool is_direct_jump() const { return kind == Kind::kJump || kind == Kind::kConditionalJump; }
    bool is_call() const { return kind == Kind::kCall || kind == Kind::kComputedCall; }
    bool has_own_check() const { return check == Check::kOwn || check == Check::kRebasing; }
    bool has_twin() const { return loop_end != 0; }
    /// The offset of the instruction itself in the copy.
    std::uint32_t body() const { return to + padding; }

    Address target;       ///< of a direct jump or call, or of an operand that is relative to RIP; else 0
    std::uint32_t from;   ///< offset in the original
    std::uint32_t to;     ///< offset in the copy, before any padding
    std::uint32_t annex;  ///< offset in the copy of the code that does its work, if that lies apart; else 0
    Kind kind;
    std::uint8_t length;
    std::uint8_t opcode;
    std::uint8_t modrm_at;
    std::uint8_t displacement_at;  ///< if that is relative to RIP; else 0
    std::uint8_t padding;
    bool uses_stack_pointer;  ///< in its memory operand
    bool starts_loop;
    bool is_wide;              ///< a jump that needs 32 bits in the copy
    bool returns_to_original;  ///< a call that pushes the address which the original would

    bool is_prefetch;  ///< which counts as a load
    Operand operand;
    Registers uses;
    Registers sets;  ///< to anything but their old value plus or minus another
    bool reads_flags;
    bool sets_flags;  ///< all six that arithmetic does
    bool leaves;      ///< it moves the stack pointer, as calls and returns do, or jumps to a computed address

    Check asked_check;  ///< by the caller; `check` is what could be made of it
    Check check;
    std::uint8_t steered_at;  ///< with a check of its own: the offset in the annex of the load through GS
    bool is_loop_entry;       ///< of a loop with a twin; the annex then chooses between the two
    // In such a loop: the numbers of its first line and of the one after its last, and how far on the twin lies.
    std::uint32_t loop_begin;
    std::uint32_t loop_end;
    std::uint32_t twin;
};

/// Where an address of a copy lies.
struct Position {
    enum class Part : std::uint8_t { kBody, kTwin, kAnnex };

    const Line& line;
    Part part;
    bool is_at_start;  ///< nothing of the line has been done
};

/// Constant once its copy is written, and never destroyed. Looking up is safe anywhere.
class Listing {
public:
    /// `bytes` is the code that lies at `begin`, without our patch. Returns why it cannot be copied, or null.
    const char* read(Address begin, std::span<const Byte> bytes);

    Range original() const { return original_; }
    /// Of the instructions alone.
    Range copy() const { return {copy_, copy_ + lines_.back().to}; }
    Range copy_with_annexes() const { return {copy_, copy_ + size_with_annexes_}; }
    void place_copy(Address begin) { copy_ = begin; }
    void end_copy(std::uint32_t size) { size_with_annexes_ = size; }

    std::span<Line> lines() const { return lines_.first(lines_.size() - 1); }
    /// An empty line at the end of both.
    Line& end() const { return lines_.back(); }

    /// Null unless an instruction, or the end, is exactly there.
    Line* line_at(Address in_original) const;
    /// The line that a direct jump leads to, if that is one of these.
    Line* destination_of(const Line& line) const;
    /// `in_copy` is within `copy_with_annexes`.
    Position position_of(Address in_copy) const;

    Address in_copy(const Line& line) const { return copy_ + line.body(); }
    Address in_original(const Line& line) const { return original_.begin + line.from; }

private:
    Range original_;
    Address copy_ = 0;
    std::uint32_t size_with_annexes_ = 0;
    std::span<Line> lines_;
};

}  // namespace memplace::code
