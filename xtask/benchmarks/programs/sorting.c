/* The same merge sort as std.sort, since qsort would pay for a call at each comparison. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

enum { COUNT = 500000 };

static void insertion_sort(int64_t *items, long count) {
    for (long next = 1; next < count; next++) {
        int64_t item = items[next];
        long at = next;
        for (; at > 0 && item < items[at - 1]; at--) items[at] = items[at - 1];
        items[at] = item;
    }
}

static void merge_sort(int64_t *items, long count, int64_t *spare) {
    if (count <= 12) {
        insertion_sort(items, count);
        return;
    }
    long middle = count / 2, left = 0, right = middle, to = 0;
    merge_sort(items, middle, spare);
    merge_sort(items + middle, count - middle, spare);
    if (items[middle] >= items[middle - 1]) return;
    memcpy(spare, items, middle * sizeof *items);
    while (left < middle && right < count) {
        int64_t a = spare[left], b = items[right];
        items[to++] = b < a ? b : a;
        right += b < a;
        left += b >= a;
    }
    memcpy(items + to, spare + left, (middle - left) * sizeof *items);
}

int main(void) {
    int64_t *numbers = malloc(COUNT * sizeof *numbers);
    unsigned long long checksum = 0;
    for (int round = 0; round < 6; round++) {
        for (long i = 0; i < COUNT; i++) numbers[i] = random_next();
        int64_t *spare = malloc(COUNT / 2 * sizeof *spare);
        merge_sort(numbers, COUNT, spare);
        free(spare);
        for (long i = 0; i < COUNT; i++) checksum = checksum * 31 + numbers[i];
    }
    printf("%llu\n", checksum);
}
