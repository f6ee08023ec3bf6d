/* The results of `viv compare`, and the page that draws them. */
#ifndef CLI_COMPARISON_H
#define CLI_COMPARISON_H

#include "cli/pairs.h"

enum system {
    SYSTEM_ACOUSTIC,
    SYSTEM_RATIO, /* equation 1 as it is */
    SYSTEM_IDIOLECT,
    SYSTEM_SUM,
    SYSTEM_PRODUCT,
    SYSTEM_LINEAR, /* this and the rest are machines */
    SYSTEM_POLYNOMIAL,
    SYSTEM_NARROW,
    SYSTEM_RBF,
    SYSTEM_WIDE,
    SYSTEMS,
};

extern const struct system_plan {
    const char *name;
    struct fusion_kernel kernel;
} system_plans[SYSTEMS];

/* How much text is enrolled. The last is the whole again, with impostors who never enrolled. */
enum condition { TEXT_THIRD, TEXT_HALF, TEXT_WHOLE, TEXT_STRANGERS, CONDITIONS };

struct comparison {
    struct pairs pairs; /* left with TEXT_WHOLE's scores */
    char conditions[CONDITIONS][32];
    struct metrics results[CONDITIONS][SYSTEMS];
};

bool comparison_write(FILE *stream, const char *title, const struct comparison *comparison,
                      struct error *err);

#endif
