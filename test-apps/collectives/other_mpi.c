// An MPI library of one rank that nobody has heard of, or, with PROGRAM defined, a program that uses it.
#include <stdio.h>
#include <string.h>

int MPI_Allreduce(const void* send, void* receive, int count, long item_bytes, long op, long comm);

#ifdef PROGRAM
// The library lacks this one, so the program uses it only if it is there.
__attribute__((weak)) int MPI_Allreduce_c(const void*, void*, long, long, long, long);

int main(void) {
    const int mine = 42;
    int sums[2] = {0, 0};
    int status = MPI_Allreduce(&mine, &sums[0], 1, sizeof mine, 1L << 40, 2L << 40);
    status |= MPI_Allreduce_c ? MPI_Allreduce_c(&mine, &sums[1], 1, sizeof mine, 1L << 40, 2L << 40)
                              : MPI_Allreduce(&mine, &sums[1], 1, sizeof mine, 1L << 40, 2L << 40);
    printf("%d %d\n", sums[0], sums[1]);
    return status;
}
#else
int PMPI_Get_library_version(char* version, int* length) {
    *length = sprintf(version, "Other MPI 1.0");
    return 0;
}

int MPI_Allreduce(const void* send, void* receive, int count, long item_bytes, long op, long comm) {
    memcpy(receive, send, (size_t)(count * item_bytes));
    return op == 1L << 40 && comm == 2L << 40 ? 0 : 1;
}
#endif
