/* libFuzzer's entry point: it sends any bytes to a connection, and aborts if a rule is broken. */
#ifndef CREW_TESTS_ADMIN_FUZZ_TARGET_H
#define CREW_TESTS_ADMIN_FUZZ_TARGET_H

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How many inputs have been answered "ok". */
extern size_t fuzz_accepted;

#endif
