#pragma once

#include "alula/env.h"
#include "config/settings.h"
#include "data/transition.h"

// What follows from the sizes of a run, before anything is allocated for it.

namespace alula {

/// Throws ConfigError where the settings and the environment do not go together.
Problem make_problem(const Settings& settings, const EnvSpec& spec);

/// The bytes that the run will hold once its buffers are full.
double estimate_memory(const Settings& settings, const Problem& problem);

/// Throws ConfigError, with the estimate, if the run cannot fit in this machine.
void check_memory(const Settings& settings, const Problem& problem);

/// `settings.threads`, or for 0 as many as the work in one update can keep busy.
int choose_threads(const Settings& settings, const Problem& problem);

}  // namespace alula
