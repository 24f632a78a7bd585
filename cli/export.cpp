#include "alula/export.h"

#include <filesystem>

#include "alula/errors.h"
#include "command.h"
#include "output.h"

namespace alula::cli {
namespace {

void print_report(const ExportReport& report, bool as_json) {
  if (as_json) {
    print_line(json_object({{"files", json_strings(report.files)},
                            {"flash_bytes", to_json(report.flash_bytes)},
                            {"ram_bytes", to_json(report.ram_bytes)},
                            {"multiply_adds", to_json(report.multiply_adds)},
                            {"has_controller", to_json(report.has_controller)}}));
    return;
  }
  print_line(fmt::format("Wrote {} and {}{}", report.files[0], report.files[1],
                         report.has_controller ? ", with the task's controller" : ""));
  print_table({{"flash", fmt::format("about {} bytes", report.flash_bytes)},
               {"RAM", fmt::format("about {} bytes, stack included", report.ram_bytes)},
               {"multiply-adds", fmt::format("{} per step", report.multiply_adds)}});
}

void check_options(const Call& call) {
  const std::string format = call.text("--format");
  const std::string out = call.text("--out");
  if (format != "c" && format != "onnx") {
    throw ConfigError(fmt::format("--format must be c or onnx, not {}", detail::quote(format)));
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
                      detail::quote(out)));
    }
    return;
  }
  if (call.has("--name")) throw ConfigError("--name is for c; for onnx, --out names the file");
  if (!path.has_filename() || std::filesystem::is_directory(path, ignored)) {
    throw ConfigError(fmt::format("for onnx, --out is a file such as {}, not a folder",
                                  detail::quote((path / "policy.onnx").string())));
  }
  if (path.extension() == ".safetensors") {
    throw ConfigError(fmt::format(
        "--out {} names a policy file, which would be lost; end it in .onnx", detail::quote(out)));
  }
}

}  // namespace

int export_policy(const Call& call) {
  check_options(call);
  const Policy policy = detail::load_policy(call.text("RUN"));
  const std::string out = call.text("--out");
  const bool as_json = call.has("--json");
  if (call.text("--format") == "c") {
    print_report(export_c(policy, out, call.text("--name", "policy")), as_json);
  } else {
    export_onnx(policy, out);
    print_line(as_json ? json_object({{"files", json_strings({out})}}) : "Wrote " + out);
  }
  warn(crash_warning(policy));
  return kSuccess;
}

}  // namespace alula::cli
