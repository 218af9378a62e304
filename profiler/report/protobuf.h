// Writes protocol buffers: just the two wire types that pprof's format uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace memplace::report {

class Message {
public:
    /// A negative number takes ten bytes, as an int64 field has it.
    Message& number(unsigned field, std::uint64_t value) {
        append(field << 3);
        append(value);
        return *this;
    }
    Message& text(unsigned field, std::string_view value) {
        append(field << 3 | 2);
        append(value.size());
        bytes_ += value;
        return *this;
    }
    Message& message(unsigned field, const Message& value) { return text(field, value.bytes_); }

    const std::string& bytes() const { return bytes_; }

private:
    void append(std::uint64_t value) {
        for (; value >= 0x80; value >>= 7) bytes_ += static_cast<char>(value | 0x80);
        bytes_ += static_cast<char>(value);
    }

    std::string bytes_;
};

}  // namespace memplace::report
