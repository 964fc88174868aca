// Appends runs of up to 1,920 bytes to a string, most of them short.
#include <stdio.h>
#include <string.h>

typedef struct { long length; unsigned char *bytes; } String;

static unsigned char source[65536], buffer[65536];

static void append(String *to, unsigned char *from, long count) {
    memcpy(to->bytes + to->length, from, count);
    to->length += count;
}

int main(void) {
    String text = {0, buffer};
    unsigned long random = 0;
    long sum = 0;
    for (long i = 0; i < 30000000; i++) {
        random = random * 6364136223846793005 + 1;
        long at = random >> 50;
        append(&text, source + at, (at & 15) << (i >> 10 & 7));
        if (text.length > 16384) {
            source[at] = i;
            sum += buffer[at];
            text.length = 0;
        }
    }
    printf("(Done %ld)\n", sum);
}
