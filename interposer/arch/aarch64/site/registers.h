// What a stack walk needs to know of AArch64: its registers, and a quirk of its unwind tables.
#pragma once

#include <libunwind.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace memplace::site {

inline constexpr unw_regnum_t kCodeRegister = UNW_AARCH64_PC;  // UNW_REG_IP is the link register
inline constexpr unw_regnum_t kBaseRegister = UNW_AARCH64_X29;
inline constexpr const char* kUnwinderLibrary = "libunwind-aarch64.so.8";

/// libunwind 1.6 gives up at the instruction that says that the return address is signed. The walker strips every
/// signature anyway, so libunwind is shown a no-op in its place.
class TableFilter {
public:
    void enter(const unw_proc_info_t& procedure) {
        // libunwind's dwarf_cie_info opens with the bounds of the CIE's instructions, then those of the FDE's.
        if (const auto* bounds = static_cast<const std::uint8_t* const*>(procedure.unwind_info)) {
            begin_ = bounds[2];
            end_ = bounds[3];
        }
    }

    /// `word` has been read from `address`.
    void apply(unw_word_t address, unw_word_t& word) const {
        constexpr std::uint8_t kNegateReturnState = 0x2d;
        for (const std::uint8_t* at = begin_; at < end_; at = after(at)) {
            const unw_word_t byte = reinterpret_cast<unw_word_t>(at) - address;
            if (*at == kNegateReturnState && byte < sizeof word) word &= ~(unw_word_t{0xff} << 8 * byte);
        }
    }

private:
    /// By DWARF 5, section 7.24: a digit is so many bytes, n a LEB128 number, and b a block with its length before it.
    static std::string_view operands_of(std::uint8_t code) {
        static constexpr auto kOperands =
            std::to_array<std::string_view>({"",   "4", "1", "2", "4",  "nn", "n",  "n", "n",  "nn", "",  "",
                                             "nn", "n", "n", "b", "nb", "nn", "nn", "n", "nn", "nn", "nb"});
        if (code < kOperands.size()) return kOperands[code];
        constexpr std::uint8_t kOffset = 2;  // in the upper two bits
        constexpr std::uint8_t kArgumentsSize = 0x2e;
        return code >> 6 == kOffset || code == kArgumentsSize ? "n" : "";
    }

    const std::uint8_t* after(const std::uint8_t* at) const {
        for (const char operand : operands_of(*at++)) {
            if (operand != 'n' && operand != 'b') {
                at += operand - '0';
                continue;
            }
            std::uint32_t number = 0;
            for (unsigned shift = 0; at < end_; shift += 7) {
                if (shift < 32) number |= (*at & 0x7fU) << shift;
                if (*at++ < 0x80) break;
            }
            if (operand == 'b') at += number;
        }
        return at;
    }

    const std::uint8_t* begin_ = nullptr;
    const std::uint8_t* end_ = nullptr;
};

}  // namespace memplace::site
