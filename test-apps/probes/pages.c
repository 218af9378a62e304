#include "test-apps/probes/pages.h"

#include <fcntl.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

char* write_nodes(char* letters, const void* block, size_t size) {
    const uintptr_t page = (uintptr_t)getpagesize(), end = (uintptr_t)block + size;
    for (uintptr_t address = (uintptr_t)block & -page; address < end;) {
        uintptr_t pages[256];
        int nodes[COUNT(pages)];
        size_t count = 0;
        for (; count < COUNT(pages) && address < end; address += page) pages[count++] = address;
        const bool answered = syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0) == 0;
        for (size_t at = 0; at < count; ++at) *letters++ = (char)(answered && nodes[at] >= 0 ? '0' + nodes[at] : '-');
    }
    return letters;
}

// Negative if the kernel has listed some addresses twice, as it does when mappings are joined between two reads.
static long try_mapping_kib(const char* label, const void* block, size_t size) {
    static char text[4 << 20];
    const int file = open("/proc/self/smaps", O_RDONLY);
    size_t length = 0;
    for (ssize_t got; (got = read(file, text + length, sizeof text - 1 - length)) > 0;) length += (size_t)got;
    CHECK(close(file) == 0);
    text[length] = '\0';

    long sum = 0;
    bool holds_block = false;
    uintptr_t end = 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char* after = NULL;
        const uintptr_t start = strtoul(line, &after, 16);
        if (*after == '-') {
            if (start < end) return -1;
            end = strtoul(after + 1, NULL, 16);
            holds_block = start < (uintptr_t)block + size && (uintptr_t)block < end;
        } else if (holds_block && strncmp(line, label, strlen(label)) == 0) {
            sum += strtol(line + strlen(label), NULL, 10);
        }
    }
    return sum;
}

long mapping_kib(const char* label, const void* block, size_t size) {
    long sum = -1;
    while (sum < 0) sum = try_mapping_kib(label, block, size);
    return sum;
}
