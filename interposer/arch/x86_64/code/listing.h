// A stretch of the program's code, instruction by instruction, and where each lies in a copy of it.
#pragma once

#include <cstdint>
#include <span>

#include "interposer/arch/x86_64/code/writer.h"

namespace memplace::code {

/// A load has one of these before it in a copy. The first does nothing in 64-bit code.
inline constexpr Byte kIdlePrefix = 0x3e;
inline constexpr Byte kGsPrefix = 0x65;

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
};

/// Constant once its copy is written, and never destroyed. Looking up is safe anywhere.
class Listing {
public:
    /// `bytes` is the code that lies at `begin`, without our patch. Returns why it cannot be copied, or null.
    const char* read(Address begin, std::span<const Byte> bytes);

    Range original() const { return original_; }
    /// Of the instructions alone.
    Range copy() const { return {copy_, copy_ + lines_.back().to}; }
    void place_copy(Address begin) { copy_ = begin; }

    std::span<Line> lines() const { return lines_.first(lines_.size() - 1); }
    /// An empty line at the end of both.
    Line& end() const { return lines_.back(); }

    /// Null unless an instruction, or the end, is exactly there.
    Line* line_at(Address in_original) const;
    /// The line that a direct jump leads to, if that is one of these.
    Line* destination_of(const Line& line) const;
    /// `in_copy` is within `copy`.
    const Line& line_holding(Address in_copy) const;

    Address in_copy(const Line& line) const { return copy_ + line.body(); }
    Address in_original(const Line& line) const { return original_.begin + line.from; }

private:
    Range original_;
    Address copy_ = 0;
    std::span<Line> lines_;
};

}  // namespace memplace::code
