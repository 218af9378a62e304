#include "tools/cli/commands.h"

int main(int argc, char** argv) {
    using namespace memplace::cli;
    return Command::main(argc, argv, []([[maybe_unused]] Command& memplace) {});
}
