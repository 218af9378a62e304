// Reads and writes whole files. For code outside the program only: failures throw InputError.
#pragma once

#include <string>
#include <string_view>

#include "policy/base/units.h"

namespace memplace {

/// Refuses a file that is longer than `limit`.
std::string read_file(const std::string& path, Bytes limit = kUnlimited);

/// Replaces a regular file whole or not at all. An empty path, or "-", means standard output.
void write_file(const std::string& path, std::string_view content);

}  // namespace memplace
