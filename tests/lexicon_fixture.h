/* The default dictionary, loaded once for a group of tests. */
#ifndef TESTS_LEXICON_FIXTURE_H
#define TESTS_LEXICON_FIXTURE_H

#include "engine/lexicon.h"

static struct lexicon *lexicon;

static inline int load(void **state)
{
    (void)state;
    return !lexicon_load(&lexicon, NULL, &(struct error){0});
}

static inline int unload(void **state)
{
    (void)state;
    lexicon_free(lexicon);
    return 0;
}

#endif
