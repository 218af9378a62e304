// situations NAME [NUMBER]: uses MPI in ways that a replacement for its collectives could get wrong.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/collectives/device.h"

static int rank;
static int size;

static void expect(int holds, const char* what) {
    if (holds) return;
    fprintf(stderr, "rank %d is wrong in: %s\n", rank, what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void count_ranks(MPI_Comm comm) {
    const int one = 1;
    int ranks = 0;
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, comm);
    expect(ranks == size, "counting the ranks");
}

static void each_collective(int times) {
    int* all = calloc((size_t)size, sizeof *all);
    for (int time = 0; time < times; ++time) {
        int value = rank + 1;
        int sum = 0;
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Bcast(&value, 1, MPI_INT, size - 1, MPI_COMM_WORLD);
        MPI_Reduce(&value, &sum, 1, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
        count_ranks(MPI_COMM_WORLD);
        MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, MPI_COMM_WORLD);
        expect(value == size && (rank != 0 || sum == size * size) && all[size - 1] == size - 1, "each collective");
    }
    free(all);
}

static void long_messages(int times) {
    enum { kCount = 16384 };
    double* mine = calloc(kCount, sizeof *mine);
    double* all = calloc((size_t)size * kCount, sizeof *all);
    for (int time = 0; time < times; ++time) {
        for (int index = 0; index < kCount; ++index) mine[index] = time + index + rank;
        MPI_Allgather(mine, kCount, MPI_DOUBLE, all, kCount, MPI_DOUBLE, MPI_COMM_WORLD);
        expect(all[0] == time && all[size * kCount - 1] == time + kCount + size - 2, "a long allgather");
        MPI_Allreduce(mine, all, kCount, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        expect(2 * all[7] == size * (2 * time + 13 + size), "a long sum");
    }
    free(mine);
    free(all);
}

// Rank 1 reaches the collective only after a receive that needs rank 0's library to keep working. The strided type
// keeps the receiver from fetching the message by itself.
static void pending_send(int unused) {
    (void)unused;
    enum { kCount = 1 << 19 };
    int* message = calloc(2 * kCount, sizeof *message);
    MPI_Datatype strided;
    MPI_Type_vector(kCount, 1, 2, MPI_INT, &strided);
    MPI_Type_commit(&strided);
    each_collective(1);
    // Unreceived messages lie around all the while.
    MPI_Request notes[2];
    for (int to = 0; to < 2; ++to) MPI_Isend(NULL, 0, MPI_INT, (rank + to) % size, to, MPI_COMM_WORLD, &notes[to]);
    for (int round = 0; round < 3; ++round) {
        MPI_Request request = MPI_REQUEST_NULL;
        int value = 0;
        if (rank == 0) MPI_Isend(message, 1, strided, 1, 2, MPI_COMM_WORLD, &request);
        if (rank == 1) MPI_Recv(message, 1, strided, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (round == 0) MPI_Barrier(MPI_COMM_WORLD);
        if (round == 1) MPI_Bcast(&value, 1, MPI_INT, 1, MPI_COMM_WORLD);
        if (round == 2) count_ranks(MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    for (int tag = 0; tag < 2; ++tag) {
        MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&notes[tag], MPI_STATUS_IGNORE);
    }
    MPI_Type_free(&strided);
    free(message);
}

static void print_footprint(void) {
    long resident = 0;
    int mappings = 0;
    int descriptors = 0;
    char line[4096];
    FILE* file = fopen("/proc/self/smaps", "r");
    while (fgets(line, sizeof line, file) != NULL) {
        if (strncmp(line, "Rss:", 4) != 0) continue;
        resident += atol(line + 4);
        ++mappings;
    }
    fclose(file);
    DIR* folder = opendir("/proc/self/fd");
    while (readdir(folder) != NULL) ++descriptors;
    closedir(folder);
    if (rank == 0) printf("%ld %d %d\n", resident, mappings, descriptors);
}

// Prints resident KiB, mappings and descriptors, after a tenth of the communicators and after all.
static void churn(int communicators) {
    for (int made = 1; made <= communicators; ++made) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        count_ranks(comm);
        MPI_Comm_free(&comm);
        if (made == communicators / 10 || made == communicators) print_footprint();
    }
}

// That many communicators with one call each, then one with that many calls, and a last one.
static void brief_then_long(int number) {
    for (int made = 0; made < number + 2; ++made) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        for (int call = 0; call < (made == number ? number : 1); ++call) count_ranks(comm);
        MPI_Comm_free(&comm);
    }
}

static void hoard(int communicators) {
    MPI_Comm* comms = calloc((size_t)communicators, sizeof(MPI_Comm));
    for (int made = 0; made < communicators; ++made) {
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[made]);
        count_ranks(comms[made]);
    }
    for (int made = 0; made < communicators; ++made) MPI_Comm_free(&comms[made]);
    free(comms);
}

static int count_on_delete(MPI_Comm comm, int key, void* value, void* extra) {
    (void)key, (void)value, (void)extra;
    count_ranks(comm == MPI_COMM_SELF ? MPI_COMM_WORLD : comm);
    return MPI_SUCCESS;
}

// Collectives inside MPI_Comm_free and MPI_Finalize, from attributes that ranks set at different times.
static void callbacks(int rounds) {
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_on_delete, &key, NULL);
    if (rank == 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    for (int round = 0; round < rounds; ++round) {
        MPI_Comm comm;
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        if (rank == 0) MPI_Comm_set_attr(comm, key, NULL);
        count_ranks(comm);
        if (rank != 0) MPI_Comm_set_attr(comm, key, NULL);
        MPI_Comm_free(&comm);
    }
    if (rank != 0) MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

// Prints the error class of each wrong call.
static void errors(int unused) {
    (void)unused;
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    double in = 0;
    double out = 0;
    const int codes[] = {
        MPI_Barrier(MPI_COMM_NULL),
        MPI_Bcast(&in, 1, MPI_DOUBLE, size, MPI_COMM_WORLD),
        MPI_Bcast(&in, -1, MPI_DOUBLE, 0, MPI_COMM_WORLD),
        MPI_Bcast(&in, 1, MPI_DATATYPE_NULL, 0, MPI_COMM_WORLD),
        MPI_Reduce(&in, &out, 1, MPI_DOUBLE, MPI_SUM, -1, MPI_COMM_WORLD),
        MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_BAND, MPI_COMM_WORLD),
        MPI_Allreduce(&in, &out, 1, MPI_DOUBLE, MPI_OP_NULL, MPI_COMM_WORLD),
        MPI_Allreduce(&in, MPI_IN_PLACE, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD),
        MPI_Allgather(&in, 1, MPI_DOUBLE, &out, -1, MPI_DOUBLE, MPI_COMM_WORLD),
    };
    for (size_t call = 0; call < sizeof codes / sizeof *codes; ++call) {
        int class = 0;
        MPI_Error_class(codes[call], &class);
        if (rank == 0) printf("%d\n", class);
    }
    each_collective(1);
}

// The library's I/O layer calls collectives itself.
static void file_io(int unused) {
    (void)unused;
    MPI_File file;
    int last = -1;
    MPI_File_open(MPI_COMM_WORLD, "ranks.bin", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, rank * 4, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_File_read_at_all(file, (size - 1) * 4, &last, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    expect(last == size - 1, "collective I/O");
}

// Prints its pid, and stays in collectives until it is killed.
static void linger(int seconds) {
    each_collective(1);
    printf("%d\n", getpid());
    fflush(stdout);
    for (int tenth = 0; tenth < 10 * seconds; ++tenth) {
        if (rank == 0) usleep(100000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

// Writes "rank, its node, memfd, offset, page's node" for each page of a memfd. The node is negative if it is unused.
static void pages(int count) {
    double* data = calloc((size_t)count, sizeof *data);
    each_collective(20);
    for (int time = 0; time < 10; ++time) MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    free(data);
    unsigned own_node = 0;
    syscall(SYS_getcpu, NULL, &own_node, NULL);
    char line[4096];
    snprintf(line, sizeof line, "pages.%d", rank);
    FILE* out = fopen(line, "w");
    FILE* maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps) != NULL) {
        char* name = strstr(line, "/memfd:");
        if (name == NULL) continue;
        name[strcspn(name, " \n")] = '\0';
        char* dash = NULL;
        const unsigned long begin = strtoul(line, &dash, 16);
        const unsigned long end = strtoul(dash + 1, &dash, 16);
        const unsigned long offset = strtoul(dash + strlen(" rw-s "), NULL, 16);
        for (unsigned long page = begin; page < end; page += (unsigned long)getpagesize()) {
            int node = -1;
            syscall(SYS_move_pages, 0, 1, &page, NULL, &node, 0);
            fprintf(out, "%d %u %s %lu %d\n", rank, own_node, name, offset + page - begin, node);
        }
    }
    fclose(maps);
    fclose(out);
}

// After its first collectives the program loads a GPU driver, and passes memory that only the MPI library can reach.
static void late_gpu(int count) {
    each_collective(1);
    expect(dlopen("./libcuda.so.1", RTLD_NOW) != NULL, "loading the driver");
    int* mine = calloc((size_t)count, sizeof *mine);
    int* all = calloc((size_t)count * (size_t)size, sizeof *all);
    const int last = count - 1;
    mine[last] = rank + 1;
    MPI_Allgather(on_device(mine), count, MPI_INT, on_device(all), count, MPI_INT, MPI_COMM_WORLD);
    expect(all[last] == 1 && all[count * size - 1] == size, "gathering on the device");
    MPI_Reduce(on_device(mine), on_device(all), count, MPI_INT, MPI_MAX, 0, MPI_COMM_WORLD);
    MPI_Bcast(on_device(all), count, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, on_device(mine), count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    expect(all[last] == size && mine[last] == size * (size + 1) / 2, "reducing on the device");
    free(mine);
    free(all);
}

// The job starts one more process, which has no preload, and merges with it.
static void spawn(int unused) {
    (void)unused;
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    const int is_child = other != MPI_COMM_NULL;
    if (!is_child) {
        char program[4096] = "";
        expect(readlink("/proc/self/exe", program, sizeof program - 1) > 0, "finding the program");
        char* arguments[] = {"-u", "LD_PRELOAD", program, "spawn", NULL};
        MPI_Comm_spawn("env", arguments, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, MPI_ERRCODES_IGNORE);
    }
    MPI_Comm merged = MPI_COMM_NULL;
    MPI_Intercomm_merge(other, is_child, &merged);
    MPI_Comm_size(merged, &size);
    count_ranks(merged);
    MPI_Comm_free(&merged);
    MPI_Comm_disconnect(&other);
}

int main(int argc, char** argv) {
    static const struct {
        const char* name;
        void (*run)(int number);
    } situations[] = {{"each", each_collective},
                      {"pending-send", pending_send},
                      {"churn", churn},
                      {"hoard", hoard},
                      {"callbacks", callbacks},
                      {"errors", errors},
                      {"file-io", file_io},
                      {"linger", linger},
                      {"late-gpu", late_gpu},
                      {"spawn", spawn},
                      {"pages", pages},
                      {"brief-then-long", brief_then_long},
                      {"long-messages", long_messages}};
    for (size_t at = 0; argc > 1 && at < sizeof situations / sizeof *situations; ++at) {
        if (strcmp(argv[1], situations[at].name) != 0) continue;
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &size);
        situations[at].run(argc > 2 ? atoi(argv[2]) : 1);
        return MPI_Finalize();
    }
    fputs("usage: situations NAME [NUMBER]\n", stderr);
    return 2;
}
