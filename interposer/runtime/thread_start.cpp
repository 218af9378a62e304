#include "interposer/runtime/thread_start.h"

#include <new>

#include "interposer/observe/sample/sampling.h"
#include "interposer/observe/signals/masks.h"
#include "interposer/observe/signals/signals.h"
#include "interposer/runtime/lifecycle.h"
#include "interposer/runtime/next.h"
#include "interposer/runtime/runtime.h"

namespace memplace::runtime {
namespace {

constinit os::NextDefinition<int(thrd_t*, thrd_start_t, void*)> next_thrd_create{"thrd_create"};

template <typename Result>
struct ThreadStart {
    Result (*body)(void*);
    void* argument;
    signals::LastMask mask = signals::last_mask();
};

template <typename Result>
Result begin_thread(void* record) {
    const auto start = *static_cast<ThreadStart<Result>*>(record);
    next.free(record);
    signals::begin_thread(start.mask);
    sample::begin_thread();
    if (const Runtime* runtime = fast_path.runtime) {
        for (Feature* feature : runtime->features) feature->in_new_thread();
    }
    return start.body(start.argument);  // a tail call, which leaves no frame of ours
}

/// `create` takes a body and its argument, and returns 0 if it has started the thread.
template <typename Result>
int create_with(const auto& create, const ThreadStart<Result>& wanted, Address caller) {
    start_early(caller);  // a library's constructor may start threads before ours has run
    tell_features(&Feature::before_new_thread);
    void* record = signals::any_claimed() ? next.malloc(sizeof wanted) : nullptr;
    if (record == nullptr) return create(wanted.body, wanted.argument);
    const int error = create(begin_thread<Result>, new (record) ThreadStart<Result>(wanted));
    if (error != 0) next.free(record);
    return error;
}

}  // namespace

int create_thread(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*), void* argument,
                  Address caller) {
    const auto create = [&](auto... start) { return os::next_pthread_create(thread, attributes, start...); };
    return create_with<void*>(create, {body, argument}, caller);
}

int create_thread(thrd_t* thread, thrd_start_t body, void* argument, Address caller) {
    return create_with<int>([&](auto... start) { return next_thrd_create(thread, start...); }, {body, argument},
                            caller);
}

}  // namespace memplace::runtime
