#include <fmt/format.h>

#include <filesystem>

#include "alula/errors.h"
#include "alula/evaluate.h"
#include "alula/export.h"
#include "command.h"
#include "formats/value.h"
#include "output.h"
#include "run/run_folder.h"

namespace alula::cli {
namespace {

std::string json_files(const std::vector<std::string>& files) {
  std::vector<std::string> elements;
  elements.reserve(files.size());
  for (const std::string& file : files) elements.push_back(json_string(file));
  return json_array(elements);
}

void print_report(const ExportReport& report, bool as_json) {
  if (as_json) {
    print_line(json_object({{"files", json_files(report.files)},
                            {"flash_bytes", std::to_string(report.flash_bytes)},
                            {"ram_bytes", std::to_string(report.ram_bytes)},
                            {"multiply_adds", std::to_string(report.multiply_adds)},
                            {"has_controller", report.has_controller ? "true" : "false"}}));
    return;
  }
  print_line(fmt::format("Wrote {} and {}{}", report.files[0], report.files[1],
                         report.has_controller ? ", with the task's controller" : ""));
  print_table({{"flash", fmt::format("about {} bytes", report.flash_bytes)},
               {"RAM", fmt::format("about {} bytes, stack included", report.ram_bytes)},
               {"multiply-adds", fmt::format("{} per step", report.multiply_adds)}});
}

void check_options(const Arguments& arguments) {
  const std::string format = arguments.text("--format");
  const std::string out = arguments.text("--out");
  if (format != "c" && format != "onnx") {
    throw ConfigError(fmt::format("--format must be c or onnx, not {}", in_quotes(format)));
  }
  if (out.empty()) throw ConfigError("--out is empty; give a folder for c, or a file for onnx");

  std::error_code ignored;
  const std::filesystem::path path(out);
  if (format == "c") {
    const bool names_source = path.extension() == ".c" || path.extension() == ".h";
    if (!std::filesystem::is_directory(path, ignored) &&
        (names_source || std::filesystem::exists(path, ignored))) {
      throw ConfigError(
          fmt::format("for c, --out is a folder, not the file {}; --name names the files in it",
                      in_quotes(out)));
    }
    return;
  }
  if (arguments.has("--name")) throw ConfigError("--name is for c; for onnx, --out names the file");
  if (!path.has_filename() || std::filesystem::is_directory(path, ignored)) {
    throw ConfigError(fmt::format("for onnx, --out is a file such as {}, not a folder",
                                  in_quotes((path / "policy.onnx").string())));
  }
  if (path.extension() == ".safetensors") {
    throw ConfigError(fmt::format(
        "--out {} names a policy file, which would be lost; end it in .onnx", in_quotes(out)));
  }
}

int export_policy(const Arguments& arguments, const Hooks& /*hooks*/) {
  check_options(arguments);
  const Policy policy = load_policy(arguments.text("RUN"));
  const std::string out = arguments.text("--out");
  const bool as_json = arguments.has("--json");
  if (arguments.text("--format") == "c") {
    print_report(export_c(policy, out, arguments.text("--name", "policy")), as_json);
  } else {
    export_onnx(policy, out);
    print_line(as_json ? json_object({{"files", json_files({out})}}) : "Wrote " + out);
  }
  warn(crash_warning(policy));
  return kSuccess;
}

}  // namespace

Command export_command() {
  return {
      "export",
      "Write a policy as plain C or as ONNX",
      {{"RUN", "", "A run's folder, or a policy file"},
       {"--format", "c|onnx", "What to write", true},
       {"--out", "PATH", "A folder for c, or a file for onnx", true},
       {"--name", "NAME", "For c: names the files and starts every identifier; policy by default"},
       json_option()},
      export_policy};
}

}  // namespace alula::cli
