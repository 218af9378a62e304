// Other architectures have no segment register to spare.

#include "interposer/features/replica/steer/steering.h"

namespace memplace::steer {

const char* start(const Setup& /*setup*/) {
    return "threads can be steered to copies on x86-64 only";
}

const Layout& layout() {
    static constexpr Layout kNone;
    return kNone;
}

void begin_thread() {}
void expect_new_reads() {}
void work() {}
void leave_gs_to_program() {}
void give_way_to(Bytes /*limit*/) {}

bool has_reservation() {
    return false;
}

const char* why_stopped() {
    return nullptr;
}

void after_fork_in_child() {}

Counts counts() {
    return {};
}

}  // namespace memplace::steer
