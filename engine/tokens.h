/* The words of a transcript, in one spelling. Any thread may call.
 *
 * Case, accents, punctuation and Unicode's normal forms make no difference. A word with a digit
 * becomes "#", so that no account number is ever counted. An ideograph is a word by itself. */
#ifndef ENGINE_TOKENS_H
#define ENGINE_TOKENS_H

#include "base/buffer.h"
#include "base/error.h"

enum { TOKEN_MAX_BYTES = 48 }; /* a longer word is known by its start */

/* Appends the tokens to an empty buffer, each followed by a space, with "|" at the edges of every
 * line that has words: "¿Qué tal?\nBien." gives "| que tal | bien | ". */
bool tokens_split(struct buffer *out, const char *text, size_t size, struct error *err);

/* Whether tokens_split() would take the text. */
bool tokens_check(const char *text, size_t size, struct error *err);

#endif
