// Gives the RDMA device tables that are mapped from files: mpirun -np 2 sealed_buffers. Rank 1 prints what arrived.

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "test-apps/hazards/common.h"
#include "test-apps/replication/tables.h"

enum { kTableSize = 3 << 20, kMessageWords = 8 << 10, kFirstWord = (1 << 20) / 8 };

static int rank;

static void transfer(uint64_t* table, uint64_t seed) {
    if (rank == 0) {
        MPI_Send(table + kFirstWord, kMessageWords, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD);
        return;
    }
    MPI_Recv(table + kFirstWord, kMessageWords, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    size_t wrong = 0;
    for (size_t i = kFirstWord; i < kFirstWord + kMessageWords; ++i)
        wrong += read_word(table, i) != table_word(seed, i);
    printf("%zu wrong\n", wrong);
}

// MPI has cached a registration of the address, whose pages have been replaced since.
static void reuse_registered_address(void) {
    uint64_t* buffer = load_table(kTableSize, rank == 0 ? 1 : 2);
    transfer(buffer, 1);
    CHECK(status_kib("VmPin:") > 0);
    const uintptr_t address = (uintptr_t)buffer;
    free(buffer);

    uint64_t* table = load_table(kTableSize, rank == 0 ? 3 : 4);
    CHECK((uintptr_t)table == address);
    await_file_backed(table + kFirstWord);
    transfer(table, 3);
}

// The same, but the block is not freed: it is sealed once the transfer has ended.
static void reuse_registered_table(void) {
    uint64_t* table = load_table(kTableSize, rank == 0 ? 7 : 8);
    transfer(table, 7);
    await_file_backed(table + kFirstWord);
    for (size_t i = 0; i < kTableSize / 8 && rank == 0; ++i) table[i] = table_word(9, i);
    transfer(table, 9);
}

// As NCCL does, it takes the function from the library's own handle. The device refuses pages that are read-only.
static void register_past_any_wrapper(void) {
    uint64_t* table = load_table(kTableSize, 5);
    await_file_backed(table + kFirstWord);
    struct ibv_mr* (*register_memory)(struct ibv_pd*, void*, size_t, int) = NULL;
    *(void**)&register_memory = dlvsym(open_plugin("libibverbs.so.1", RTLD_NOW), "ibv_reg_mr", "IBVERBS_1.1");
    struct ibv_pd* domain = ibv_alloc_pd(ibv_open_device(ibv_get_device_list(NULL)[0]));
    CHECK(register_memory(domain, table + kFirstWord, kMiB / 16, IBV_ACCESS_LOCAL_WRITE) != NULL);
    // By the time that a newer table is mapped, this one would be again.
    await_file_backed(load_table(2 * kTableSize, 6) + kTableSize / 8);
    puts(is_file_backed(table + kFirstWord) ? "replaced" : "kept");
}

int main(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    reuse_registered_address();
    reuse_registered_table();
    if (rank == 1) register_past_any_wrapper();
    return MPI_Finalize();
}
