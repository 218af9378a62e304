// Reads the kernel's one-line files. For the files of this module only.
#pragma once

#include <string>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"

namespace memplace::topology {

/// Empty where this kernel or container has no such file.
inline std::string read_setting(const std::string& path) {
    try {
        return std::string(trim(read_file(path)));
    } catch (const InputError&) {
        return {};
    }
}

}  // namespace memplace::topology
