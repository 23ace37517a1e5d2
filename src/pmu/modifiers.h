/* The letters behind an event, as in cycles:upp. */
#pragma once

#include "pmu/event.h"

bool modifiers_are_known(const char *letters);

/* Adds to the modifiers that the event already has. */
MUST_CHECK struct pmuscope_error *modifiers_apply(const char *letters, struct event *event);
