// memplace report: explains a profile, or says from a run's summaries whether placement worked.

#include "profiler/report/report.h"

#include <unistd.h>

#include <array>
#include <memory>
#include <optional>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/open.h"
#include "profiler/report/verdict.h"
#include "tools/cli/commands.h"

namespace memplace::cli {
namespace {

struct ReportArguments {
    std::vector<std::string> inputs;
    std::string format = "text";
    std::string output;
    std::string diff;
    std::string ranks;
    std::string weight;
    std::string machine;
    std::string by;
    std::string top;
    bool at_peak = false;
};

struct Format {
    const char* name;
    std::string (*write)(const analysis::Model&, const report::Options&);
};

constexpr auto kFormats = std::to_array<Format>({{"text", report::text_report},
                                                 {"json", report::json_report},
                                                 {"html", report::html_report},
                                                 {"csv", report::csv_report},
                                                 {"folded", report::folded_report},
                                                 {"pprof", report::pprof_report}});

const Format& format_named(const std::string& name) {
    std::vector<std::string> names;
    for (const Format& format : kFormats) {
        if (name == format.name) return format;
        names.emplace_back(format.name);
    }
    throw InputError("unknown format " + in_quotes(name) + suggest(name, names));
}

report::By grouping_named(const std::string& name) {
    std::vector<std::string> names;
    for (const report::By by : {report::By::kFunction, report::By::kLine, report::By::kSite}) {
        if (name == name_of(by)) return by;
        names.emplace_back(name_of(by));
    }
    throw InputError("a report cannot go by " + in_quotes(name) + suggest(name, names));
}

report::View view_for(const ReportArguments& arguments) {
    const bool has_rows = arguments.format != "folded" && arguments.format != "pprof";
    if (!has_rows && (!arguments.by.empty() || !arguments.top.empty()))
        throw InputError("--by and --top are for the formats text, json, html and csv");
    const bool shows_only_changes =
        !arguments.diff.empty() && (arguments.format == "text" || arguments.format == "csv");
    if (shows_only_changes && (arguments.at_peak || (!arguments.by.empty() && arguments.by != "function")))
        throw InputError("--diff compares the totals of functions, so it takes neither --at-peak nor another --by");
    report::View view{.at_peak = arguments.at_peak};
    if (!arguments.by.empty()) view.by = grouping_named(arguments.by);
    if (!arguments.top.empty() && (!parse_whole(arguments.top, view.top.emplace()) || view.top == 0U))
        throw InputError("--top takes a number from 1, not " + in_quotes(arguments.top));
    return view;
}

report::Options options_for(const ReportArguments& arguments) {
    const std::string& format = arguments.format;
    if (!arguments.weight.empty() && format != "folded" && format != "pprof") {
        throw InputError("--weight is for the formats folded and pprof");
    }
    if (!arguments.machine.empty() && format != "html") throw InputError("--machine is for the format html");
    if (!arguments.weight.empty() && arguments.at_peak) throw InputError("give either --weight or --at-peak");
    report::Options options{.view = view_for(arguments)};
    if (arguments.at_peak) options.measure = &report::measure_named("at_peak_bytes");
    if (!arguments.weight.empty()) options.measure = &report::measure_named(arguments.weight);
    if (format == "html") options.target = advisor::target_for(arguments.machine);
    return options;
}

int write_verdict(const ReportArguments& arguments, const report::RunSummary& summary) {
    const bool has_profile_option =
        arguments.at_peak ||
        !join({arguments.diff, arguments.ranks, arguments.weight, arguments.machine, arguments.by, arguments.top}, "")
             .empty();
    if (has_profile_option) throw InputError("with summaries alone, only --format and --output apply");
    write_file(arguments.output, arguments.format == "text"   ? report::verdict_text(summary)
                                 : arguments.format == "json" ? report::verdict_json(summary)
                                                              : report::verdict_html(summary));
    return 0;
}

int write_report(const ReportArguments& arguments) {
    const Format& format = format_named(arguments.format);
    std::vector<std::string> profiles;
    std::vector<std::string> summaries;
    for (const std::string& input : arguments.inputs)
        (report::is_summary(input) ? summaries : profiles).push_back(input);
    if (profiles.size() > 1)
        throw InputError("give one profile, not " + profiles[0] + " and " + profiles[1] + "; --diff compares two");
    if (!summaries.empty() && arguments.format != "text" && arguments.format != "json" && arguments.format != "html")
        throw InputError("summaries are shown in the formats text, json and html");
    const report::RunSummary summary = report::read_summaries(summaries);
    if (profiles.empty()) return write_verdict(arguments, summary);

    const bool to_stdout = means_standard_output(arguments.output);
    if (arguments.format == "pprof" && to_stdout && isatty(STDOUT_FILENO) != 0) {
        throw InputError("a pprof report is not text; give -o FILE");
    }
    report::Options options = options_for(arguments);
    const std::vector<Interval> ranks =
        arguments.ranks.empty() ? std::vector<Interval>() : parse_intervals(arguments.ranks);
    const analysis::Model model = report::open_profile(profiles.front(), ranks);
    std::optional<analysis::Model> baseline;
    if (!arguments.diff.empty()) options.baseline = &baseline.emplace(report::open_profile(arguments.diff, ranks));

    if (!summaries.empty()) options.summary = &summary;
    const std::string verdict =
        !summaries.empty() && arguments.format == "text" ? report::verdict_text(summary) + '\n' : "";
    write_file(arguments.output, verdict + format.write(model, options));
    if (arguments.format == "text" && to_stdout) return 0;  // it has shown the warnings
    for (const std::string& warning : model.warnings) say(analysis::printable(warning));
    if (!baseline) return 0;
    for (const std::string& warning : baseline->warnings) say(analysis::printable(arguments.diff + ": " + warning));
    return 0;
}

}  // namespace

void add_report(Command& memplace) {
    const auto arguments = std::make_shared<ReportArguments>();
    Command command =
        memplace.subcommand("report", "Say what a profiled program allocated, or where a placed one's memory went");
    command
        .option("PATH", arguments->inputs,
                "A directory from \"memplace profile\" or one file of it; or files from \"run --summary\"; or both")
        .required();
    command.option("--format", arguments->format, "The report's form (default: text)")
        .shown_as("text|json|html|csv|folded|pprof");
    command.option("-o,--output", arguments->output, "Write here, not to standard output").shown_as("FILE");
    command.option("--by", arguments->by, "What a row stands for (default: function, or line if one function has most)")
        .shown_as("function|line|site");
    command.option("--top", arguments->top, "Show only this many rows").shown_as("N");
    command.flag("--at-peak", arguments->at_peak, "Show what was live when memory was at its peak");
    command.option("--diff", arguments->diff, "Show what has changed since this earlier profile").shown_as("DIR");
    command.option("--ranks", arguments->ranks, "Report only these MPI ranks, such as 0-3,8").shown_as("LIST");
    command.option("--weight", arguments->weight, "For folded and pprof: what a stack is weighed by (default: bytes)")
        .shown_as("bytes|allocations|peak_bytes|live_bytes|at_peak_bytes|reads|writes");
    command.option("--machine", arguments->machine, "For html: give rules for this hwloc file, not for this machine")
        .shown_as("XML");
    command.action([arguments] { return write_report(*arguments); });
}

}  // namespace memplace::cli
