#pragma once

// The stages of `identify` around the fit, in their order.

#include <span>
#include <string>
#include <vector>

#include "alula/identify.h"
#include "flight/identify/fit.h"

namespace alula::identification {

using Texts = std::vector<std::string>;

/// These start what `identify` writes, and so tell the files that it may replace.
inline constexpr std::string_view kFileHeading = "# Written by alula identify";
inline constexpr std::string_view kPageKind = "identification";

// paths.cpp

std::string page_beside(const std::string& path);

/// Throws unless each log is there, once, and both outputs can be written with nothing lost.
void check_paths(const Texts& logs, const std::string& airframe, const std::string& path);

// rotors.cpp

/// The `given` rotors, or else those of a log. Puts the motors of each log in their order. Throws
/// ConfigError if there are none.
Rotors settle_rotors(const Rotors& given, std::span<flight::FlightLog> logs, Texts& warnings);

// figures.cpp

/// Of the figure with this name; none if the airframe lacks it.
std::vector<double> given_values(const std::string& name, const Parameters& given);

/// The fit's figures, and the `given` ones where it has none.
std::vector<IdentifiedFigure> merge_figures(const flight::Fit& fit, const Parameters& given);

const IdentifiedFigure& figure_named(const Identification& result, std::string_view name);

/// Whether an airframe file must have it.
bool is_needed(const IdentifiedFigure& figure);

Parameters measured_parameters(const Identification& result);

// words.cpp

/// Users' text as one line of UTF-8, for a terminal or a comment.
std::string one_line(std::string_view text);

/// "a, b and c"
std::string listed(const Texts& names);

/// Such as "0.0721 ± 0.0012".
std::string values_in_words(const IdentifiedFigure& figure);

/// A sentence for each reason why figures are not from the logs.
Texts reasons_in_words(const Identification& result);

// airframe_file.cpp

std::string airframe_text(const Identification& result, const Texts& logs,
                          const PartialAirframe& given, const Rotors& rotors);

/// As `train` would read it. Throws ConfigError.
Airframe read_airframe_text(const std::string& text);

// page.cpp

std::string page_text(const Identification& result, const std::vector<flight::FitPlot>& plots);

}  // namespace alula::identification
