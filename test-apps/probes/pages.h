// Asks the kernel where memory is. Nothing here calls malloc.
#pragma once

#include <stddef.h>

// Writes one letter for each page that the block touches: its node's digit, or '-' for a page that is not there.
// Returns the end of what it wrote.
char* write_nodes(char* letters, const void* block, size_t size);

// A figure from /proc/self/smaps, such as "Locked:", summed over the mappings that hold the block.
long mapping_kib(const char* label, const void* block, size_t size);
