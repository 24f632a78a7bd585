#include "alula/export.h"

#include <fmt/ranges.h>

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
  const std::string file_name = detail::exported_file_name(format);
  const std::string out = call.text("--out");
  if (out.empty()) {
    throw ConfigError(fmt::format("--out is empty; for {}, give a {}", format,
                                  file_name.empty() ? "folder" : "file"));
  }
  if (format != "c" && call.has("--name")) {
    throw ConfigError(fmt::format("--name is for c, not for {}", format));
  }

  std::error_code ignored;
  const std::filesystem::path path(out);
  const bool is_folder = std::filesystem::is_directory(path, ignored);
  if (file_name.empty()) {
    const bool names_source = path.extension() == ".c" || path.extension() == ".h";
    if (!is_folder && (names_source || std::filesystem::exists(path, ignored))) {
      throw ConfigError(fmt::format("for {}, --out is a folder, not the file {}{}", format,
                                    detail::quote(out),
                                    format == "c" ? "; --name names the files in it" : ""));
    }
  } else if (is_folder || !path.has_filename()) {
    throw ConfigError(fmt::format("for {}, --out is a file such as {}, not a folder", format,
                                  detail::quote((path / file_name).string())));
  }
}

}  // namespace

int write_recipe(const Call& call) {
  const std::string out = call.text("--out");
  if (call.has("--out") && !out.ends_with(".h")) {
    throw ConfigError("--out is a header such as recipe.h, not " + detail::quote(out));
  }
  const auto [buffer, recipe] =
      detail::write_recipe(call.text("TASK"), call.config_flags(), out, call.hooks);
  if (call.has("--json")) {
    print_line(json_object({{"buffer_bytes", to_json(buffer)}, {"recipe_bytes", to_json(recipe)}}));
    return kSuccess;
  }
  if (!out.empty()) print_line("Wrote " + out);
  print_table({{"buffer", fmt::format("{} bytes of RAM", buffer)},
               {"recipe", fmt::format("{} bytes of flash", recipe)}});
  return kSuccess;
}

int export_policy(const Call& call) {
  check_options(call);
  const Policy policy = detail::load_policy(call.text("RUN"));
  const std::string out = call.text("--out");
  const bool as_json = call.has("--json");
  if (call.text("--format") == "c") {
    print_report(export_c(policy, out, call.text("--name", "policy")), as_json);
  } else {
    const std::vector<std::string> files = export_as(policy, out, call.text("--format"));
    print_line(as_json ? json_object({{"files", json_strings(files)}})
                       : fmt::format("Wrote {}", fmt::join(files, ", ")));
  }
  warn(detail::crash_warning(policy));
  return kSuccess;
}

}  // namespace alula::cli
