// memplace manual DIR: writes a man page for each command, from the same definitions as --help. The build runs it.

#include <algorithm>

#include "policy/base/files.h"
#include "policy/base/text.h"
#include "tools/cli/commands.h"

namespace memplace::cli {
namespace {

constexpr std::string_view kOverview = R"(.SH DESCRIPTION
The loop is to profile a program, have a policy advised, and run the program under it.
Neither a rebuild nor root is needed.
.PP
.EX
memplace profile \-o profile \-\- ./app
memplace report profile
memplace advise profile \-o policy.toml
mpirun \-np 8 memplace run \-p policy.toml \-\- ./app
.EE
.PP
.B doctor
says beforehand what will work on a machine.
.B status
shows where a running program's memory is.
Afterwards,
.B run \-\-verbose
or a
.B report
on the files of
.B run \-\-summary
says whether placement worked.
.SH ENVIRONMENT
With
.I libmemplace.so
in
.BR LD_PRELOAD ,
.BR MEMPLACE_POLICY ,
.B MEMPLACE_PROFILE
and
.B MEMPLACE_SUMMARY
do what
.BR "run \-p" ,
.B profile \-o
and
.B run \-\-summary
do.
.I reference/commands.md
lists the variable of each other option.
.SH EXIT STATUS
.B run
and
.B profile
exit as the program does, or with 125 for a failure of memplace, 126 if the program cannot be run and 127 if it is not
found.
The other commands exit with 2 on bad input.
.SH FILES
.TP
.I share/doc/memplace/docs/
The manual, under the prefix that holds
.IR bin/memplace .
.I reference/policy.md
describes policy files.
.TP
.I share/memplace/
Example policies, and their schema for editors.
)";

/// Text that stays text, wherever it stands in a line.
std::string roff(std::string_view text) {
    std::string escaped = "\\&";
    for (const char letter : text) {
        switch (letter) {
            case '\\':
                escaped += "\\e";
                break;
            case '-':
                escaped += "\\-";
                break;
            case '`':
                escaped += "\\(ga";
                break;
            case '\n':
                escaped += "\n\\&";
                break;
            default:
                escaped += letter;
        }
    }
    return escaped;
}

std::string bold(std::string_view text) {
    return "\\fB" + roff(text) + "\\fR";
}

/// With the first `names` of its names: "-o, --output FILE".
std::string usage_of(const Outline::Parameter& parameter, std::size_t names) {
    std::string usage;
    for (std::size_t at = 0; at < std::min(names, parameter.names.size()); ++at)
        usage += (at == 0 ? "" : ", ") + bold(parameter.names[at]);
    if (parameter.value.empty()) return usage;
    return usage + (usage.empty() ? "" : "\\ ") + "\\fI" + roff(parameter.value) + "\\fR";
}

std::string synopsis(const Outline& command, const std::string& words) {
    std::string text = ".SH SYNOPSIS\n.na\n.nh\n" + bold(words) + '\n';
    for (const Outline::Parameter& parameter : command.parameters) {
        if (!parameter.is_positional() && parameter.names.back() == "--help") continue;
        text += parameter.required ? usage_of(parameter, 1) + '\n' : '[' + usage_of(parameter, 1) + "]\n";
    }
    if (!command.commands.empty()) text += "\\fICOMMAND\\fR ...\n";
    if (command.takes_program) text += "\\-\\- \\fIPROGRAM\\fR [\\fIARGUMENT\\fR ...]\n";
    return text;
}

/// `path` is the names that lead to the command, its own too.
void write_pages(const Outline& command, const std::vector<std::string>& path, const std::string& directory) {
    const std::string name = join(path, "-");
    std::string page = ".TH " + name + " 1 \"\" \"memplace " MEMPLACE_VERSION "\"\n.SH NAME\n" + name + " \\- " +
                       roff(command.summary) + '\n' + synopsis(command, join(path, " "));
    if (!command.commands.empty()) page += ".SH COMMANDS\n";
    for (const Outline& below : command.commands) {
        page += ".TP\n" + bold(name + '-' + below.name) + "(1)\n" + roff(below.summary) + '\n';
        std::vector<std::string> longer = path;
        longer.push_back(below.name);
        write_pages(below, longer, directory);
    }
    page += ".SH OPTIONS\n";
    for (const Outline::Parameter& parameter : command.parameters)
        page += ".TP\n" + usage_of(parameter, parameter.names.size()) + '\n' + roff(parameter.help) + '\n';
    page += path.size() == 1 ? kOverview : ".SH SEE ALSO\n.BR memplace (1)\n";
    write_file(directory + '/' + name + ".1", page);
}

}  // namespace

void add_manual(Command& memplace) {
    const auto directory = std::make_shared<std::string>();
    Command command = memplace.subcommand("manual", "");
    command.option("DIR", *directory, "Where the pages go").required();
    command.action([memplace, directory] {
        write_pages(memplace.outline(), {"memplace"}, *directory);
        return 0;
    });
}

}  // namespace memplace::cli
