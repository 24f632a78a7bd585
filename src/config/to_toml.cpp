#include <fmt/format.h>

#include "algorithms/registry.h"
#include "alula/config.h"
#include "alula/errors.h"
#include "config/keys.h"
#include "config/task_schema.h"

namespace alula {
namespace {

std::string help_comment(const Key& key) {
  std::string text = fmt::format("# {}\n", key.help);
  if (!key.allowed.choices.empty()) text += fmt::format("# One of {}.\n", key.describe_values());
  return text;
}

/// A key that is set, or as a comment one that follows from others.
std::string write_key(const Key& key, const Config& config) {
  if (const std::optional<Value> value = key.get(config)) {
    return fmt::format("{}{} = {}\n\n", help_comment(key), key.name, to_toml(*value));
  }
  const std::string algorithm = config.algorithm.value_or("");
  if (!find_algorithm(algorithm) || !key.applies_to(algorithm)) return "";
  if (!key.fallback.automatic.empty()) {
    return fmt::format("# {}\n# Unless set, {} is {}.\n\n", key.help, key.name,
                       key.fallback.automatic);
  }
  const Key* shared = find_key(key.fallback.same_as);
  const std::optional<Value> inherited = shared ? shared->get(config) : std::nullopt;
  if (!inherited) return "";
  return fmt::format("# {} Unless set, it follows {}.\n# {} = {}\n\n", key.help,
                     key.fallback.same_as, key.name, to_toml(*inherited));
}

/// Dotted where TOML allows it: it cannot hold both `a = 1` and `a.b = 2`, but it can `"a.b" = 2`.
std::string parameter_name(const std::string& name, const Parameters& all) {
  constexpr std::string_view kBare =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";
  bool is_bare = name.find_first_not_of(kBare) == std::string::npos &&
                 fmt::format(".{}.", name).find("..") == std::string::npos;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (name[at] == '.' && all.contains(name.substr(0, at))) is_bare = false;
  }
  return is_bare ? name : to_toml(name);
}

/// The task's parameters in its own order, or none if it cannot make sense of the configuration.
std::vector<TaskParameter> documented_parameters(const Config& config) {
  const TaskSchema* task = find_schema(config.task.value_or(""));
  try {
    return task ? task->resolve(config.env) : std::vector<TaskParameter>();
  } catch (const Error&) {
    return {};
  }
}

std::string write_parameters(const Config& config) {
  std::string text = "[env]\n";
  Parameters left = config.env;
  // To a registered task, 10 and 10.0 are the same.
  const auto spell = find_schema(config.task.value_or("")) ? to_toml : to_typed_toml;
  const auto write = [&](const std::string& name, const Parameter& value) {
    text += fmt::format("{} = {}\n", parameter_name(name, config.env), spell(value));
  };
  for (const TaskParameter& documented : documented_parameters(config)) {
    const auto found = left.extract(documented.key);
    if (!found) continue;
    if (!documented.help.empty()) text += fmt::format("\n# {}\n", documented.help);
    write(found.key(), found.mapped());
  }
  for (const auto& [name, parameter] : left) write(name, parameter);
  return text;
}

}  // namespace

std::string Config::to_toml() const {
  std::string text;
  for (const Key& key : all_keys()) text += write_key(key, *this);
  if (!env.empty()) return text + write_parameters(*this);
  if (!text.empty()) text.pop_back();
  return text;
}

}  // namespace alula
