/* The same design as std.map: entries in order of insertion, found through tagged slots. */

#include <stdio.h>
#include <stdlib.h>

#include "random.h"

enum { KEYS = 200000, ROUNDS = 10000000 };

struct entry { int64_t key, value; };
struct map { struct entry *entries; uint32_t *slots; uint32_t count, size; };

static uint64_t hash(uint64_t key) {
    uint64_t product = (key ^ key >> 32) * 0x9e3779b97f4a7c15u;
    return product ^ product >> 32;
}

static uint32_t tag(const struct map *map, int64_t key) {
    return hash(key) >> 32 & ~(map->size - 1);
}

/* The key's slot, or the empty one where it would go. */
static uint32_t *probe(const struct map *map, int64_t key) {
    uint32_t mask = map->size - 1;
    for (uint32_t at = hash(key) & mask;; at = (at + 1) & mask) {
        uint32_t *slot = &map->slots[at], number = *slot ^ tag(map, key);
        if (!*slot || (number <= mask && map->entries[number - 1].key == key)) return slot;
    }
}

static int64_t *value(const struct map *map, uint32_t slot) {
    return &map->entries[(slot & (map->size - 1)) - 1].value;
}

static void grow(struct map *map) {
    map->size = map->size ? 2 * map->size : 8;
    map->entries = realloc(map->entries, map->size / 2 * sizeof *map->entries);
    free(map->slots);
    map->slots = calloc(map->size, sizeof *map->slots);
    for (uint32_t i = 0; i < map->count; i++) {
        *probe(map, map->entries[i].key) = tag(map, map->entries[i].key) | (i + 1);
    }
}

static int64_t *find_or_put(struct map *map, int64_t key) {
    if (map->count >= map->size / 2) grow(map);
    uint32_t *slot = probe(map, key);
    if (!*slot) {
        map->entries[map->count++] = (struct entry){key, 0};
        *slot = tag(map, key) | map->count;
    }
    return value(map, *slot);
}

int main(void) {
    struct map counts = {0};
    for (int i = 0; i < ROUNDS; i++) ++*find_or_put(&counts, random_next() % KEYS);
    long long total = 0;
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t slot = *probe(&counts, random_next() % (2 * KEYS));
        if (slot) total += *value(&counts, slot);
    }
    printf("%u %lld\n", counts.count, total);
}
