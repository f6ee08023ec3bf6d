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
ALLOCATOR(void *, calloc, (size_t nmemb, size_t size), nmemb, size)
ALLOCATOR(void *, realloc, (void *ptr, size_t size), ptr, size)
ALLOCATOR(void *, aligned_alloc, (size_t alignment, size_t size), alignment, size)
ALLOCATOR(char *, strdup, (const char *s), s)

IO(ssize_t, read, (int fd, void *buf, size_t nbytes), fd, buf, nbytes)
IO(ssize_t, write, (int fd, const void *buf, size_t n), fd, buf, n)
IO(ssize_t, readv, (int fd, const struct iovec *iovec, int count), fd, iovec, count)
IO(ssize_t, writev, (int fd, const struct iovec *iovec, int count), fd, iovec, count)
IO(ssize_t, recv, (int fd, void *buf, size_t n, int flags), fd, buf, n, flags)
IO(ssize_t, send, (int fd, const void *buf, size_t n, int flags), fd, buf, n, flags)
IO(ssize_t, pread64, (int fd, void *buf, size_t nbytes, off64_t offset), fd, buf, nbytes, offset)
IO(ssize_t, pwrite64, (int fd, const void *buf, size_t n, off64_t offset), fd, buf, n, offset)
IO(int, ftruncate64, (int fd, off64_t length), fd, length)
IO(int, fsync, (int fd), fd)
IO(int, fdatasync, (int fildes), fildes)
IO(int, mkostemp, (char *template, int flags), template, flags)
IO(int, link, (const char *from, const char *to), from, to)
IO(int, rename, (const char *old, const char *new), old, new)
/* clang-format on */

/* SQLite's way to open a file. */
UNWATCHED int open64(const char *file, int oflag, ...)
{
    HIDDEN(open64);
    va_list rest;
    va_start(rest, oflag);
    const mode_t mode = oflag & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return is_due(&faults->io, EIO) ? -1 : hidden(file, oflag, mode);
}
