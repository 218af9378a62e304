#include "options.h"

#include <memplace/tally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "physics.h"

static const char kUsage[] =
    "usage: transport [OPTION VALUE]...\n"
    "  --servers N        ranks that hold the tally; with 0, every rank holds all of it (0)\n"
    "  --mode MODE        packed, nonblocking or blocking (packed)\n"
    "  --nuclides N       5 to 320, with six scores each (5)\n"
    "  --mesh N           cells along each axis, at least 3 (10)\n"
    "  --particles N      in each batch (2000)\n"
    "  --batches N        at least 2 (10)\n"
    "  --checkpoint FILE  written after each batch, and resumed if it exists\n"
    "  --output FILE      the results, for NumPy\n";

static bool parse_count(const char* text, int64_t least, int64_t most, int64_t* count) {
    char* end = NULL;
    *count = strtoll(text, &end, 10);
    return end != text && *end == '\0' && *count >= least && *count <= most;
}

static bool parse_mode(const char* text, int* mode) {
    static const char* const kNames[] = {[MEMPLACE_TALLY_PACKED] = "packed",
                                         [MEMPLACE_TALLY_NONBLOCKING] = "nonblocking",
                                         [MEMPLACE_TALLY_BLOCKING] = "blocking"};
    for (*mode = 0; *mode < (int)(sizeof kNames / sizeof *kNames); ++*mode) {
        if (strcmp(text, kNames[*mode]) == 0) return true;
    }
    return false;
}

static bool parse_option(const char* name, const char* value, struct options* options) {
    if (strcmp(name, "--servers") == 0) return parse_count(value, 0, INT32_MAX, &options->servers);
    if (strcmp(name, "--mode") == 0) return parse_mode(value, &options->mode);
    if (strcmp(name, "--nuclides") == 0) return parse_count(value, kFewestNuclides, kMostNuclides, &options->nuclides);
    if (strcmp(name, "--mesh") == 0) return parse_count(value, 3, 100000, &options->mesh);
    if (strcmp(name, "--particles") == 0) return parse_count(value, 1, INT32_MAX, &options->particles);
    if (strcmp(name, "--batches") == 0) return parse_count(value, 2, INT32_MAX, &options->batches);
    if (strcmp(name, "--checkpoint") == 0) return (options->checkpoint = value) != NULL;
    if (strcmp(name, "--output") == 0) return (options->output = value) != NULL;
    return false;
}

bool parse_options(int argc, char** argv, bool speak, struct options* options) {
    *options = (struct options){.nuclides = kFewestNuclides, .mesh = 10, .particles = 2000, .batches = 10};
    for (int i = 1; i < argc; i += 2) {
        const bool has_value = i + 1 < argc;
        if (has_value && parse_option(argv[i], argv[i + 1], options)) continue;
        if (speak)
            fprintf(stderr, "transport: cannot use %s %s\n%s", argv[i], has_value ? argv[i + 1] : "alone", kUsage);
        return false;
    }
    return true;
}
