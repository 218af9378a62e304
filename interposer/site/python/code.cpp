#include "interposer/site/python/code.h"

#include <algorithm>

namespace memplace::site::python {
namespace {

constexpr std::size_t kLongestLineTable = std::size_t{64} << 20;

template <std::size_t kCapacity>
void append_letter(Text<kCapacity>& text, std::uint32_t letter) {
    // Python keeps a byte of a path that it cannot decode as a surrogate.
    const bool is_byte = letter < 0x80 || (letter >= 0xdc80 && letter <= 0xdcff);
    const int more_bytes = is_byte ? 0 : letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
    const std::uint32_t mark = is_byte ? 0 : 0xff80U >> more_bytes;
    text << static_cast<char>(mark | letter >> 6 * more_bytes);
    for (int left = more_bytes - 1; left >= 0; --left) text << static_cast<char>(0x80 | (letter >> 6 * left & 0x3f));
}

class CodeReader {
public:
    explicit CodeReader(Pages& pages) : pages_(pages) {}

    bool read(const Position& position, Source& source) {
        const Address code = position.code;
        const std::size_t size = std::max(layout_.code.lines + sizeof(Address), layout_.code.instructions);
        if (!pages_.has(code, size) || field_at(code + layout_.type()) != interpreter.code_type()) return false;
        const int line = line_at(layout_.line_format, bytes_of(field_at(code + layout_.code.lines)),
                                 field_at<int>(code + layout_.code.first_line), offset_of(position));
        source.line = static_cast<unsigned>(line);
        return line > 0 && read_string(field_at(code + layout_.code.file), source.file) &&
               read_string(field_at(code + layout_.code.name), source.function);
    }

private:
    /// Negative before the first instruction, and if it is unknown.
    std::int64_t offset_of(const Position& position) {
        Address first = layout_.code.instructions == 0 ? 0 : position.code + layout_.code.instructions;
        if (position.copy != 0) {  // an array of pointers, after its length
            const Address entry = field_at(position.code + layout_.code.copies) + (position.copy + 1) * sizeof(Address);
            if (!pages_.has_word(entry)) return -1;
            first = field_at(entry);
        }
        return static_cast<std::int64_t>(position.instruction - first);
    }

    std::span<const std::uint8_t> bytes_of(Address object) {
        if (!pages_.has(object, layout_.bytes_data())) return {};
        const std::size_t size = std::min(field_at<std::size_t>(object + layout_.length()), kLongestLineTable);
        if (!pages_.has(object, layout_.bytes_data() + size)) return {};
        return {reinterpret_cast<const std::uint8_t*>(object + layout_.bytes_data()), size};
    }

    template <std::size_t kCapacity>
    bool read_string(Address object, Text<kCapacity>& text) {
        if (!pages_.has(object, layout_.string.ascii_data)) return false;
        const std::uint32_t flags = field_at<std::uint32_t>(object + layout_.string_flags()) >> layout_.string.kind_bit;
        const std::size_t width = flags & 7;
        const bool is_compact = (flags & 8) != 0;  // all but the instances of a subclass
        const bool is_ascii = (flags & 16) != 0;
        const Address data = object + (is_ascii ? layout_.string.ascii_data : layout_.string.other_data);
        const std::size_t length = std::min(field_at<std::size_t>(object + layout_.length()), kCapacity);
        if (!is_compact || width > 4 || !pages_.has(object, data - object + length * width)) return false;
        if (is_ascii) text << std::string_view(reinterpret_cast<const char*>(data), length);
        for (Address at = data; !is_ascii && at < data + length * width; at += width) {
            std::uint32_t letter = 0;
            std::memcpy(&letter, reinterpret_cast<const void*>(at), width);
            append_letter(text, letter);
        }
        return true;
    }

    const Layout& layout_ = interpreter.layout();
    Pages& pages_;
};

}  // namespace

bool read_source(const Position& position, Pages& pages, Source& source) {
    return CodeReader(pages).read(position, source);
}

}  // namespace memplace::site::python
