#include "deploy/export_formats.h"

#include <fmt/format.h>

#include <filesystem>

#include "alula/errors.h"
#include "alula/export.h"
#include "formats/value.h"

namespace alula {

std::vector<ExportFormat> all_export_formats() {
  std::vector<ExportFormat> formats = {
      {"c", "",
       [](const Policy& policy, const std::string& path) { return export_c(policy, path).files; }},
      {"onnx", "policy.onnx", [](const Policy& policy, const std::string& path) {
         export_onnx(policy, path);
         return std::vector{path};
       }}};
  for (const ExportFormat& format : plugged_in_formats()) formats.push_back(format);
  return formats;
}

ExportFormat require_export_format(const std::string& name) {
  const std::vector<ExportFormat> formats = all_export_formats();
  std::string choices;
  for (const ExportFormat& format : formats) {
    if (format.name == name) return format;
    if (!choices.empty()) choices += &format == &formats.back() ? " or " : ", ";
    choices += in_quotes(format.name);
  }
  throw ConfigError(fmt::format("the format must be {}, not {}", choices, in_quotes(name)));
}

std::vector<std::string> export_as(const Policy& policy, const std::string& path,
                                   const std::string& format) {
  const ExportFormat chosen = require_export_format(format);
  if (!chosen.file_name.empty() && std::filesystem::path(path).extension() == ".safetensors") {
    throw ConfigError(fmt::format("{} names a policy file, which would be lost; end it in {}",
                                  in_quotes(path),
                                  std::filesystem::path(chosen.file_name).extension().string()));
  }
  return chosen.write(policy, path);
}

}  // namespace alula
