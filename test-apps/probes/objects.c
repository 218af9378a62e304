// Usage: objects STEP...
// Follows a script over the objects a to h, each of which has its own allocating function: make_a and so on. Sizes are
// in MiB. Every step that reads an object also checks its contents.
//
//   new:X:SIZE  small:X:SIZE  zeroed:X:SIZE  map:X:SIZE   one block; many of 2 KiB; one by calloc; no heap at all
//   blank:X:SIZE  fill:X          one block that is not touched, until it is filled
//   grow:X:SIZE  free:X
//   read:X:TIMES  write:X:TIMES   goes over each cache line
//   loop:COUNT ... end            each round starts with a call of next_round; a negative count is in seconds
//   show                          a line of JSON with each object's bytes by node
//   await:X:NODE:PERCENT          until at least so much of it lies there
//   pin:CPU  run:COMMAND  close   `close` closes every descriptor but the standard three
//   fork                          parent and child each rewrite all objects, and must not see the other's writes
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "test-apps/hazards/common.h"

enum { kObjects = 8, kNodes = 64, kSmall = 2048, kMostBlocks = 1 << 15, kLine = 64, kMostPolls = 2400 };

static struct Object {
    size_t count, size, seed;
    char* blocks[kMostBlocks];
} objects[kObjects];
static int calls;  // keeps the functions below from ending in a jump

// NOLINTBEGIN(bugprone-macro-parentheses): it defines a function
#define MAKER(name)                                                                   \
    __attribute__((noipa)) static void* name(void* block, size_t size, bool zeroed) { \
        block = zeroed ? calloc(size, 1) : realloc(block, size);                      \
        CHECK(block != NULL && ++calls);                                              \
        return block;                                                                 \
    }
// NOLINTEND(bugprone-macro-parentheses)
MAKER(make_a)
MAKER(make_b)
MAKER(make_c)
MAKER(make_d)
MAKER(make_e)
MAKER(make_f)
MAKER(make_g)
MAKER(make_h)
static void* (*const makers[kObjects])(void*, size_t, bool) = {make_a, make_b, make_c, make_d,
                                                               make_e, make_f, make_g, make_h};

__attribute__((noipa)) static void next_round(void) {
    for (int turn = 0; turn < 16; ++turn) *(volatile int*)&calls += turn;
}

static void mark_all(struct Object* object, size_t seed) {
    object->seed = seed;
    for (size_t index = 0; index < object->count; ++index) mark(object->blocks[index], object->size, seed + index);
}

static void check(const struct Object* object) {
    for (size_t index = 0; index < object->count; ++index)
        CHECK(is_marked(object->blocks[index], object->size, object->seed + index));
}

// Adds each byte to the node where it lies. Returns how many bytes lie on none.
static size_t locate(const struct Object* object, double* by_node) {
    const size_t page = (size_t)getpagesize(), step = object->size < page ? object->size : page;
    const size_t per_block = object->size / (step ? step : 1), total = object->count * per_block;
    size_t nowhere = 0;
    for (size_t next = 0; next < total;) {
        char* pages[512];
        int nodes[COUNT(pages)];
        size_t count = 0;
        for (; count < COUNT(pages) && next < total; ++next)
            pages[count++] = object->blocks[next / per_block] + next % per_block * step;
        const bool answered = syscall(SYS_move_pages, 0, count, pages, NULL, nodes, 0) == 0;
        for (size_t at = 0; at < count; ++at) {
            if (answered && nodes[at] >= 0 && nodes[at] < kNodes) {
                by_node[nodes[at]] += (double)step;
            } else {
                nowhere += step;
            }
        }
    }
    return nowhere;
}

__attribute__((noipa)) static void go_over(const struct Object* object, long times, bool writes) {
    for (long time = 0; time < times; ++time) {
        for (size_t index = 0; index < object->count; ++index) {
            volatile char* const block = object->blocks[index];
            const size_t size = object->size;
            for (size_t at = 0; writes && at < size; at += kLine) block[at] = block[at];
            for (size_t at = 0; !writes && at < size; at += kLine) (void)block[at];
        }
    }
}

static void print_nodes(const char* name, const double* by_node, size_t nowhere) {
    printf("\"%s\": {", name);
    const char* separator = "";
    for (int node = 0; node < kNodes; ++node) {
        if (by_node[node] == 0) continue;
        printf("%s\"%d\": %.0f", separator, node, by_node[node]);
        separator = ", ";
    }
    if (nowhere > 0) printf("%s\"none\": %zu", separator, nowhere);
    printf("}");
}

static void show(void) {
    const char* separator = "";
    printf("{");
    for (int index = 0; index < kObjects; ++index) {
        if (objects[index].count == 0) continue;
        double by_node[kNodes] = {0};
        check(&objects[index]);
        const size_t nowhere = locate(&objects[index], by_node);
        printf("%s", separator);
        print_nodes((char[]){(char)('a' + index), '\0'}, by_node, nowhere);
        separator = ", ";
    }
    printf("}\n");
    fflush(stdout);
}

