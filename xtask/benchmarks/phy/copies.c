// Assigns, passes and returns records of 24 and 200 bytes.
#include <stdio.h>

typedef struct { long a, b, c; } Small;
typedef struct { long key; Small parts[8]; } Large;

static Large table[256];

static Small turn(Small from, long key) {
    return (Small){from.b + key, from.c ^ key, from.a * 3};
}

static Small pick(Large from, long index) {
    return turn(from.parts[index & 7], from.key);
}

int main(void) {
    long sum = 0;
    for (long i = 0; i < 20000000; i++) {
        Large large = table[i & 255];
        large.key = i;
        Small small = pick(large, sum);
        sum += small.a;
        long to = i * 37 & 255;
        table[to] = table[sum & 255];
        table[to].parts[i & 7] = small;
    }
    printf("(Done %ld)\n", sum & 0xffffffff);
}
