// memplace advise: writes a policy from a profile.

#include <memory>

#include "policy/base/error.h"
#include "policy/base/files.h"
#include "policy/topology/machine.h"
#include "profiler/advisor/advisor.h"
#include "profiler/analysis/wording.h"
#include "profiler/report/open.h"
#include "tools/cli/commands.h"

namespace memplace::cli {
namespace {

struct AdviseArguments {
    std::string directory;
    std::string machine;
    std::string output;
    std::string dram_budget;
    std::vector<std::string> budgets;
    bool each_object = false;
    bool temporaries_first = false;
};

int write_advice(const AdviseArguments& arguments) {
    advisor::Target target = advisor::target_for(arguments.machine);
    target.budgets = advisor::parse_budgets(arguments.dram_budget, arguments.budgets);
    target.budgets.temporaries_first = arguments.temporaries_first;
    if (arguments.temporaries_first && !target.budgets.any())
        throw InputError("--temporaries-first says who gets a budget; give one with --dram-budget or --budget");
    if (target.budgets.any())
        target.budgets.write_cost =
            topology::load_write_cost(arguments.machine, target.machine.nodes_of(target.budgets.slow_tier()));
    const analysis::Model model = report::open_profile(arguments.directory);
    using advisor::Rules;
    const Rules which = arguments.each_object ? Rules::kForEachObject : Rules::kThatChangeSomething;
    const advisor::Advised advised = advisor::advise_in_full(model, target, which);
    write_file(arguments.output, advised.policy);
    if (!means_standard_output(arguments.output)) {  // there, the policy's comments say the same
        write_file("", advised.prediction);
        for (const std::string& doubt : advised.doubts) write_file("", analysis::wrapped(doubt, "", ""));
    }
    for (const std::string& warning : model.warnings) say(analysis::printable(warning));
    return 0;
}

}  // namespace

void add_advise(Command& memplace) {
    const auto arguments = std::make_shared<AdviseArguments>();
    Command command = memplace.subcommand("advise", "Write a commented policy from a profile");
    command.option("DIR", arguments->directory, "A directory from \"memplace profile\", or one file of it").required();
    command.option("--machine", arguments->machine, "Advise for this hwloc file, not for this machine").shown_as("XML");
    command.option("-o,--output", arguments->output, "Write here, not to standard output").shown_as("POLICY");
    command.flag("--each-object", arguments->each_object,
                 "Give each main object a rule to edit, even if it needs none");
    command
        .option("--dram-budget", arguments->dram_budget,
                "Fill this much of a host's DRAM with the objects that gain most")
        .shown_as("SIZE");
    command.option("--budget", arguments->budgets, "The same for dram or hbm, such as hbm=16G").shown_as("TIER=SIZE");
    command.flag("--temporaries-first", arguments->temporaries_first,
                 "Give the budget to all temporaries before long-lived data, however they are used");
    command.action([arguments] { return write_advice(*arguments); });
}

}  // namespace memplace::cli
