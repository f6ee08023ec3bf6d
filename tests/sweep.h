/* Runs a flow again and again, failing its first allocation or I/O call, then its second, and so on
 * until one run meets no fault. Unless $VIVD_PROOFS is "full", it strides ever faster through them.
 * Under AddressSanitizer, a leak fails the program's exit. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include "tests/faults.h"
#include "tests/testing.h"

struct flow {
    const char *name;
    bool (*run)(struct error *err);
    void (*prepare)(void);   /* optional */
    void (*check)(bool ran); /* optional */
};

#define FLOW(function, ...) ((struct flow){#function, .run = (function), __VA_ARGS__})

static inline long long sweep_next(long long nth)
{
    const char *proofs = getenv("VIVD_PROOFS");
    return nth + 1 + (proofs && !strcmp(proofs, "full") ? 0 : nth * 2 / 3);
}

static inline void sweep(struct flow flow, atomic_llong *countdown)
{
    unsigned faulted = 0, errors = 0;
    /* The first run has no fault, since libraries that set themselves up give up for good. */
    for (long long nth = 0;; nth = sweep_next(nth)) {
        struct error err = {0};
        if (flow.prepare)
            flow.prepare();
        *countdown = nth;
        const bool ran = flow.run(&err);
        const bool spared = atomic_exchange(countdown, 0) > 0;
        if (!ran && (spared || !nth || !err.code || !*err.message))
            fail_msg("%s, at fault %lld: error %d, %s", flow.name, nth, err.code, err.message);
        if (flow.check)
            flow.check(ran);
        if (spared)
            break;
        faulted += nth > 0;
        errors += !ran;
    }
    assert_true(errors > 0);
    print_message("%s: %u faults of %s, %u errors\n", flow.name, faulted,
                  countdown == &faults->io ? "I/O" : "memory", errors);
}

#endif
