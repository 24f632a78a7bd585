#pragma once

#include "report/groups.h"

namespace alula::report {

/// Gives each group a label of its own, from few of the settings that differ.
void label_groups(Comparison& comparison);

}  // namespace alula::report
