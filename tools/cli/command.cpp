#include "tools/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cstdio>
#include <map>

#include "policy/base/error.h"
#include "policy/base/text.h"

namespace memplace::cli {

struct Command::Parser {
    struct Program {
        std::vector<std::string>* words;
        int failure_status;
    };

    /// The innermost subcommand that the arguments have named so far.
    CLI::App& chosen() {
        CLI::App* app = &root;
        while (!app->get_subcommands().empty()) app = app->get_subcommands().front();
        return *app;
    }

    int failure_status() { return programs.contains(&chosen()) ? programs[&chosen()].failure_status : kExitBadInput; }

    std::string help_hint() {
        std::string path;
        for (const CLI::App* app = &chosen(); app != nullptr; app = app->get_parent()) {
            path.insert(0, app->get_name() + ' ');
        }
        return " (try \"" + path + "--help\")";
    }

    /// Explains why no action was chosen.
    InputError missing_command() {
        std::vector<std::string> names;
        for (const CLI::App* app : chosen().get_subcommands({})) {
            if (!app->get_description().empty()) names.push_back(app->get_name());
        }
        const std::vector<std::string> words = chosen().remaining();
        if (words.empty()) return InputError{"expected a command: " + join(names, ", ") + help_hint()};
        return InputError{"unknown command " + in_quotes(words[0]) + suggest(words[0], names)};
    }

    int run(int argc, char** argv) {
        // The program's words never reach CLI11, which would interpret some of them.
        char** const end = argv + argc;
        char** const dashes = std::find(argv, end, std::string_view("--"));
        root.parse(static_cast<int>(dashes - argv), argv);
        if (!actions.contains(&chosen())) throw missing_command();

        std::vector<std::string> words = chosen().remaining();
        const bool takes_program = programs.contains(&chosen());
        if (!words.empty() && (!takes_program || words[0].starts_with('-'))) {
            throw InputError("unexpected argument " + in_quotes(words[0]) + help_hint());
        }
        if (dashes != end) words.insert(words.end(), words.empty() ? dashes + 1 : dashes, end);
        if (words.empty() == takes_program) {
            throw InputError((takes_program ? "no program to run" : "unexpected arguments after --") + help_hint());
        }
        if (takes_program) *programs[&chosen()].words = words;
        return actions[&chosen()]();
    }

    CLI::App root{"Puts each heap object of an unmodified program in the right memory.", "memplace"};
    std::map<const CLI::App*, Action> actions;
    std::map<const CLI::App*, Program> programs;
};

void say(std::string_view message) {
    std::fprintf(stderr, "memplace: %.*s\n", static_cast<int>(message.size()), message.data());
}

Argument& Argument::required() {
    option_->required();
    return *this;
}

Argument& Argument::one_of(const std::vector<std::string>& choices) {
    option_->type_name(join(choices, "|"))->check([choices](const std::string& word) {
        const bool known = std::find(choices.begin(), choices.end(), word) != choices.end();
        return known ? std::string() : "unknown value " + in_quotes(word) + suggest(word, choices);
    });
    return *this;
}

Argument& Argument::one_at_a_time() {
    option_->allow_extra_args(false);
    return *this;
}

Argument& Argument::shown_as(const std::string& name) {
    option_->type_name(name);
    return *this;
}

int Command::main(int argc, char** argv, const std::function<void(Command&)>& declare) {
    Parser parser;
    parser.root.set_version_flag("--version", "memplace " MEMPLACE_VERSION);
    parser.root.allow_extras()->require_subcommand(0, 1);
    Command root(parser, parser.root);
    declare(root);
    try {
        return parser.run(argc, argv);
    } catch (const CLI::Success& request) {
        return parser.root.exit(request);
    } catch (const CLI::ParseError& error) {
        say(error.what() + parser.help_hint());
    } catch (const std::exception& error) {
        say(error.what());
    }
    return parser.failure_status();
}

Command Command::subcommand(const std::string& name, const std::string& description) {
    CLI::App* app = app_->add_subcommand(name, description);
    if (description.empty()) app->group("");
    return {*parser_, *app};
}

template <typename Value>
Argument Command::option(const std::string& names, Value& value, const std::string& help) {
    return Argument(*app_->add_option(names, value, help));
}
template Argument Command::option(const std::string&, std::string&, const std::string&);
template Argument Command::option(const std::string&, double&, const std::string&);
template Argument Command::option(const std::string&, std::int64_t&, const std::string&);
template Argument Command::option(const std::string&, std::vector<std::string>&, const std::string&);

void Command::flag(const std::string& names, bool& value, const std::string& help) {
    app_->add_flag(names, value, help);
}

void Command::program(std::vector<std::string>& words, int failure_status) {
    app_->prefix_command()->footer("The program and its arguments come last: memplace " + app_->get_name() +
                                   " [OPTIONS] -- CMD...");
    parser_->programs[app_] = {&words, failure_status};
}

void Command::action(Action action) {
    parser_->actions[app_] = std::move(action);
}

Outline Command::outline() const {
    Outline outline{app_->get_name(), app_->get_description(), parser_->programs.contains(app_)};
    for (const CLI::Option* option : app_->get_options()) {
        Outline::Parameter parameter{.help = option->get_description(), .required = option->get_required()};
        for (const std::string& name : option->get_snames()) parameter.names.push_back('-' + name);
        for (const std::string& name : option->get_lnames()) parameter.names.push_back("--" + name);
        if (option->get_items_expected_max() > 0)
            parameter.value = parameter.is_positional() ? option->get_name() : option->get_type_name();
        outline.parameters.push_back(parameter);
    }
    for (CLI::App* app : app_->get_subcommands({})) {
        if (!app->get_description().empty()) outline.commands.push_back(Command(*parser_, *app).outline());
    }
    return outline;
}

}  // namespace memplace::cli
