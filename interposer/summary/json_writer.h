// Streams JSON text in pieces. It never allocates.
#pragma once

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "policy/base/units.h"

namespace memplace::summary {

class JsonWriter {
public:
    /// Streams with its quotes and escapes.
    struct String {
        std::string_view text;
    };

    /// `take` gets each piece.
    explicit JsonWriter(Callback<std::string_view> take) : take_(take) {}

    /// Anything else, of at most 1 KiB, is written as it is.
    JsonWriter& operator<<(const auto& part) {
        if (buffer_.view().size() > kCapacity - kKiB) flush();
        buffer_ << part;
        return *this;
    }

    JsonWriter& operator<<(String string) { return (*this << '"').escaped(string.text) << '"'; }

    /// For the inside of a string.
    JsonWriter& escaped(std::string_view text) {
        for (const char letter : text) {
            const auto code = static_cast<unsigned char>(letter);
            if (code < 0x20) {
                *this << "\\u00" << "01"[code / 16] << "0123456789abcdef"[code % 16];
            } else {
                *this << (letter == '"' || letter == '\\' ? "\\" : "") << letter;
            }
        }
        return *this;
    }

    void flush() {
        take_(buffer_.view());
        buffer_.truncate(0);
    }

private:
    static constexpr std::size_t kCapacity = 16 * kKiB;

    Callback<std::string_view> take_;
    Text<kCapacity> buffer_;
};

}  // namespace memplace::summary
