// Starts the program over with more preloads, since a library that is already loaded cannot add one.
// Only for a library's constructor. It uses libc alone, so that each of our preloads can hold a copy.
#pragma once

#include <span>
#include <string_view>

namespace memplace::os {

/// Whether LD_PRELOAD has an entry that contains `name`.
bool preloads(std::string_view name);

/// Adds those of `files` that lie beside this library to LD_PRELOAD. Returns only if that fails, or there are none.
void restart_with_preloads(char** arguments, std::span<const char* const> files);

}  // namespace memplace::os
