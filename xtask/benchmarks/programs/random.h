/* The same numbers as random.lace gives. */

#include <stdint.h>

static uint64_t random_state = 1;

static inline int64_t random_next(void) {
    random_state = random_state * 6364136223846793005u + 1442695040888963407u;
    return random_state >> 33;
}
