// Reads the encodings of .eh_frame from memory. Past its end, or at an unknown encoding, it yields zeroes and fails.
#pragma once

#include "interposer/arch/x86_64/code/writer.h"

namespace memplace::code {

namespace encoding {
inline constexpr Byte kAbsolute = 0x00;
inline constexpr Byte kUnsigned4 = 0x03;
inline constexpr Byte kSigned4 = 0x0b;
inline constexpr Byte kFromHere = 0x10;
inline constexpr Byte kFromTable = 0x30;
inline constexpr Byte kIndirect = 0x80;
inline constexpr Byte kOmitted = 0xff;
}  // namespace encoding

class DwarfReader {
public:
    explicit DwarfReader(Range range) : left_(range) {}
    explicit DwarfReader(std::span<const Byte> bytes)
        : left_{address_of(bytes.data()), address_of(bytes.data()) + bytes.size()} {}

    bool failed() const { return failed_; }
    bool has_more() const { return !failed_ && !left_.empty(); }
    Address here() const { return left_.begin; }

    std::span<const Byte> bytes(Bytes count) {
        failed_ |= left_.empty() ? count > 0 : count > left_.size();
        if (failed_) return {};
        left_.begin += count;
        return since(left_.begin - count);
    }
    std::span<const Byte> rest() { return bytes(left_.size()); }
    std::span<const Byte> since(Address begin) const { return {reinterpret_cast<const Byte*>(begin), here() - begin}; }

    template <typename Field>
    Field get() {
        Field value = 0;
        const std::span<const Byte> field = bytes(sizeof value);
        if (!failed_) std::memcpy(&value, field.data(), sizeof value);
        return value;
    }

    /// An unsigned LEB128. It also skips a signed one.
    std::uint64_t number() {
        std::uint64_t value = 0;
        for (unsigned shift = 0;; shift += 7) {
            const Byte part = get<Byte>();
            if (shift < 64) value |= std::uint64_t{part & 0x7fU} << shift;
            if (part < 0x80) return value;
        }
    }

    /// An indirect pointer is not followed.
    Address pointer(Byte how) {
        const Address field = here();
        const Address value = field_of(how & 0x0f);
        failed_ |= (how & 0x70) > encoding::kFromHere;
        return value != 0 && (how & encoding::kFromHere) != 0 ? field + value : value;
    }

private:
    Address field_of(unsigned format) {
        switch (format) {
            case 0x0:
            case 0x4:
            case 0xc:
                return get<Address>();
            case 0x1:
                return number();
            case encoding::kUnsigned4:
                return get<std::uint32_t>();
            case encoding::kSigned4:
                return static_cast<Address>(get<std::int32_t>());
            default:
                failed_ = true;
                return 0;
        }
    }

    Range left_;
    bool failed_ = false;
};

}  // namespace memplace::code
