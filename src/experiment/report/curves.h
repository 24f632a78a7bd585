#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "experiment/report/groups.h"

namespace alula::report {

/// One metric over a group's seeds, as columns of one length.
struct Curve {
  std::vector<double> steps;
  std::vector<double> middle;  // the interquartile mean
  std::vector<double> low;     // the 10th percentile
  std::vector<double> high;    // the 90th
  std::vector<double> seeds;   // how many runs have got this far
};

/// Each metric that any of the runs logged, in at most `most_points` points, which is 2 or more.
/// Where that takes thinning, a point is the mean of the logged values that are nearest to it.
std::map<std::string, Curve> group_curves(const Group& group, std::size_t most_points);

}  // namespace alula::report
