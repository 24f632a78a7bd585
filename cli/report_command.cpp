#include <fmt/format.h>

#include <filesystem>

#include "alula/errors.h"
#include "command.h"
#include "io/file.h"
#include "io/value.h"
#include "output.h"
#include "report/report.h"

namespace alula::cli {
namespace {

/// The ending keeps a slip from replacing one of a run's files.
void check_out(const std::filesystem::path& out) {
  const std::string ending = lower_case(out.extension().string());
  std::error_code ignored;
  if ((ending == ".html" || ending == ".htm") && !std::filesystem::is_directory(out, ignored)) {
    return;
  }
  throw ConfigError(
      fmt::format("--out must be a file that ends in .html, not {}", in_quotes(out.string())));
}

int write_report(const Arguments& arguments, const Hooks& /*hooks*/) {
  const std::string out = arguments.text("--out");
  check_out(out);
  const report::Report made = report::make_report(arguments.all("RUN"));
  for (const std::string& warning : made.warnings) note("alula: warning: " + warning);
  write_file(out, made.html);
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
          write_report};
}

}  // namespace alula::cli
