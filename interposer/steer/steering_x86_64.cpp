#include "interposer/steer/shadows.h"
#include "interposer/steer/steering.h"

namespace memplace::steer {
namespace {

constinit Layout the_layout;

}  // namespace

const char* start(const Setup& setup) {
    if (setup.copies == 0 || setup.copies > kMostCopies) return "threads can be steered to 64 copies at most";
    the_layout = Layout(setup.copies);
    return reserve_shadows(the_layout);
}

const Layout& layout() {
    return the_layout;
}

void expect_new_reads() {}
void work() {}
void after_fork_in_child() {}

Counts counts() {
    return {};
}

}  // namespace memplace::steer
