/* The ways that people say a numeral in a pass-phrase. Any thread may call. */
#ifndef ENGINE_NUMERALS_H
#define ENGINE_NUMERALS_H

#include <stdbool.h>
#include <stddef.h>

/* One way to say it, in one or two words. */
struct reading {
    const char *first, *second;
};

struct reading numeral_below_hundred(unsigned long value, bool ordinal);

/* Whether the text starts with the "st" of "21st", or its like. */
bool numeral_is_ordinal_suffix(const char *text);

/* Up to two readings of the start of a numeral. An unused one has no first word. */
struct numeral {
    struct reading readings[2];
    size_t size; /* characters read */
};

/* Reads "0" (zero or oh), "42" (forty two or four two), "21st", "300" and "5,000". Of any other
 * string it reads one digit: call again, with `within` counting the digits already read. */
struct numeral numeral_read(const char *text, size_t within);

#endif
