#pragma once

#include "flight/identify/fit.h"
#include "flight/identify/fit_regression.h"

namespace alula::flight::fitting {

/// For each channel, some ten seconds around its liveliest block.
std::vector<FitPlot> plots_of(const Evidence& evidence, const Model& model);

}  // namespace alula::flight::fitting
