#include "shared_buffers.h"

#include <algorithm>

#include "alula/errors.h"

namespace alula::python {

template <class T>
std::span<T> SharedBuffers::view(nb::handle buffers, const char* name, std::size_t size) {
  const auto array = nb::cast<Array<T>>(buffers.attr(name), /*convert=*/false);
  if (array.size() != size) throw ConfigError(std::string(name) + " has the wrong size");
  owners_.emplace_back(array);
  return span_of(array);
}

SharedBuffers::SharedBuffers(nb::handle buffers, const EnvSpec& spec, int count) {
  const auto rows = static_cast<std::size_t>(count);
  const std::size_t agents = rows * static_cast<std::size_t>(spec.agents);
  const std::size_t observed = agents * static_cast<std::size_t>(spec.observation_size);
  const std::size_t privileged = rows * static_cast<std::size_t>(spec.privileged_size);
  actions_ = view<float>(buffers, "actions", agents * spec.action_low.size());
  own_reward_ = view<float>(buffers, "own_reward", rows);
  output_ = {.observation = view<float>(buffers, "observation", observed),
             .privileged = view<float>(buffers, "privileged", privileged),
             .active = view<std::uint8_t>(buffers, "active", agents),
             .reward = view<float>(buffers, "reward", rows),
             .terminated = view<std::uint8_t>(buffers, "terminated", rows),
             .truncated = view<std::uint8_t>(buffers, "truncated", rows),
             .final_observation = view<float>(buffers, "final_observation", observed),
             .final_privileged = view<float>(buffers, "final_privileged", privileged),
             .metrics = view<float>(buffers, "metrics", rows * spec.metrics.size()),
             .skipped = view<std::uint8_t>(buffers, "skipped", rows)};
}

void SharedBuffers::clear_flags() const {
  std::ranges::fill(output_.active, 1);
  for (const auto flags : {output_.terminated, output_.truncated, output_.skipped}) {
    std::ranges::fill(flags, 0);
  }
}

}  // namespace alula::python
