#include "tools/cli/commands.h"

int main(int argc, char** argv) {
    using namespace memplace::cli;
    return Command::main(argc, argv, [](Command& memplace) {
        add_report(memplace);
        add_model(memplace);
    });
}
