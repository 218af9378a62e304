// 40 copies of a plugin with thread-locals are loaded and unloaded while the same threads live on. The loader then
// grows and frees each thread's table from inside its TLS lookup.
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kPlugins = 40, kThreads = 3, kRounds = 4 };

static Function work[kPlugins];
static pthread_barrier_t barrier;

static void* use_plugins(void* number) {
    for (size_t round = 0; round < kRounds; ++round) {
        churn((size_t)number * 1000 + round * 100, 100);
        pthread_barrier_wait(&barrier);
        for (int index = 0; index < kPlugins; ++index) work[index]();
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void* open_copy(const char* original, int index) {
    char path[32];
    snprintf(path, sizeof path, "./copy-%d.so", index);
    const int from = open(original, O_RDONLY), to = creat(path, 0700);
    CHECK(sendfile(to, from, NULL, 64 * kMiB) > 0 && close(from) == 0 && close(to) == 0);
    return open_plugin(path, RTLD_LOCAL);
}

int main(int argc, char** argv) {
    CHECK(argc == 2);
    pthread_barrier_init(&barrier, NULL, kThreads + 1);
    pthread_t threads[kThreads];
    for (size_t index = 0; index < kThreads; ++index) threads[index] = start_thread(use_plugins, index);
    for (int round = 0; round < kRounds; ++round) {
        void* plugins[kPlugins];
        for (int index = 0; index < kPlugins; ++index) {
            plugins[index] = open_copy(argv[1], index);
            work[index] = plugin_function(plugins[index], "work");
        }
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        for (int index = 0; index < kPlugins; ++index) CHECK(dlclose(plugins[index]) == 0);
    }
    for (size_t index = 0; index < kThreads; ++index) join_thread(threads[index]);
    puts("done");
}
