// Tables with known contents, and what the kernel says of them.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Allocates `size` bytes and fills them with table_word.
uint64_t* load_table(size_t size, uint64_t seed);
// The same for one word every `step` bytes. The rest stays untouched.
uint64_t* load_sparse_table(size_t size, size_t step);
uint64_t table_word(uint64_t seed, size_t index);

// Loads that stay in one function each, however the caller is compiled.
uint64_t read_word(const uint64_t* table, size_t index);
uint64_t sum_words(const uint64_t* table, size_t count);

// Whether the address lies in a mapping of a file.
bool is_file_backed(const void* address);
// Whether the process of that number may write to the address without a fault.
bool is_writable(int process, const void* address);
// Fails after two minutes.
void await_file_backed(const void* address);

void sleep_milliseconds(long count);
double seconds_now(void);
