// memplace complete -- WORD...: tells a shell what may stand in the place of the last word. The reply's first line is
//   words     and the other lines are those that begin with it
//   files
//   folders
//   program   and the next line counts the words before the name of the user's program

#include <algorithm>
#include <span>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "tools/cli/commands.h"

namespace memplace::cli {
namespace {

std::string offer(const std::vector<std::string>& choices, const std::string& typed) {
    std::string reply = "words\n";
    for (const std::string& choice : choices) {
        if (choice.starts_with(typed)) reply += choice + '\n';
    }
    return reply;
}

std::string offer_value(const Outline::Parameter& parameter, const std::string& typed) {
    const std::string& value = parameter.value;
    if (value == "DIR") return "folders\n";
    if (value == "FILE" || value == "PATH" || value == "POLICY" || value == "XML") return "files\n";
    const std::vector<std::string> choices = split(value, '|');
    return offer(choices.size() > 1 ? choices : std::vector<std::string>{}, typed);
}

std::string offer_program(std::size_t words_before) {
    return "program\n" + std::to_string(words_before) + '\n';
}

/// The option of that name, if a value follows it.
const Outline::Parameter* awaiting_value(const Outline& command, const std::string& name) {
    const auto found = std::ranges::find_if(command.parameters, [&](const Outline::Parameter& parameter) {
        return !parameter.value.empty() && std::ranges::count(parameter.names, name) != 0;
    });
    return found == command.parameters.end() ? nullptr : &*found;
}

std::string offer_next(const Outline& command, std::size_t positionals, const std::string& typed) {
    std::vector<std::string> choices;
    if (!typed.starts_with('-')) {
        for (const Outline::Parameter& parameter : command.parameters) {
            if (parameter.is_positional() && (parameter.value == "PATH" || positionals-- == 0))
                return offer_value(parameter, typed);
        }
        for (const Outline& below : command.commands) choices.push_back(below.name);
        if (!choices.empty()) return offer(choices, typed);
    }
    for (const Outline::Parameter& parameter : command.parameters) {
        if (!parameter.is_positional()) choices.push_back(parameter.names.back());
    }
    return offer(choices, typed);
}

std::string completion(const Outline& root, std::span<const std::string> words) {
    const Outline* command = &root;
    const Outline::Parameter* awaited = nullptr;
    std::size_t positionals = 0;
    const std::size_t last = words.size() - 1;
    for (std::size_t at = 0; at < last; ++at) {
        const std::string& word = words[at];
        const auto below = std::ranges::find(command->commands, word, &Outline::name);
        if (awaited != nullptr) {
            if (word != "=") awaited = nullptr;  // bash splits --format=json into three words
        } else if (command->takes_program && (word == "--" || !word.starts_with('-'))) {
            return offer_program(word == "--" ? at + 1 : at);
        } else if (word.starts_with('-')) {
            awaited = awaiting_value(*command, word);
        } else if (below != command->commands.end()) {
            command = &*below;
        } else {
            ++positionals;
        }
    }
    const std::string& typed = words[last];
    if (awaited != nullptr) return offer_value(*awaited, typed == "=" ? "" : typed);
    if (command->takes_program && !typed.starts_with('-')) return offer_program(last);
    return offer_next(*command, positionals, typed);
}

}  // namespace

void add_complete(Command& memplace) {
    const auto words = std::make_shared<std::vector<std::string>>();
    Command command = memplace.subcommand("complete", "");
    command.program(*words);
    command.action([memplace, words] {
        write_file("", completion(memplace.outline(), *words));
        return 0;
    });
}

}  // namespace memplace::cli
