#pragma once

#include <string>

#include "alula/detail/commands.h"
#include "os/workers.h"

// The jobs of a sweep. Each holds all that its worker needs, which has never seen the plan.

namespace alula::sweep {

/// Starts or resumes the run, and scores it: its value is the score, and its message any warning.
/// Without a `run` it only builds the trainer, and its value is the bytes that a trial will need.
std::string make_job(const Config& config, const std::string& sweep = {},
                     const std::string& run = {}, int episodes = 0);

JobResult do_job(const std::string& job, const detail::Hooks& hooks,
                 const Workers::Heartbeat& heartbeat);

}  // namespace alula::sweep
