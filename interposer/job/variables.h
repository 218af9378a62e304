// Changes the environment that the program, and so its children, will see. Call it only while the preload starts.
#pragma once

#include <string_view>

namespace memplace::job {

/// Does not use setenv, which a program may replace with one that is not ready before `main`, as bash does.
void export_variable(std::string_view name, std::string_view value);

}  // namespace memplace::job
