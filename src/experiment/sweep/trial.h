#pragma once

#include <string>

#include "alula/detail/commands.h"
#include "os/workers.h"

// The jobs of a sweep. Each holds all that its worker needs, which has never seen the plan.

namespace alula::sweep {

/// Builds the trainer and writes nothing. Its value is the bytes that a trial will need.
std::string check_job(const Config& config);

/// Starts or resumes the run, and scores it. Its value is the score, and its message any warning.
std::string trial_job(const Config& config, const std::string& sweep, const std::string& run,
                      int episodes);

JobResult do_job(const std::string& job, const detail::Hooks& hooks,
                 const Workers::Heartbeat& heartbeat);

}  // namespace alula::sweep
