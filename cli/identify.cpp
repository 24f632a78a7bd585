#include "alula/identify.h"

#include "command.h"
#include "output.h"

namespace alula::cli {

int identify_airframe(const Call& call) {
  const Identification result =
      identify(call.given.at("LOG"), call.text("--airframe"), call.text("--out"));
  if (call.has("--json")) {
    print_line(to_json(result));
  } else {
    print_line(fmt::format("Wrote {} and {}, from {:.1f} s of flight\n", result.file, result.page,
                           result.airborne_seconds));
    Table rows = {{"FIGURE", "UNIT", "SOURCE", "VALUE"}};
    for (const auto& row : detail::figure_rows(result)) rows.push_back(row);
    print_table(rows);
    print_line(fmt::format("\nTo train on it: {} train multirotor --set env.airframe={}{}",
                           call.program, shell_word(result.file),
                           detail::parameter_options(result)));
  }
  for (const std::string& warning : result.warnings) warn(warning);
  return kSuccess;
}

}  // namespace alula::cli
