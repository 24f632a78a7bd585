#include "alula/env.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "alula/batch_env.h"
#include "alula/errors.h"

void alula::Env::set_parameter(const std::string& key, const Parameter& /*value*/) {
  throw ConfigError("this environment has no parameter '" + key + "'");
}

namespace alula::detail {

void check_batch(const EnvSpec& spec, int count, bool has_privileged, bool has_metrics) {
  const auto require = [](bool holds, const std::string& message) {
    if (!holds) throw ConfigError("make_env: " + message);
  };
  require(count >= 1, "the count must be at least 1, not " + std::to_string(count));
  require(spec.observation_size >= 1, "spec() must set observation_size");
  require(spec.agents >= 1, "spec().agents must be at least 1");
  require(!spec.action_low.empty() && spec.action_low.size() == spec.action_high.size(),
          "spec() must set action_low and action_high, with one bound per action element");
  require(has_privileged ? spec.privileged_size > 0 : spec.privileged_size == 0,
          "spec().privileged_size and observe_privileged() go together; give both or neither");
  require(has_metrics != spec.metrics.empty(),
          "spec().metrics and metrics() go together; give both or neither");
}

void require_same_spec(const EnvSpec& before, const EnvSpec& after, const std::string& key) {
  // All but rest_action, which only says where a new actor starts.
  const auto fixed = [](const EnvSpec& spec) {
    return std::tie(spec.name, spec.observation_size, spec.privileged_size, spec.agents,
                    spec.action_low, spec.action_high, spec.observation_names,
                    spec.privileged_names, spec.action_names, spec.control_rate_hz, spec.metadata,
                    spec.discrete_actions);
  };
  const auto is_same = [](const MetricSpec& a, const MetricSpec& b) {
    return a.name == b.name && a.root_mean_square == b.root_mean_square;
  };
  if (fixed(before) != fixed(after) ||
      !std::ranges::equal(before.metrics, after.metrics, is_same)) {
    throw ConfigError("env." + key +
                      " cannot take that value while the task runs, because its spec(), such as "
                      "its sizes or control rate, would change; set it at the start");
  }
}

bool widen_state(StateList& state, std::size_t first, std::span<const std::byte> objects,
                 std::size_t object_size) {
  const auto is_inside = [&](const StateArray& array) {
    const std::less<const std::byte*> before;
    return !array.is_matrix && !before(array.data, objects.data()) &&
           before(array.data, objects.data() + object_size);
  };
  const std::span<StateArray> added = std::span(state.arrays()).subspan(first);
  if (!std::all_of(added.begin(), added.end(), is_inside)) {
    state.arrays().resize(first);
    return false;
  }
  for (StateArray& array : added) {
    array.is_matrix = true;
    array.rows = array.max_rows = objects.size() / object_size;
    array.row_stride = object_size;
  }
  return true;
}

}  // namespace alula::detail
