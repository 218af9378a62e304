// Only on x86-64 can a thread single-step itself.

#include "interposer/observe/sample/stepper.h"

namespace memplace::sample {

const char* prepare_stepping() {
    return "only x86-64 lets a thread single-step itself";
}

bool is_stepping(const ucontext_t& /*context*/) {
    return false;
}

void set_stepping(ucontext_t& /*context*/, bool /*on*/) {}

bool note_next_instruction(const ucontext_t& /*context*/, Steps& /*steps*/) {
    return false;
}

}  // namespace memplace::sample
