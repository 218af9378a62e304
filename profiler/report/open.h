// From a profile on disk to its model.
#pragma once

#include <string>
#include <vector>

#include "policy/base/interval.h"
#include "profiler/analysis/model.h"

namespace memplace::report {

/// Of these ranks, or of all if there are none; a process without a rank counts as 0. The names of a directory's frames
/// are stored in it, where it can be written, and used once the binaries are gone. Throws InputError.
analysis::Model open_profile(const std::string& directory_or_file, const std::vector<Interval>& ranks = {});

}  // namespace memplace::report
