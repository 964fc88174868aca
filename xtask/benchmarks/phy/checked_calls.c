// Recursion in which every call may fail. As in NimSkull's C, a global flag says that one has.
#include <stdbool.h>
#include <stdio.h>

static bool has_failed;

static long add(long a, long b) {
    long sum;
    if (__builtin_add_overflow(a, b, &sum)) has_failed = true;
    return sum;
}

static long walk(long depth, long leaf) {
    if (depth < 2) return leaf;
    long left = walk(depth - 1, leaf);
    if (__builtin_expect(has_failed, false)) return 0;
    long right = walk(depth - 2, depth);
    if (__builtin_expect(has_failed, false)) return 0;
    return add(left, right);
}

int main(void) {
    long sum = walk(39, 1);
    printf("(Done %ld)\n", has_failed ? 0 : sum);
}
