#pragma once

#include <stddef.h>

// Prints a line with the name, the KiB of huge pages in the mappings that hold the memory, and a letter for each of its
// whole pages, as write_nodes gives them.
void report_pages(const char* name, const void* memory, size_t size);
