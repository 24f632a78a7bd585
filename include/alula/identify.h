#pragma once

#include <string>
#include <vector>

#include "alula/parameters.h"

namespace alula {

/// One number, or list of numbers, that flight logs can tell.
struct IdentifiedFigure {
  std::string name;  ///< Such as "lag_up" or "inertia_x".
  std::string unit{};
  /// "log"; "airframe" if it is as given; "assumed"; or "none" if it is unknown and not needed.
  std::string source{};
  std::vector<double> values{};         ///< Empty if it is unknown.
  std::vector<double> uncertainties{};  ///< One standard deviation of each, unless as given.
  std::string reason{};                 ///< If not from the logs: why, and what to fly or change.
};

struct Identification {
  std::string file;    ///< The airframe that was written.
  std::string page{};  ///< The HTML page beside it.
  double airborne_seconds = 0;
  std::vector<IdentifiedFigure> figures{};
  /// `[env]` keys of the task `multirotor`, if the delay or noise exceeds what it trains for.
  Parameters parameters{};
  /// What was not determined, each reason once, and what was left out or looked wrong.
  std::vector<std::string> warnings{};
};

/// Fits an airframe to flight logs of one vehicle. `airframe` is a preset's name or a TOML file
/// with at least the mass. Writes `path`, which ends in .toml, and a page of that name in .html.
/// Throws ConfigError, also if the logs do not suffice, FileError or WriteError.
Identification identify(const std::vector<std::string>& logs, const std::string& airframe,
                        const std::string& path);

}  // namespace alula
