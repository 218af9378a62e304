// Tells the user something. Safe anywhere.
#pragma once

#include "interposer/base/text.h"

namespace memplace::os {

/// Notes which file standard error is. Should the program reuse its number for another, messages are dropped.
void remember_standard_error();

/// Keeps a copy of standard error for our messages, since many programs close theirs as they exit.
void keep_standard_error();
/// For a forked child, which may be a daemon that must let go of it.
void release_standard_error();

void write_message(std::string_view line);
/// To the standard error that the next program gets, whichever file that is.
void write_message_before_exec(std::string_view line);

/// Writes one line, which starts with "memplace: ". Not inlined, so that callers' frames stay small.
[[gnu::noinline, gnu::cold]] void say(const auto&... parts) {
    Text<1024> line;
    ((line << "memplace: ") << ... << parts);
    line.truncate(1023);
    write_message((line << '\n').view());
}

}  // namespace memplace::os
