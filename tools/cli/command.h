// How a subcommand declares its arguments. It wraps CLI11, so that only one file pays for compiling that.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "policy/plan/variables.h"
#include "tools/cli/outline.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace memplace::cli {

inline constexpr int kExitBadInput = 2;

/// Prints "memplace: <message>" on stderr.
void say(std::string_view message);

class Argument {
public:
    explicit Argument(CLI::Option& option) : option_(&option) {}
    Argument& required();
    Argument& one_of(const std::vector<std::string>& choices);
    /// For a list: each use of the option takes one word.
    Argument& one_at_a_time();
    /// What the help calls the value, such as "FILE".
    Argument& shown_as(const std::string& name);

private:
    CLI::Option* option_;
};

class Command {
public:
    /// Returns the exit status. An exception is reported, and makes the status kExitBadInput.
    using Action = std::function<int()>;

    /// Parses the arguments against the commands that `declare` adds, and runs the chosen one.
    static int main(int argc, char** argv, const std::function<void(Command&)>& declare);

    /// With an empty description, the help leaves it out.
    Command subcommand(const std::string& name, const std::string& description);

    /// `names` is like "-o,--output", or "DIR" for a positional argument. `value` must live until the action has run,
    /// and is a std::string, a double, a std::int64_t or a std::vector<std::string>.
    template <typename Value>
    Argument option(const std::string& names, Value& value, const std::string& help);
    void flag(const std::string& names, bool& value, const std::string& help);

    /// Takes the program to run and its arguments: all from "--", or from the first word that is no option.
    /// Failures of this command then exit with `failure_status`: by default 125, to stand apart from the program's own.
    void program(std::vector<std::string>& words, int failure_status = plan::kExitOwnFailure);

    void action(Action action);

    Outline outline() const;

private:
    struct Parser;
    Command(Parser& parser, CLI::App& app) : parser_(&parser), app_(&app) {}

    Parser* parser_;
    CLI::App* app_;
};

}  // namespace memplace::cli
