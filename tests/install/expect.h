/* These programs stand for a user's, so they link no test framework. */
#ifndef CREW_TESTS_EXPECT_H
#define CREW_TESTS_EXPECT_H

#include <stdio.h>
#include <stdlib.h>

#define expect(condition)                                                                          \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition),       \
                    exit(EXIT_FAILURE)))

#endif
