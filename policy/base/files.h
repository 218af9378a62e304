// Reads and writes whole files. The preload must not use it: it allocates, and failures throw InputError.
#pragma once

#include <string>
#include <string_view>

#include "policy/base/units.h"

namespace memplace {

/// Refuses a file that is longer than `limit`.
std::string read_file(const std::string& path, Bytes limit = kUnlimited);

inline bool means_standard_output(std::string_view path) {
    return path.empty() || path == "-";
}

/// `path` as the file `named_in` means it: a relative one starts from that file's folder.
std::string path_from(const std::string& named_in, const std::string& path);

/// Replaces a regular file whole or not at all, unless the path means standard output.
void write_file(const std::string& path, std::string_view content);

}  // namespace memplace
