// Linked statically, so that no preload can reach it.
#include <stdio.h>

int main(void) {
    puts("done");
}
