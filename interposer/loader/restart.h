// Starts the program over with other preloads, since a library that is already loaded cannot add one, or leave.
// Only for a library's constructor, or earlier. It uses libc alone, so that each of our preloads can hold a copy.
#pragma once

#include <span>
#include <string_view>

namespace memplace::loader {

/// Whether LD_PRELOAD has an entry that contains `name`.
bool preloads(std::string_view name);

/// Adds those of `files` that lie beside this library to LD_PRELOAD. Returns only if that fails, or there are none.
void restart_with_preloads(char** arguments, std::span<const char* const> files);

/// Takes the entries whose file name starts with `name` out of LD_PRELOAD. Returns only if that fails, or there are
/// none. It may be called before libc's own constructor, and calls nothing that a sanitizer must first prepare.
void restart_without_preloads(std::string_view name);

/// The variables with which the program was started. Unlike `environ`, they are there before libc's constructor.
char** first_environment();

}  // namespace memplace::loader
