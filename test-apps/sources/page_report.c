#include "test-apps/sources/page_report.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "test-apps/probes/pages.h"

void report_pages(const char* name, const void* memory, size_t size) {
    const uintptr_t page = (uintptr_t)getpagesize();
    const uintptr_t begin = ((uintptr_t)memory + page - 1) & -page, end = ((uintptr_t)memory + size) & -page;
    char* letters = calloc(size / page + 1, 1);
    write_nodes(letters, (const void*)begin, end - begin);
    const long huge = mapping_kib("AnonHugePages:", memory, size) + mapping_kib("ShmemPmdMapped:", memory, size);
    printf("%s %ld %s\n", name, huge, letters);
    fflush(stdout);
    free(letters);
}
