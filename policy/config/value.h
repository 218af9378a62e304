// One value of a policy file, with accessors that check its type and range. They throw a Fault with the value's line.
// The TOML library is hidden behind this class, in toml.cpp.
#pragma once

#include <cctype>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "policy/base/error.h"
#include "policy/base/interval.h"
#include "policy/base/units.h"

namespace memplace::config {

/// A cause with its line. parse_policy adds the file's name.
struct Fault {
    unsigned line;
    std::string cause;
    std::string unknown_key;  ///< if that is the cause
};

class Value {
public:
    enum class Type : std::uint8_t { kText, kInteger, kFraction, kBoolean, kList, kTable, kDate };
    using Readers = std::map<std::string, std::function<void(const Value&)>>;

    static Value parse(std::string_view toml);

    Type type() const { return type_; }
    bool is_empty_list() const { return type_ == Type::kList && children_.empty(); }
    /// Whether it is text that starts with a letter, as a name does and a number or size does not.
    bool is_word() const { return type_ == Type::kText && std::isalpha(static_cast<unsigned char>(text()[0])) != 0; }
    unsigned line() const { return line_; }
    const std::string& key() const { return key_; }
    [[noreturn]] void fail(const std::string& cause) const { throw Fault{line_, cause}; }

    /// Trimmed, and never empty.
    std::string text() const;
    /// Text in lower case, which is one of `choices`. `what` names it in the error.
    std::string keyword(const std::string& what, const std::vector<std::string>& choices) const;
    bool boolean() const;
    std::int64_t integer(std::int64_t least, std::int64_t most) const;
    Bytes bytes() const;
    Nanoseconds duration() const;
    /// A number, "0-3,8", or a list of those.
    std::vector<Interval> intervals() const;
    /// The elements of a list, which is not empty; any other value stands for a list of itself.
    std::vector<Value> items() const;
    /// Hands each member of a table to the reader for its key, in the file's order. Any other key is a fault.
    /// Returns the line of each key.
    std::map<std::string, unsigned> read_table(const Readers& readers) const;

    /// Applies one of the parsers of base/text.h to this value's text.
    template <typename Parser>
    auto parsed(const Parser& parser) const {
        try {
            return parser(text());
        } catch (const InputError& error) {
            fail(key_ + ": " + error.what());
        }
    }

private:
    struct Converter;
    void expect(Type type, const std::string& description) const;

    Type type_ = Type::kDate;
    std::string key_;
    unsigned line_ = 0;
    std::string text_;
    std::int64_t integer_ = 0;
    std::vector<Value> children_;
};

}  // namespace memplace::config
