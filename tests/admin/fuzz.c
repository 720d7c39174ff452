/* A short seeded run of the fuzz target, on damaged copies of its seeds. */
#include "fuzz_target.h"
#include "support/random.h"
#include "support/runner.h"

#include <stdio.h>
#include <string.h>

enum { COPIES = 300, LONGEST = 6000 };

/* Replaces a stretch of text with some repeats of a byte, and returns the new length. */
static size_t damage(char *text, size_t length, uint64_t *seed)
{
    static const char telling[] = "0123456789._=-, smhdn\"\\{}[]:\n";
    size_t at = random_below(seed, length + 1);
    size_t removed = at < length ? random_below(seed, 2) : 0;
    size_t added = one_in(seed, 50) ? random_below(seed, LONGEST - length) : random_below(seed, 2);
    if (length + added >= LONGEST)
        return length;
    memmove(text + at + added, text + at + removed, length - at - removed);
    memset(text + at,
           one_in(seed, 4) ? (int)random_below(seed, 256)
                           : telling[random_below(seed, sizeof telling)],
           added);
    return length + added - removed;
}

TEST(a_damaged_request_gets_a_whole_reply_and_changes_nothing_if_refused)
{
    FILE *seeds = fopen(FUZZ_SEEDS, "r");
    expect(seeds);
    uint64_t seed = 1;
    size_t tried = 0;
    for (char line[256], text[LONGEST]; fgets(line, sizeof line, seeds);) {
        for (int copy = 0; copy < COPIES; copy++, tried++) {
            size_t length = snprintf(text, sizeof text, "%s", line);
            for (int blows = 1 + copy % 3; blows > 0; blows--)
                length = damage(text, length, &seed);
            LLVMFuzzerTestOneInput((const uint8_t *)text, length);
        }
    }
    fclose(seeds);
    expect_range(fuzz_accepted, COPIES / 2, tried / 2);
}
