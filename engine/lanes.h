/* A vector of floats as wide as the compiler's target allows, for the kernel_*.c files alone. */
#ifndef ENGINE_LANES_H
#define ENGINE_LANES_H

#include "engine/kernels.h"

#include <string.h>

#if defined(LEVEL_AVX512)
#include <immintrin.h>
#define LANES 16
#define LEVEL_NAME "avx512"
#define LEVELLED(name) name##_avx512
#elif defined(LEVEL_AVX2)
#include <immintrin.h>
#define LANES 8
#define LEVEL_NAME "avx2"
#define LEVELLED(name) name##_avx2
#else
#define LANES 4
#define LEVEL_NAME "portable"
#define LEVELLED(name) name##_portable
#endif

typedef float lanes __attribute__((vector_size(4 * LANES)));
typedef int32_t lane_bits __attribute__((vector_size(4 * LANES)));

#define UNROLLED _Pragma("GCC unroll 16")

__typeof__(*((struct kernels *)0)->spectrum) LEVELLED(kernel_spectrum);
__typeof__(*((struct kernels *)0)->prediction) LEVELLED(kernel_prediction);
__typeof__(*((struct kernels *)0)->mixture) LEVELLED(kernel_mixture);
__typeof__(*((struct kernels *)0)->gain) LEVELLED(kernel_gain);
__typeof__(*((struct kernels *)0)->observe) LEVELLED(kernel_observe);
__typeof__(*((struct kernels *)0)->recall) LEVELLED(kernel_recall);
__typeof__(*((struct kernels *)0)->estimate) LEVELLED(kernel_estimate);
__typeof__(*((struct kernels *)0)->dense) LEVELLED(kernel_dense);
__typeof__(*((struct kernels *)0)->convolve) LEVELLED(kernel_convolve);
__typeof__(*((struct kernels *)0)->step) LEVELLED(kernel_step);

static inline lanes lanes_of(float value)
{
    return value - (lanes){0};
}

static inline lanes lanes_load(const float *from)
{
    lanes value;
    memcpy(&value, from, sizeof value);
    return value;
}

static inline lanes lanes_widen(const int8_t *from)
{
#if defined(LEVEL_AVX512)
    const lane_bits wide = (lane_bits)_mm512_cvtepi8_epi32(_mm_loadu_si128((const void *)from));
#elif defined(LEVEL_AVX2)
    const lane_bits wide = (lane_bits)_mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)from));
#else
    const lane_bits wide = {from[0], from[1], from[2], from[3]};
#endif
    return __builtin_convertvector(wide, lanes);
}

/* Stores values from -128 to 127 as bytes. */
static inline void lanes_narrow(uint8_t *to, lane_bits value)
{
#if defined(LEVEL_AVX512)
    _mm_storeu_si128((void *)to, _mm512_cvtepi32_epi8((__m512i)value));
#elif defined(LEVEL_AVX2)
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128((__m256i)value),
                                          _mm256_extracti128_si256((__m256i)value, 1));
    _mm_storel_epi64((void *)to, _mm_packs_epi16(words, words));
#else
    UNROLLED
    for (int i = 0; i < LANES; i++)
        to[i] = (uint8_t)value[i];
#endif
}

static inline void lanes_store(float *to, lanes value)
{
    memcpy(to, &value, sizeof value);
}

static inline lanes lanes_max(lanes a, lanes b)
{
#if defined(LEVEL_AVX512)
    return _mm512_max_ps(a, b);
#elif defined(LEVEL_AVX2)
    return _mm256_max_ps(a, b);
#else
    const lane_bits greater = a > b;
    return (lanes)((greater & (lane_bits)a) | (~greater & (lane_bits)b));
#endif
}

/* Adds to each lane the products of its four signed bytes with four from 0 to 127. */
static inline lane_bits lanes_dot(lane_bits sum, lane_bits weights, lane_bits codes)
{
#if defined(LEVEL_AVX512)
    return (lane_bits)_mm512_dpbusd_epi32((__m512i)sum, (__m512i)codes, (__m512i)weights);
#elif defined(LEVEL_AVX2)
    const __m256i pairs = _mm256_maddubs_epi16((__m256i)codes, (__m256i)weights);
    return sum + (lane_bits)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
#else
    typedef int16_t halves __attribute__((vector_size(sizeof(lanes))));
    typedef uint32_t words __attribute__((vector_size(sizeof(lanes))));
    const halves low = (halves)((words)weights << 8) >> 8, high = (halves)weights >> 8;
    const words pairs = (words)(low * ((halves)codes & 0xff) + high * ((halves)codes >> 8));
    return sum + ((lane_bits)(pairs << 16) >> 16) + ((lane_bits)pairs >> 16);
#endif
}

/* Lane i takes lane i ^ distance. Doing so at each power of two folds a vector into every lane. */
static inline lanes lanes_exchange(lanes value, int distance)
{
    lanes other = value;
    UNROLLED
    for (int i = 0; i < LANES; i++)
        other[i] = value[i ^ distance];
    return other;
}

static inline lanes lanes_greatest(lanes value)
{
    UNROLLED
    for (int distance = 1; distance < LANES; distance *= 2)
        value = lanes_max(value, lanes_exchange(value, distance));
    return value;
}

static inline lanes lanes_sum(lanes value)
{
    UNROLLED
    for (int distance = 1; distance < LANES; distance *= 2)
        value += lanes_exchange(value, distance);
    return value;
}

/* Natural log of positive values, within 1e-5: 2 artanh((m - 1) / (m + 1)) of the mantissa. */
static inline lanes lanes_log(lanes x)
{
    const int32_t root_half = 0x3f3504f3;
    const lane_bits exponent = ((lane_bits)x - root_half) >> 23;
    const lanes m = (lanes)((lane_bits)x - exponent * (1 << 23));
    const lanes z = (m - 1) / (m + 1), zz = z * z;
    return __builtin_convertvector(exponent, lanes) * 0.69314718F +
           z * (2 + zz * (2.0F / 3 + zz * (2.0F / 5)));
}

/* e to a power of at most 0, within 1e-4 of its value. The floor keeps products from underflow. */
static inline lanes lanes_exp(lanes x)
{
    const float rounder = 0x1.8p23F + 127; /* a sum's low bits are then a biased exponent */
    x = lanes_max(x, lanes_of(-40));
    const lanes twos = x * 1.44269504F + rounder;
    const lanes r = x - (twos - rounder) * 0.69314718F, rr = r * r;
    const lanes series = 1 + r + rr * (0.5F + r * (1.0F / 6) + rr * (1.0F / 24));
    return series * (lanes)(((lane_bits)twos & 0xff) << 23);
}

#endif
