// A command in the form that exec and posix_spawn take.
#pragma once

#include <string>
#include <vector>

namespace memplace {

/// It points into `command`, and ends with a null.
inline std::vector<char*> argument_vector(const std::vector<std::string>& command) {
    std::vector<char*> words;
    words.reserve(command.size() + 1);
    for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
    words.push_back(nullptr);
    return words;
}

}  // namespace memplace
