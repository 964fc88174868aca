#include <stdint.h>
#include <stdio.h>

enum operation { PUSH, LOAD, STORE, ADD, MULTIPLY, HALVE, AND, LESS, JUMP, JUMP_IF_ZERO, HALT };
enum variable { START, VALUE, STEPS };
struct instruction { uint8_t operation; int32_t operand; };

static int64_t execute(const struct instruction *code, int64_t input) {
    int64_t stack[16] = {0}, variables[] = {input, 0, 0}, top = 0, next = 0;
    for (;;) {
        struct instruction instruction = code[next++];
        int64_t operand = instruction.operand;
        switch (instruction.operation) {
        case PUSH: stack[++top] = operand; break;
        case LOAD: stack[++top] = variables[operand]; break;
        case STORE: variables[operand] = stack[top--]; break;
        case ADD: top--; stack[top] += stack[top + 1]; break;
        case MULTIPLY: top--; stack[top] *= stack[top + 1]; break;
        case HALVE: stack[top] /= 2; break;
        case AND: top--; stack[top] &= stack[top + 1]; break;
        case LESS: top--; stack[top] = stack[top] < stack[top + 1]; break;
        case JUMP: next = operand; break;
        case JUMP_IF_ZERO: if (stack[top--] == 0) next = operand; break;
        case HALT: return stack[top];
        default: __builtin_unreachable();
        }
    }
}

int main(int count, char **arguments) {
    struct instruction code[] = {
        {LOAD, START}, {JUMP_IF_ZERO, 32}, {LOAD, START}, {STORE, VALUE},
        {PUSH, 1}, {LOAD, VALUE}, {LESS, 0}, {JUMP_IF_ZERO, 27},
        {LOAD, STEPS}, {PUSH, 1}, {ADD, 0}, {STORE, STEPS},
        {LOAD, VALUE}, {PUSH, 1}, {AND, 0}, {JUMP_IF_ZERO, 23},
        {LOAD, VALUE}, {PUSH, 3}, {MULTIPLY, 0}, {PUSH, 1},
        {ADD, 0}, {STORE, VALUE}, {JUMP, 4},
        {LOAD, VALUE}, {HALVE, 0}, {STORE, VALUE}, {JUMP, 4},
        {LOAD, START}, {PUSH, -1}, {ADD, 0}, {STORE, START},
        {JUMP, 0},
        {LOAD, STEPS}, {HALT, 0},
    };
    printf("%lld\n", (long long)execute(code, 70000 * count));
}
