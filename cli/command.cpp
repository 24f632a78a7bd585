#include "command.h"

#include <fmt/format.h>

#include <filesystem>

#include "alula/errors.h"
#include "alula/run.h"
#include "config/assign.h"

namespace alula::cli {

std::string Arguments::text(const std::string& name, const std::string& fallback) const {
  return has(name) ? all(name).back() : fallback;
}

std::optional<std::int64_t> Arguments::integer(const std::string& name, std::int64_t low,
                                               std::int64_t high) const {
  if (!has(name)) return std::nullopt;
  Key key{};
  key.name = name;
  key.type = KeyType::kInteger;
  key.allowed.low = static_cast<double>(low);
  if (high != INT64_MAX) key.allowed.high = static_cast<double>(high);
  return std::get<std::int64_t>(checked_value(key, text(name)));
}

Option json_option() { return {"--json", "", "Print the result as one JSON object"}; }

Policy load_policy(const std::string& run_or_policy) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(run_or_policy, ignored)) return Policy::load(run_or_policy);
  const std::filesystem::path file = std::filesystem::path(run_or_policy) / "policy.safetensors";
  if (!std::filesystem::exists(file, ignored)) {
    throw FileError(fmt::format("{} holds no policy.safetensors; {}", run_or_policy,
                                Run::exists(run_or_policy) ? "'alula resume' continues this run"
                                                           : "give a run folder or a policy file"));
  }
  return Policy::load(file.string());
}

}  // namespace alula::cli
