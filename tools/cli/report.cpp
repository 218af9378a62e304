// memplace report: explains a profile.

#include "profiler/report/report.h"

#include <memory>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/base/text.h"
#include "profiler/analysis/wording.h"
#include "tools/cli/commands.h"

namespace memplace::cli {
namespace {

struct ReportArguments {
    std::string directory;
    std::string format = "text";
    std::string output;
    std::string diff;
};

auto* writer_for(const std::string& format) {
    if (format == "text") return report::text_report;
    if (format == "json") return report::json_report;
    if (format == "html" || format == "csv" || format == "folded" || format == "pprof") {
        throw InputError("format " + in_quotes(format) + " is not supported in this release; use text or json");
    }
    throw InputError("unknown format " + in_quotes(format) + suggest(format, {"text", "json"}));
}

int write_report(const ReportArguments& arguments) {
    if (!arguments.diff.empty()) throw InputError("--diff is not supported in this release");
    const auto write = writer_for(arguments.format);
    const analysis::Model model = analysis::build_model(read::load(arguments.directory));
    write_file(arguments.output, write(model));
    const bool already_shown = arguments.format == "text" && arguments.output.empty();
    for (const std::string& warning : model.warnings) {
        if (!already_shown) say(analysis::printable(warning));
    }
    return 0;
}

}  // namespace

void add_report(Command& memplace) {
    const auto arguments = std::make_shared<ReportArguments>();
    Command command = memplace.subcommand("report", "Say what a profiled program allocated, where and for how long");
    command.option("DIR", arguments->directory, "A directory from \"memplace profile\", or one file of it").required();
    command.option("--format", arguments->format, "The report's form (default: text)").shown_as("text|json");
    command.option("-o,--output", arguments->output, "Write here, not to standard output").shown_as("FILE");
    command.option("--diff", arguments->diff, "Not supported in this release").shown_as("DIR");
    command.action([arguments] { return write_report(*arguments); });
}

}  // namespace memplace::cli
