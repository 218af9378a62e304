// Tells the user what memplace could not do, and under --strict ends the process for it. Safe anywhere.
#pragma once

#include <atomic>

#include "interposer/os/message.h"
#include "interposer/os/process.h"
#include "policy/plan/variables.h"

namespace memplace::job {

/// It is set from the plan, and cleared as the process ends, when stopping would only lose the program's buffered
/// output.
[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> is_strict{false};

inline constexpr std::string_view kStopping = "; stopping, as --strict asks";

/// Without --strict it says nothing unless `is_news`.
void complain(bool is_news, const auto&... parts) {
    const bool stops = is_strict;
    if (stops || is_news) os::say(parts..., stops ? kStopping : "");
    if (stops) os::exit_now(plan::kExitOwnFailure);
}

/// The same for a process that is about to become another program, or that has no plan yet.
void complain_before_exec(bool stops, bool is_news, const auto&... parts) {
    Text<PATH_MAX + 256> line;
    ((line << "memplace: ") << ... << parts);
    if (stops || is_news) os::write_message_before_exec((line << (stops ? kStopping : "") << '\n').view());
    if (stops) os::exit_now(plan::kExitOwnFailure);
}

}  // namespace memplace::job
