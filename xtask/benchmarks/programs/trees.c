/* Allocates from a bump arena, since malloc and free for each node would be far slower. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum { ARENA_SIZE = 8 << 20 };

struct node { struct node *left, *right; int64_t value; };
struct arena { char *start, *next, *end; };

static void *allocate(struct arena *arena, size_t size) {
    if ((size_t)(arena->end - arena->next) < size) abort();
    arena->next += size;
    return arena->next - size;
}

static struct node *build(struct arena *arena, int64_t depth, int64_t value) {
    if (depth == 0) return NULL;
    struct node *left = build(arena, depth - 1, value + 1);
    struct node *right = build(arena, depth - 1, value + 2);
    struct node *node = allocate(arena, sizeof *node);
    *node = (struct node){left, right, value};
    return node;
}

static int64_t sum(const struct node *node) {
    return node ? node->value + sum(node->left) + sum(node->right) : 0;
}

int main(void) {
    char *memory = malloc(ARENA_SIZE);
    struct arena arena = {memory, memory, memory + ARENA_SIZE};
    long long total = 0;
    for (int round = 0; round < 2000; round++) {
        total += sum(build(&arena, 8 + round % 9, round));
        arena.next = arena.start;
    }
    printf("%lld\n", total);
}
