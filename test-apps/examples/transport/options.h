/* The example's command line. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct options {
    int64_t servers, nuclides, mesh, particles, batches;
    int mode;
    const char* checkpoint; /* or NULL */
    const char* output;     /* or NULL */
};

/* False if the line is bad. With `speak`, says why. */
bool parse_options(int argc, char** argv, bool speak, struct options* options);
