// What a command and those below it accept, as plain data. The man pages and the shells' completion are made from it.
#pragma once

#include <string>
#include <vector>

namespace memplace::cli {

struct Outline {
    struct Parameter {
        bool is_positional() const { return names.empty(); }

        std::vector<std::string> names;  ///< such as "-o" and "--output"
        std::string value;               ///< what the help calls it, such as "FILE" or "text|json"; empty for a flag
        std::string help;
        bool required = false;
    };

    std::string name;
    std::string summary;
    bool takes_program = false;
    std::vector<Parameter> parameters;
    std::vector<Outline> commands;  ///< without the hidden ones
};

}  // namespace memplace::cli
