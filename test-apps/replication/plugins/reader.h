// A plugin that reads the start of a file into memory, each in a way of its own.
#pragma once

#include <stddef.h>

void read_into(void* target, size_t size, int file);
