#include <math.h>
#include <stdio.h>

#include "random.h"

static const double STEP = 0.001;

struct body { double position[3], velocity[3], mass; };

static void advance(struct body *bodies, int count) {
    for (struct body *a = bodies; a < bodies + count; a++) {
        for (struct body *b = a + 1; b < bodies + count; b++) {
            double gap[3];
            for (int axis = 0; axis < 3; axis++) gap[axis] = a->position[axis] - b->position[axis];
            double square = gap[0] * gap[0] + gap[1] * gap[1] + gap[2] * gap[2];
            double pull = STEP / (square * sqrt(square));
            for (int axis = 0; axis < 3; axis++) {
                a->velocity[axis] -= gap[axis] * b->mass * pull;
                b->velocity[axis] += gap[axis] * a->mass * pull;
            }
        }
    }
    for (struct body *body = bodies; body < bodies + count; body++) {
        for (int axis = 0; axis < 3; axis++) body->position[axis] += STEP * body->velocity[axis];
    }
}

int main(void) {
    struct body bodies[5];
    for (struct body *body = bodies; body < bodies + 5; body++) {
        for (int axis = 0; axis < 3; axis++) {
            body->position[axis] = random_next() % 2000 / 100.0;
            body->velocity[axis] = random_next() % 100 / 200.0;
        }
        body->mass = 1 + random_next() % 10;
    }
    for (int step = 0; step < 4000000; step++) advance(bodies, 5);
    printf("%.6f\n", bodies[0].position[0]);
}
