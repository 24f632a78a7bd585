// An identification as JSON, and the page that draws it.

#include <fmt/format.h>

#include <cmath>

#include "alula/detail/commands.h"
#include "alula/version.h"
#include "flight/identify/stages.h"
#include "formats/json_text.h"
#include "formats/web_page.h"

namespace alula::identification {
namespace {

web::Json numbers_json(const auto& values, int digits = 0) {
  return web::list(values, [digits](double value) -> web::Json {
    if (!std::isfinite(value)) return "null";
    return digits > 0 ? fmt::format("{:.{}g}", value, digits) : json_number(value);
  });
}

web::Json texts_json(const Texts& texts) { return web::list(texts, web::text); }

web::Json figure_json(const IdentifiedFigure& figure) {
  return web::object({{"name", web::text(figure.name)},
                      {"unit", web::text(figure.unit)},
                      {"source", web::text(figure.source)},
                      {"values", numbers_json(figure.values)},
                      {"uncertainties", numbers_json(figure.uncertainties)},
                      {"reason", web::text(figure.reason)}});
}

web::Json plot_json(const flight::FitPlot& plot) {
  // Some clocks count from 1970.
  constexpr double kLongestFlight = 1e5;
  std::vector<double> times = plot.times;
  const double start = !times.empty() && times[0] > kLongestFlight ? times[0] : 0;
  for (double& time : times) time -= start;
  return web::object({{"log", web::text(plot.log)},
                      {"quantity", web::text(plot.quantity)},
                      {"unit", web::text(plot.unit)},
                      {"times", numbers_json(times, 8)},
                      {"measured", numbers_json(plot.measured, 4)},
                      {"modelled", numbers_json(plot.modelled, 4)}});
}

}  // namespace

std::string page_text(const Identification& result, const std::vector<flight::FitPlot>& plots) {
  const web::Json data = web::object({{"version", web::text(version())},
                                      {"result", detail::to_json(result)},
                                      {"rows", web::list(detail::figure_rows(result), texts_json)},
                                      {"options", web::text(detail::parameter_options(result))},
                                      {"plots", web::list(plots, plot_json)}});
  return web::page(kPageKind, data, {"src/flight/identify/templates/fit_page.js"});
}

}  // namespace alula::identification

std::string alula::detail::to_json(const Identification& identification) {
  using namespace alula::identification;
  return web::object({{"file", web::text(identification.file)},
                      {"page", web::text(identification.page)},
                      {"airborne_seconds", json_number(identification.airborne_seconds)},
                      {"figures", web::list(identification.figures, figure_json)},
                      {"parameters", web::object(identification.parameters, json_parameter)},
                      {"warnings", texts_json(identification.warnings)}});
}
