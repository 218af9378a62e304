// Other architectures have no segment register to spare.

#include "interposer/features/replica/steer/rewriter.h"

namespace memplace::steer::rewriter {

const char* why_impossible() {
    return "threads can be steered to copies on x86-64 only";
}

const char* prepare(const CopyTable& /*table*/) {
    return why_impossible();
}

Address distance() {
    return 0;
}

bool set_distance(Address /*distance*/) {
    return false;
}

Examined examine(Address /*instruction*/, Callback<Address> /*each_alike*/) {
    return {.why_not = why_impossible()};
}

void for_each_prefetch(Address /*function*/, Callback<Address> /*each*/) {}

void rewrite(Address /*function*/, Callback<Address, Form&> /*form_of*/) {}

unsigned copied_functions() {
    return 0;
}

bool move_to_latest(ucontext_t& /*context*/) {
    return false;
}

Address next_instruction(const ucontext_t& /*context*/) {
    return 0;
}

Address in_program(Address instruction) {
    return instruction;
}

Fault fault_at(const ucontext_t& /*context*/) {
    return {};
}

Address end_probe(ucontext_t& /*context*/) {
    return 0;
}

void pass_check_by(ucontext_t& /*context*/) {}

bool unsteer(const ucontext_t& /*context*/) {
    return false;
}

bool return_to_original(ucontext_t& /*context*/) {
    return false;
}

}  // namespace memplace::steer::rewriter
