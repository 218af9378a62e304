#include "interposer/observe/signals/thread_state.h"

#include "interposer/base/chain.h"
#include "interposer/support/metadata.h"

namespace memplace::signals {
namespace {

constinit Chain<ThreadState> states;
constinit pthread_key_t state_key{};
constinit bool has_key = false;

ThreadState* find_free_state() {
    for (ThreadState& state : states) {
        if (!state.is_taken.load() && !state.is_taken.exchange(true)) return &state;
    }
    ThreadState* fresh = metadata::create_array<ThreadState>(1).data();
    if (fresh == nullptr) return nullptr;
    fresh->is_taken = true;
    states.add(*fresh);
    return fresh;
}

void give_back(void* record) {
    auto& state = *static_cast<ThreadState*>(record);
    if (state.is_own_stack_set() && os::set_signal_stack(os::kNoSignalStack) != 0) return;
    state.last_mask = {};
    state.mask_of_wait = 0;
    state.program_stack = {};
    state.is_moving_frame = false;
    state.is_taken = false;
}

}  // namespace

bool prepare_thread_states() {
    return has_key = pthread_key_create(&state_key, give_back) == 0;
}

ThreadState* take_thread_state() {
    ThreadState* state = has_key ? find_free_state() : nullptr;
    if (state != nullptr) pthread_setspecific(state_key, state);
    return thread_state();
}

ThreadState* thread_state() {
    return has_key ? static_cast<ThreadState*>(pthread_getspecific(state_key)) : nullptr;
}

}  // namespace memplace::signals
