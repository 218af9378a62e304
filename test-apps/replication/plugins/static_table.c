#include <stdint.h>

uint64_t plugin_table[1 << 19];
