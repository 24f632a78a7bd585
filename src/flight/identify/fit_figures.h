#pragma once

#include "flight/identify/fit.h"
#include "flight/identify/fit_selection.h"

namespace alula::flight::fitting {

/// Every figure, none of them determined.
std::vector<Figure> undetermined_figures(const std::string& reason);

/// Fills in each of `fit.figures` with its values or its reason, and adds notes.
void judge_figures(const Evidence& evidence, const Selection& selection, double mass,
                   std::optional<double> given_inertia_z, Fit& fit);

}  // namespace alula::flight::fitting
