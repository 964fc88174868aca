#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

enum { MODULUS = 1000003 };

struct parser { const char *at; };

static char *generate(char *out, int depth) {
    if (depth == 0 || random_next() % 4 == 0) {
        return out + sprintf(out, "%d", (int)(random_next() % 100000));
    }
    out = generate(stpcpy(out, "("), depth - 1);
    out = stpcpy(out, random_next() % 2 == 0 ? " + " : " * ");
    return stpcpy(generate(out, depth - 1), ")");
}

static bool take(struct parser *parser, char symbol) {
    while (*parser->at == ' ' || *parser->at == '\n') parser->at++;
    if (*parser->at != symbol) return false;
    parser->at++;
    return true;
}

static int64_t sum(struct parser *parser);

static int64_t operand(struct parser *parser) {
    int64_t value = 0;
    if (take(parser, '(')) {
        value = sum(parser);
        take(parser, ')');
        return value;
    }
    while (*parser->at >= '0' && *parser->at <= '9') value = value * 10 + (*parser->at++ - '0');
    return value;
}

static int64_t product(struct parser *parser) {
    int64_t value = operand(parser);
    while (take(parser, '*')) value = value * operand(parser) % MODULUS;
    return value;
}

static int64_t sum(struct parser *parser) {
    int64_t value = product(parser);
    while (take(parser, '+')) value = (value + product(parser)) % MODULUS;
    return value;
}

int main(void) {
    char *source = malloc(20000 * 200), *end = source;
    for (int i = 0; i < 20000; i++) end = stpcpy(generate(end, 4), " +\n");
    end = stpcpy(end, "0;");
    long long total = 0;
    for (int round = 0; round < 60; round++) total += sum(&(struct parser){source});
    printf("%td %lld\n", end - source, total);
}
