/* What the tests of this folder include. */
#ifndef CREW_TESTS_OBSERVE_OBSERVED_H
#define CREW_TESTS_OBSERVE_OBSERVED_H

#include <crew/observe.h> /* first, as its parameters would shadow the fixture's pool */

#include "support/kinds.h"

#endif
