/* Errors. A function that can fail returns false and fills its last argument. */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include <stdbool.h>

/* The values are gRPC's status codes, so an error crosses the wire unchanged. */
enum error_code {
    ERROR_NONE = 0,
    ERROR_CANCELLED = 1,
    ERROR_INVALID = 3,
    ERROR_DEADLINE = 4,
    ERROR_NOT_FOUND = 5,
    ERROR_EXISTS = 6,
    ERROR_DENIED = 7,
    ERROR_EXHAUSTED = 8,
    ERROR_PRECONDITION = 9,
    ERROR_ABORTED = 10,
    ERROR_UNIMPLEMENTED = 12,
    ERROR_INTERNAL = 13,
    ERROR_UNAVAILABLE = 14,
    ERROR_CORRUPT = 15,
    ERROR_UNAUTHENTICATED = 16,
};

struct error {
    enum error_code code;
    char message[320]; /* names the cause, in lower case, with no full stop */
};

void error_set(struct error *err, enum error_code code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "context: " before the message. */
void error_prefix(struct error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Ends the message with "; retry in N ms". Held there, the hint goes wherever the error does. */
void error_add_retry(struct error *err, unsigned ms);

/* The hint of an ERROR_EXHAUSTED, or zero. Takes NULL. */
unsigned error_retry_ms(const struct error *err);

/* For `return FAIL(err, …)`. Macros, so that the static analyser sees the false. */
#define FAIL(...) (error_set(__VA_ARGS__), false)
#define FAIL_WITHIN(...) (error_prefix(__VA_ARGS__), false)
#define FAIL_MEMORY(err) FAIL(err, ERROR_EXHAUSTED, "out of memory")

#endif
