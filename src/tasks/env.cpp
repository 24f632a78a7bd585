#include "alula/env.h"

#include "alula/errors.h"

namespace alula {

void Env::set_parameter(const std::string& key, const Parameter& /*value*/) {
  throw ConfigError("this environment has no parameter '" + key + "'");
}

}  // namespace alula
