#pragma once

#include "alula/run.h"
#include "command.h"

namespace alula::cli {

Option quiet_option();

/// Trains to the end or until interrupted, shows progress and the result, and gives the exit
/// status.
int train_and_report(Run& run, const Arguments& arguments);

}  // namespace alula::cli
