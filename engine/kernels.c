#include "engine/kernels.h"

#include <stdlib.h>
#include <string.h>

extern const struct kernels kernels_portable, kernels_avx2, kernels_avx512;

const struct kernels *kernels_level(size_t level)
{
#ifdef __x86_64__
    if (level == 1 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &kernels_avx2;
    if (level == 2 && __builtin_cpu_supports("avx512vnni"))
        return &kernels_avx512;
#endif
    return level == 0 ? &kernels_portable : NULL;
}

const struct kernels *kernels_best(void)
{
    const char *wanted = getenv("VIV_KERNELS");
    size_t level = 0;
    while (kernels_level(level + 1) && !(wanted && !strcmp(wanted, kernels_level(level)->name)))
        level++;
    return kernels_level(level);
}
