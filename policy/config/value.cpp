#include "policy/config/value.h"

#include <algorithm>
#include <limits>

#include "policy/base/text.h"
#include "policy/config/limits.h"

namespace memplace::config {

void Value::expect(Type type, const std::string& description) const {
    if (type_ != type) fail(key_ + " must be " + description);
}

std::string Value::text() const {
    expect(Type::kText, "text in quotes");
    if (trim(text_).empty()) fail(key_ + " is empty; give it a value, or leave the key out");
    if (text_.size() > kLongestText) fail(key_ + " is longer than the limit of " + format_bytes(kLongestText));
    if (text_.find('\0') != std::string::npos) fail(key_ + " holds a NUL character");
    return std::string(trim(text_));
}

std::string Value::keyword(const std::string& what, const std::vector<std::string>& choices) const {
    std::string word = lower_case(text());
    if (std::ranges::find(choices, word) == choices.end()) {
        fail("unknown " + what + " " + in_quotes(text()) + suggest(word, choices));
    }
    return word;
}

bool Value::boolean() const {
    expect(Type::kBoolean, "true or false, without quotes");
    return integer_ != 0;
}

std::int64_t Value::integer(std::int64_t least, std::int64_t most) const {
    if (type_ == Type::kText) {
        Value number = *this;
        number.type_ = parse_whole(text(), number.integer_) ? Type::kInteger : Type::kFraction;
        return number.integer(least, most);
    }
    expect(Type::kInteger, "a whole number");
    if (integer_ < 0 && least >= 0)
        fail(key_ + " is negative: " + std::to_string(integer_) + "; write " + std::to_string(least) +
             " or more, or leave the key out");
    if (integer_ < least || integer_ > most) {
        fail(key_ + " must be from " + std::to_string(least) + " to " + std::to_string(most) + ", not " +
             std::to_string(integer_));
    }
    return integer_;
}

Bytes Value::bytes() const {
    if (type_ == Type::kInteger) return static_cast<Bytes>(integer(0, std::numeric_limits<std::int64_t>::max()));
    expect(Type::kText, "a whole number of bytes, or a size in quotes such as \"64 KiB\"");
    return parsed(parse_bytes);
}

Nanoseconds Value::duration() const {
    expect(Type::kText, "a duration in quotes, such as \"500 ms\"");
    return parsed(parse_duration);
}

std::vector<Interval> Value::intervals() const {
    std::vector<Interval> all;
    for (const Value& item : items()) {
        if (item.type_ == Type::kInteger) {
            const auto number = static_cast<std::uint32_t>(item.integer(0, std::numeric_limits<std::int32_t>::max()));
            all.push_back({number, number});
        } else {
            item.expect(Type::kText, "numbers, such as [0, 1] or \"0-3,8\"");
            for (const Interval interval : item.parsed(parse_intervals)) all.push_back(interval);
        }
    }
    return all;
}

std::vector<Value> Value::items() const {
    if (type_ != Type::kList) return {*this};
    if (children_.empty()) fail(key_ + " is an empty list; give it a value, or leave the key out");
    return children_;
}

std::map<std::string, unsigned> Value::read_table(const Readers& readers) const {
    expect(Type::kTable, "a table, such as [" + key_ + "]");
    std::map<std::string, unsigned> lines;
    for (const Value& member : children_) {
        const auto reader = readers.find(member.key_);
        if (reader == readers.end()) {
            std::vector<std::string> keys;
            for (const auto& [key, unused] : readers) keys.push_back(key);
            throw Fault{member.line_, "unknown key " + in_quotes(member.key_) + suggest(member.key_, keys),
                        member.key_};
        }
        if (!lines.emplace(member.key_, member.line_).second)
            member.fail(member.key_ + " is given twice, in different letter case");
        reader->second(member);
    }
    return lines;
}

}  // namespace memplace::config
