#pragma once

#include "program.h"
#include "sweep/plan.h"
#include "sweep_workers.h"

namespace alula::cli {

/// A check builds the setting's trainer and writes nothing; its value is the bytes that a trial
/// will need. A trial starts or resumes its run, and its value is the score, its text any warning.
Outcome do_job(const sweep::Plan& plan, Job job, const Hooks& hooks, const Heartbeat& should_stop);

}  // namespace alula::cli
