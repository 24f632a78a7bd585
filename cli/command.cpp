#include "command.h"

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

}  // namespace alula::cli
