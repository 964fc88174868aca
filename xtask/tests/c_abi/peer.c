/* The C side of the ABI test. Built with -O2, gcc leaves junk above a small integer wherever the
   ABI lets it, so every small value here is cut from a wider one that it cannot see. */

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#define MANY                                                                                      \
    int8_t a, double b, uint16_t c, float d, int32_t e, double f, uint8_t g, float h, int64_t i, \
        double j, int16_t k, float l, bool m, double n, uint32_t o, float p, int8_t q, float r,  \
        uint16_t s, double t, const char *u, int16_t v
#define SMALL int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t f, bool g

struct record { uint8_t tag; double weight; int16_t counts[3]; const char *name; float ratio; };

void lace_small(SMALL);
void lace_many(MANY);
int8_t lace_i8(int64_t);
uint16_t lace_u16(int64_t);
bool lace_is_odd(int64_t);
float lace_halve(float);
const char *lace_name(const struct record *);

static volatile int64_t junk = 0x123456789abcdef1;
int32_t c_counter = 41;

int8_t c_i8(int64_t x) { return x; }
uint8_t c_u8(int64_t x) { return x; }
int16_t c_i16(int64_t x) { return x; }
uint16_t c_u16(int64_t x) { return x; }
int32_t c_i32(int64_t x) { return x; }
uint32_t c_u32(int64_t x) { return x; }
bool c_less(int64_t a, int64_t b) { return a < b; }
float c_scale(float a, double b) { return a * b; }
uint8_t c_next_color(uint8_t color) { return color + 1; }
const char *c_find(const char *text, int32_t byte) { return strchr(text, byte); }
void c_count(void) { c_counter++; }

void c_small(SMALL) { printf("c %d %u %d %u %d %u %d\n", a, b, c, d, e, f, g); }

void c_many(MANY) {
    printf("c %d %.1f %u %.1f %d %.1f %u %.1f %lld %.1f %d %.1f %d %.1f %u %.1f "
           "%d %.1f %u %.1f %s %d\n",
           a, b, c, d, e, f, g, h, (long long)i, j, k, l, m, n, o, p, q, r, s, t, u, v);
}

size_t c_fill(struct record *record) {
    *record = (struct record){7, 2.5, {-1, 2, -3}, "record", 0.25f};
    return sizeof *record;
}

double c_sum(const char *kinds, ...) {
    va_list values;
    va_start(values, kinds);
    double sum = 0;
    for (; *kinds; kinds++) {
        sum += *kinds == 'i' ? va_arg(values, int)
             : *kinds == 'l' ? va_arg(values, int64_t)
                             : va_arg(values, double);
    }
    va_end(values);
    return sum;
}

double c_apply(double (*callback)(int8_t, float)) { return callback ? callback(junk, 1.5f) : -1; }

int16_t (*c_choose(void))(int64_t) { return c_i16; }

/* Keeps integers and floats in the registers that a callee must preserve. */
double c_across(void (*callback)(void)) {
    int64_t a = junk & 1, b = junk & 3, c = junk & 15, d = junk & 31, e = junk & 63, f = junk & 127;
    double w = junk & 255, x = junk & 511, y = junk & 1023, z = junk & 2047;
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f));
    callback();
    return a + b + c + d + e + f + w + x + y + z;
}

void c_calls_lace(void) {
    lace_small(junk, junk, junk, junk, junk, junk, junk > 0);
    lace_many(junk, 1.5, junk, 2.5f, junk, 3.5, junk, 4.5f, junk, 5.5, junk, 6.5f, junk > 0,
              7.5, junk, 8.5f, junk, 9.5f, junk, 10.5, "last", junk);
    struct record record = {.name = "named"};
    printf("c %d %u %d %.2f %s %d\n", lace_i8(junk), lace_u16(junk), lace_is_odd(junk),
           lace_halve(0.5f), lace_name(&record), lace_name(NULL) == NULL);
}
