#include "interposer/runtime/thread_start.h"

#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/next.h"
#include "interposer/sample/sampling.h"
#include "interposer/signals/masks.h"
#include "interposer/steer/steering.h"

namespace memplace::runtime {
namespace {

struct ThreadStart {
    void* (*body)(void*);
    void* argument;
};

void* begin_thread(void* record) {
    const ThreadStart start = *static_cast<ThreadStart*>(record);
    next.free(record);
    signals::open_claimed_signals();
    sample::begin_thread();
    steer::begin_thread();
    return start.body(start.argument);  // a tail call, which leaves no frame of ours
}

}  // namespace

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
                  Address caller) {
    start_early(caller);  // a library's constructor may start threads before ours has run
    auto* start = signals::any_claimed() ? static_cast<ThreadStart*>(next.malloc(sizeof(ThreadStart))) : nullptr;
    if (start == nullptr) return os::next_pthread_create(thread, attributes, body, argument);
    *start = {body, argument};
    const int error = os::next_pthread_create(thread, attributes, begin_thread, start);
    if (error != 0) next.free(start);
    return error;
}

}  // namespace memplace::runtime
