/* Seeded random numbers that are the same on every platform. The state starts as the seed. */
#ifndef CREW_TESTS_RANDOM_H
#define CREW_TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

/* SplitMix64. */
static inline uint64_t random_bits(uint64_t *state)
{
    uint64_t bits = *state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

static inline unsigned random_below(uint64_t *state, unsigned limit)
{
    return (unsigned)(random_bits(state) % limit);
}

static inline bool one_in(uint64_t *state, unsigned odds)
{
    return random_below(state, odds) == 0;
}

#endif
