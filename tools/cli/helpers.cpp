// The commands that the preload runs, for work that must not be done inside the program. They are not for people,
// and change with the library.

#include <algorithm>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "policy/plan/function_table.h"
#include "policy/plan/source_ranges.h"
#include "policy/plan/variables.h"
#include "profiler/report/verdict.h"
#include "profiler/symbols/function_table.h"
#include "profiler/symbols/source_ranges.h"
#include "tools/cli/commands.h"
#include "tools/plan/compile.h"

namespace memplace::cli {
namespace {

int print_plan() {
    try {
        plan::Builder builder;
        const std::string warning = tools::compile(tools::Settings::from_environment(), builder);
        if (!warning.empty()) say(warning);
        write_file("", builder.encoded());
        return 0;
    } catch (const InputError& error) {
        say(error.what());
        return plan::kExitOwnFailure;
    }
}

/// `words` are the module, then each `file` selector after the number of its rule.
int print_source_ranges(const std::vector<std::string>& words) {
    std::vector<symbols::SourceSelector> selectors;
    for (std::size_t i = 2; i < words.size(); i += 2) {
        const config::SourcePlace place = config::parse_source_place(words[i]);
        selectors.push_back({place.pattern, place.line});
    }
    std::vector<plan::SourceRange> found;
    const std::vector<std::vector<Range>> ranges = symbols::source_ranges(words[0], selectors);
    for (std::size_t i = 0; i < ranges.size(); ++i) {
        for (const Range code : ranges[i]) found.push_back({std::stoul(words[1 + 2 * i]), code});
    }
    std::ranges::sort(found, {},
                      [](const plan::SourceRange& range) { return std::pair(range.rule, range.code.begin); });

    std::vector<plan::SourceRange> merged;
    for (const plan::SourceRange& range : found) {
        if (merged.empty() || merged.back().rule != range.rule || merged.back().code.end < range.code.begin)
            merged.push_back(range);
        merged.back().code.end = std::max(merged.back().code.end, range.code.end);
    }
    merged.push_back({plan::SourceRange::kEnd, {}});
    write_file("", {reinterpret_cast<const char*>(merged.data()), merged.size() * sizeof(plan::SourceRange)});
    return 0;
}

/// `words` are the module and its identity. A file that has changed since it was loaded has no functions.
int print_functions(const std::vector<std::string>& words) {
    const symbols::ElfFile module(words.at(0));
    std::string table;
    std::string names;
    const auto bytes_of = [](const auto& record) {
        return std::string(reinterpret_cast<const char*>(&record), sizeof record);
    };
    if (std::to_string(module.identity()) == words.at(1)) {
        for (const symbols::Symbol& function : symbols::FunctionTable(module)) {
            table += bytes_of(Elf64_Sym{.st_name = static_cast<Elf64_Word>(names.size()),
                                        .st_info = STT_FUNC,
                                        .st_shndx = SHN_ABS,
                                        .st_value = function.code.begin,
                                        .st_size = function.code.size()});
            (names += function.name) += '\0';
        }
    }
    const plan::FunctionTableHeader header{table.size() / sizeof(Elf64_Sym), names.size()};
    write_file("", bytes_of(header) + table + names);
    return 0;
}

/// `pieces` make up the text of a summary.
int print_verdict(const std::vector<std::string>& pieces) {
    constexpr const char* kPrefix = "memplace: ";
    report::RunSummary run;
    run.add("the summary", join(pieces, ""));
    const std::string hint = "- That is one rank. To add all up, use --summary and \"memplace report\".\n";
    write_file("", verdict_text(run, kPrefix) + (run.ranks.empty() ? "" : kPrefix + hint));
    return 0;
}

}  // namespace

void add_helpers(Command& memplace) {
    memplace.subcommand("plan", "").action(print_plan);

    const auto words = std::make_shared<std::vector<std::string>>();
    Command lines = memplace.subcommand("lines", "");
    lines.program(*words);
    lines.action([words] { return print_source_ranges(*words); });

    Command functions = memplace.subcommand("functions", "");
    functions.program(*words);
    functions.action([words] { return print_functions(*words); });

    Command verdict = memplace.subcommand("verdict", "");
    verdict.program(*words);
    verdict.action([words] { return print_verdict(*words); });
}

}  // namespace memplace::cli
