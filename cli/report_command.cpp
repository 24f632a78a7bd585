#include <fmt/format.h>

#include "alula/report.h"
#include "command.h"
#include "output.h"

namespace alula::cli {
namespace {

int report(const Arguments& arguments, const Hooks& /*hooks*/) {
  const std::string out = arguments.text("--out");
  const ReportResult made = write_report(arguments.all("RUN"), out);
  for (const std::string& warning : made.warnings) note("alula: warning: " + warning);
  if (arguments.has("--json")) {
    print_line(json_object({{"file", json_string(out)}, {"runs", std::to_string(made.runs)}}));
  } else {
    print_line(fmt::format("Wrote {}, on {} run{}", out, made.runs, made.runs > 1 ? "s" : ""));
  }
  return kSuccess;
}

}  // namespace

Command report_command() {
  return {"report",
          "Write one HTML page with curves, results and a replay",
          {{.name = "RUN",
            .value_name = "",
            .help = "Folders of runs or sweeps, or that hold them",
            .takes_many = true},
           {"--out", "FILE.html", "The page to write", true},
           json_option()},
          report};
}

}  // namespace alula::cli
