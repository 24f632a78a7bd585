#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "tasks/task.h"

namespace alula {

/// Where a task declares each of its parameters, once: a call names the key, default, range and
/// help, and returns the user's value or the default. A value that does not fit is a ConfigError.
class ParameterTable {
 public:
  explicit ParameterTable(Parameters given) : given_(std::move(given)) {}

  double number(const std::string& key, double fallback, Bounds bounds, std::string_view help);
  float single(const std::string& key, double fallback, Bounds bounds, std::string_view help) {
    return static_cast<float>(number(key, fallback, bounds, help));
  }
  int integer(const std::string& key, int fallback, Bounds bounds, std::string_view help);
  std::string choice(const std::string& key, const std::vector<std::string>& options,
                     std::string_view help);  // the first option is the default

  /// A list as long as its default.
  std::vector<double> numbers(const std::string& key, const std::vector<double>& fallback,
                              Bounds bounds, std::string_view help);

  /// `[low, high]`, to draw from. A single number pins both ends.
  Bounds interval(const std::string& key, Bounds fallback, Bounds bounds, std::string_view help);

  /// For a task that expands some of the user's values before it declares them.
  Parameters& given() { return given_; }

  /// Throws for a given key that nothing declared, with the nearest declared one or `further_keys`.
  void refuse_unknown_keys(std::vector<std::string> further_keys = {}) const;

  const std::vector<TaskParameter>& declared() const { return declared_; }

 private:
  /// Adds the key with the user's value or `fallback`, which the caller checks.
  Parameter& declare(const std::string& key, const Parameter& fallback, std::string_view help);

  Parameters given_;
  std::vector<TaskParameter> declared_;
};

/// Throws ConfigError: "env.KEY must be EXPECTED, not VALUE".
[[noreturn]] void refuse_parameter(const std::string& key, const std::string& expected,
                                   const Parameter& value);

}  // namespace alula
