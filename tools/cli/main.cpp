#include "tools/cli/commands.h"

int main(int argc, char** argv) {
    using namespace memplace::cli;
    return Command::main(argc, argv, [](Command& memplace) {
        add_run(memplace);
        add_profile(memplace);
        add_report(memplace);
        add_advise(memplace);
        add_tune(memplace);
        add_check(memplace);
        add_status(memplace);
        add_doctor(memplace);
        add_topology(memplace);
        add_collectives(memplace);
        add_model(memplace);
        add_helpers(memplace);
        add_complete(memplace);
        add_manual(memplace);
    });
}