static void await(const struct Object* object, long node, long percent) {
    for (int poll = 0; poll < kMostPolls; ++poll, usleep(50 * 1000)) {
        double by_node[kNodes] = {0};
        locate(object, by_node);
        if (by_node[node] * 100 >= (double)percent * (double)(object->count * object->size)) return;
    }
    fail(__FILE__, __LINE__, "the pages did not come");
}

static void fork_and_rewrite(void) {
    int parent_has_written[2];
    CHECK(pipe(parent_has_written) == 0);
    const pid_t child = fork();
    CHECK(child >= 0);
    char sign = 0;
    if (child == 0) CHECK(read(parent_has_written[0], &sign, 1) == 1);
    for (struct Object* object = objects; object < objects + kObjects; ++object) {
        check(object);
        mark_all(object, object->seed + (child == 0 ? 1 : 2));
        for (size_t index = 0; child == 0 && index < object->count; ++index) free(object->blocks[index]);
    }
    if (child == 0) {
        check_and_free(mark(make_a(NULL, 4 * kMiB, false), 4 * kMiB, 7), 4 * kMiB, 7);
        exit(0);
    }
    int status = -1;
    CHECK(write(parent_has_written[1], &sign, 1) == 1 && waitpid(child, &status, 0) == child && status == 0);
    for (const struct Object* object = objects; object < objects + kObjects; ++object) check(object);
}

static void create(struct Object* object, const char* verb, size_t size) {
    const bool zeroed = strcmp(verb, "zeroed") == 0;
    object->size = strcmp(verb, "small") == 0 ? kSmall : size;
    object->count = size / object->size;
    CHECK(object->count <= kMostBlocks);
    for (size_t index = 0; index < object->count; ++index) {
        object->blocks[index] = strcmp(verb, "map") == 0
                                    ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                    : makers[object - objects](NULL, object->size, zeroed);
    }
    for (size_t at = 0; zeroed && at < size; at += kLine / 2) CHECK(object->blocks[0][at] == 0);
    if (strcmp(verb, "blank") != 0) mark_all(object, (size_t)calls);
}

static void act_on(struct Object* object, const char* verb, long first, long second) {
    if (strcmp(verb, "read") == 0 || strcmp(verb, "write") == 0) {
        go_over(object, first, verb[0] == 'w');
    } else if (strcmp(verb, "await") == 0) {
        await(object, first, second);
    } else if (strcmp(verb, "fill") == 0) {
        mark_all(object, 0);
    } else if (strcmp(verb, "free") == 0) {
        check(object);
        for (size_t index = 0; index < object->count; ++index) free(object->blocks[index]);
        object->count = 0;
    } else if (strcmp(verb, "grow") == 0) {
        object->blocks[0] = makers[object - objects](object->blocks[0], (size_t)first * kMiB, false);
        check(object);
        object->size = (size_t)first * kMiB;
        mark_all(object, object->seed);
    } else {
        create(object, verb, (size_t)first * kMiB);
    }
}

static void act(const char* step) {
    const size_t length = strcspn(step, ":");
    const char* argument = step + length + (step[length] != '\0');
    char verb[16] = "";
    CHECK(length < sizeof verb);
    memcpy(verb, step, length);
    if (strcmp(verb, "show") == 0) {
        show();
    } else if (strcmp(verb, "fork") == 0) {
        fork_and_rewrite();
    } else if (strcmp(verb, "run") == 0) {
        CHECK(system(argument) == 0);  // NOLINT(bugprone-command-processor): the script is the user's own
    } else if (strcmp(verb, "close") == 0) {
        for (int descriptor = 3; descriptor < 1024; ++descriptor) close(descriptor);
    } else if (strcmp(verb, "pin") == 0) {
        cpu_set_t set;
        CPU_ZERO(&set);
        CPU_SET(strtoul(argument, NULL, 10), &set);
        CHECK(sched_setaffinity(0, sizeof set, &set) == 0);
    } else {
        CHECK(argument[0] >= 'a' && argument[0] < 'a' + kObjects);
        char* rest = NULL;
        const long first = strtol(argument + 1 + (argument[1] != '\0'), &rest, 10);
        act_on(&objects[argument[0] - 'a'], verb, first, *rest == ':' ? strtol(rest + 1, NULL, 10) : 0);
    }
}

int main(int argc, char** argv) {
    int loop = 0;
    long rounds = 0;
    time_t started = 0;
    for (int at = 1; at < argc; ++at) {
        if (strncmp(argv[at], "loop:", 5) == 0) {
            rounds = strtol(argv[loop = at] + 5, NULL, 10);
            started = time(NULL);
            next_round();
        } else if (strcmp(argv[at], "end") != 0) {
            act(argv[at]);
        } else if (rounds < 0 ? time(NULL) - started < -rounds : --rounds > 0) {
            at = loop;
            next_round();
        }
    }
}
