// Streams JSON text to a file. It never allocates.
#pragma once

#include "interposer/base/text.h"
#include "interposer/os/file.h"

namespace memplace::summary {

class JsonWriter {
public:
    /// Streams with its quotes and escapes.
    struct String {
        std::string_view text;
    };

    explicit JsonWriter(const os::File& file) : file_(file) {}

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

    /// Returns the first error so far.
    os::Error flush() {
        if (error_ == 0) error_ = file_.error() != 0 ? file_.error() : file_.write(buffer_.view());
        buffer_.truncate(0);
        return error_;
    }

private:
    static constexpr std::size_t kCapacity = 16 * kKiB;

    const os::File& file_;
    os::Error error_ = 0;
    Text<kCapacity> buffer_;
};

}  // namespace memplace::summary
