// Builds and frees trees, with a free list for each size over a global of 100 MiB.
#include <stdio.h>
#include <string.h>

typedef struct Node { struct Node *left, *right; long words; } Node;

static _Alignas(8) char heap[100 << 20];
static long used;
static Node *unused[16];

static Node *allocate(long words) {
    Node *node = unused[words];
    if (node) {
        unused[words] = node->left;
    } else {
        node = (Node *)(heap + used);
        used += words * 8;
    }
    memset(node, 0, words * 8);
    return node;
}

static Node *build(long depth) {
    Node *node = allocate(depth + 3);
    node->words = depth + 3;
    if (depth) {
        node->left = build(depth - 1);
        node->right = build(depth - 1);
    }
    return node;
}

static long release(Node *node) {
    if (!node) return 0;
    long below = release(node->left);
    below += release(node->right);
    long words = node->words;
    node->left = unused[words];
    unused[words] = node;
    return below + words;
}

int main(void) {
    long sum = 0;
    for (long i = 0; i < 3000; i++) sum += release(build(12));
    printf("(Done %ld)\n", sum);
}
