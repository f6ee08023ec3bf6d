#undef _FORTIFY_SOURCE
#include "tests/faults.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

/* A sanitiser allocates before it is ready to watch anything. */
#define UNWATCHED __attribute__((no_sanitize("address", "thread", "undefined")))

static struct faults own;
struct faults *faults = &own;

__attribute__((constructor)) static void share_controls(void)
{
    const char *path = getenv("VIVD_FAULTS");
    if (!path)
        return;
    const int fd = open(path, O_RDWR);
    void *shared = mmap(NULL, sizeof *faults, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        abort();
    close(fd);
    faults = shared;
}

UNWATCHED static bool is_due(atomic_llong *countdown, int code)
{
    if (*countdown <= 0 || atomic_fetch_sub(countdown, 1) != 1)
        return false;
    if (faults->crashes)
        raise(SIGKILL);
    errno = code;
    return true;
}

/* The function that this file's one of the same name hides. */
#define HIDDEN(name)                                                                               \
    static __typeof__(name) *_Atomic hidden;                                                       \
    if (!hidden)                                                                                   \
    hidden = (__typeof__(name) *)dlsym(RTLD_NEXT, #name)

#define ALLOCATOR(type, name, parameters, ...)                                                     \
    UNWATCHED type name parameters                                                                 \
    {                                                                                              \
        HIDDEN(name);                                                                              \
        return is_due(&faults->allocations, ENOMEM) ? NULL : hidden(__VA_ARGS__);                  \
    }

#define IO(type, name, parameters, ...)                                                            \
    UNWATCHED type name parameters                                                                 \
    {                                                                                              \
        HIDDEN(name);                                                                              \
        return is_due(&faults->io, EIO) ? -1 : hidden(__VA_ARGS__);                                \
    }

/* clang-format off */
ALLOCATOR(void *, malloc, (size_t size), size)
ALLOCATOR(void *, calloc, (size_t count, size_t size), count, size)
ALLOCATOR(void *, realloc, (void *old, size_t size), old, size)
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size)
ALLOCATOR(char *, strdup, (const char *text), text)

IO(ssize_t, read, (int fd, void *data, size_t size), fd, data, size)
IO(ssize_t, write, (int fd, const void *data, size_t size), fd, data, size)
IO(ssize_t, readv, (int fd, const struct iovec *parts, int count), fd, parts, count)
IO(ssize_t, writev, (int fd, const struct iovec *parts, int count), fd, parts, count)
IO(ssize_t, recv, (int fd, void *data, size_t size, int flags), fd, data, size, flags)
IO(ssize_t, send, (int fd, const void *data, size_t size, int flags), fd, data, size, flags)
IO(ssize_t, pread64, (int fd, void *data, size_t size, off64_t at), fd, data, size, at)
IO(ssize_t, pwrite64, (int fd, const void *data, size_t size, off64_t at), fd, data, size, at)
IO(int, ftruncate64, (int fd, off64_t size), fd, size)
IO(int, fsync, (int fd), fd)
IO(int, fdatasync, (int fd), fd)
IO(int, mkostemp, (char *pattern, int flags), pattern, flags)
IO(int, link, (const char *from, const char *to), from, to)
IO(int, rename, (const char *from, const char *to), from, to)
/* clang-format on */

/* SQLite's way to open a file. */
UNWATCHED int open64(const char *path, int flags, ...)
{
    HIDDEN(open64);
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return is_due(&faults->io, EIO) ? -1 : hidden(path, flags, mode);
}
