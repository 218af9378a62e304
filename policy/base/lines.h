// Reads files line by line, for code that may allocate. A file that cannot be read has no lines.
#pragma once

#include <fstream>
#include <initializer_list>
#include <string>
#include <string_view>

namespace memplace {

struct Lines {
    void operator()(std::initializer_list<std::string_view> pieces_of_path, const auto& each) const {
        std::string path = root;
        for (const std::string_view piece : pieces_of_path) path += piece;
        std::ifstream file(path);
        for (std::string line; std::getline(file, line);) each(std::string_view(line));
    }

    std::string root;  ///< goes before each path
};

}  // namespace memplace
