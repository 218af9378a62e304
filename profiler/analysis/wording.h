// Small pieces of text that reports and advice share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace memplace::analysis {

/// The nearest number that the type holds.
std::uint64_t whole(double estimate);
/// Rounded, with commas: "1,536".
std::string format_count(double count);
/// "1 block" or "1,536 blocks". `plural` is needed only if an "s" will not do.
std::string counted(double count, std::string_view noun, std::string_view plural = {});
/// format_bytes, for an estimate.
std::string format_amount(double bytes);

/// `text` with a "?" for each byte of a control character or of broken UTF-8: safe for a terminal, and on one line.
std::string printable(std::string_view text);
/// Breaks printable `text` at spaces into lines of 100 columns, each ending in a newline.
std::string wrapped(std::string_view text, std::string_view first_prefix, std::string_view next_prefix);

}  // namespace memplace::analysis
