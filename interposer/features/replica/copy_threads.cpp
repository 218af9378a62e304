#include "interposer/features/replica/copy_threads.h"

#include "interposer/job/this_thread.h"
#include "interposer/os/affinity.h"
#include "interposer/os/process.h"
#include "interposer/support/helper_threads.h"

namespace memplace::replica {

void* CopyThreads::serve(void* thread) {
    auto& own = *static_cast<Thread*>(thread);
    job::this_thread.busy = true;
    own.id = os::thread_id();
    while (!own.must_end) {
        if (const Callback<std::size_t>* work = own.work) {
            if (CPU_COUNT(&own.cpus) > 0) os::run_on(own.cpus);
            (*work)(own.place);
            own.work = nullptr;
            own.has_finished.open();
        }
        own.has_news.await(3600 * kSecond);
        own.has_news.close();
    }
    return nullptr;
}

void CopyThreads::run(const Arrangement& arrangement, CopySet places, Callback<std::size_t> work) {
    for (std::size_t place = 0; place < arrangement.count; ++place) {
        if ((places & only(static_cast<unsigned>(place))) == 0) continue;
        Thread& thread = threads_[place];
        thread.place = place;
        thread.cpus = {};
        for (std::size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &allowed_) && (arrangement.all[place].serves & only(readers_.copy_of(cpu))) != 0)
                CPU_SET(cpu, &thread.cpus);
        }
        if (!thread.is_started && readers_.copies > 1) thread.is_started = helper_threads::start(serve, &thread);
        if (!thread.is_started) {
            work(place);
            continue;
        }
        thread.work = &work;
        thread.has_news.open();
    }
    for (Thread& thread : threads_) {
        for (; thread.work != nullptr; thread.has_finished.close()) thread.has_finished.await(kSecond);
    }
}

void CopyThreads::end() {
    for (Thread& thread : threads_) {
        thread.must_end = true;
        thread.has_news.open();
        while (thread.is_started && (thread.id == 0 || os::thread_exists(thread.id))) os::sleep(kMillisecond);
    }
}

}  // namespace memplace::replica
