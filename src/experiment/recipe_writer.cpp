#include "experiment/recipe_writer.h"

#include <fmt/format.h>

#include <cstring>

#include "alula/errors.h"
#include "experiment/packed_equations.h"
#include "formats/bytes.h"
#include "mcu/pilot.h"
#include "policy/actor_arrays.h"
#include "policy/policy_file.h"
#include "run/run_folder.h"
#include "run/sizing.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

using mcu::Recipe;

void refuse_what_it_lacks(const Learner& learner) {
  const Problem& problem = learner.problem;
  for (const auto& [is_used, what] : {std::pair(problem.agents > 1, "several agents"),
                                      {problem.discrete_elements > 0, "discrete actions"},
                                      {problem.imitation_envs > 0, "a teacher"},
                                      {problem.goals.count > 0, "hindsight replay"}}) {
    if (is_used) throw ConfigError(fmt::format("a microcontroller cannot train with {}", what));
  }
}

/// A policy file in which each float is its place among those that Recipe::Stretch counts in.
std::string file_of_places(const Trainer& trainer) {
  static_assert(Recipe::File::kDigits == 16);
  const Learner& learner = *trainer.impl().learner;
  PolicyData data = trainer.policy().data();
  Allocation allocation(0);
  const auto actor = allocation.build<Network>(learner.actor.model());
  float next = 0;
  for (const std::span<float> values :
       {actor.parameters(), std::span(data.observation_mean), std::span(data.observation_scale),
        std::span(data.action_low), std::span(data.action_high)}) {
    for (float& value : values) value = next++;
  }
  store_weights(cpu_device(), actor, learner.problem.action, data);
  data.steps = 1'234'567'890'123'456;  // both take kDigits characters
  data.observation_count = 12'345'678'901'234.5;
  return policy_to_bytes(Policy(std::move(data)));
}

std::vector<Recipe::Stretch> stretches_of(std::string_view tensors) {
  std::vector<Recipe::Stretch> stretches;
  for (; !tensors.empty(); tensors.remove_prefix(sizeof(float))) {
    float value = 0;
    std::memcpy(&value, tensors.data(), sizeof(value));
    const int place = static_cast<int>(value);
    Recipe::Stretch* last = stretches.empty() ? nullptr : &stretches.back();
    if (last != nullptr && last->count == 1) last->step = place - last->first;
    if (last != nullptr && place == last->first + last->count * last->step) {
      ++last->count;
    } else {
      stretches.push_back({place, 1, 0});
    }
  }
  return stretches;
}

/// Of the text under that key of the metadata.
int place_of(std::string_view header, std::string_view key) {
  const std::string before = fmt::format(R"(,"{}":")", key);
  const std::size_t place = header.rfind(before, header.find("\"dtype\":")) + before.size();
  if (header.find('"', place) != place + Recipe::File::kDigits) {
    throw std::logic_error("a policy's header has no room for its " + std::string(key));
  }
  return static_cast<int>(place);
}

/// No type is larger on a microcontroller than here.
void measure(Recipe& recipe) {
  constexpr double kMostBytes = 1 << 30;
  const Allocation allocation(learner_object_bytes(recipe.settings));
  Resources measuring = allocation.resources();
  measuring.objects.make<mcu::Pilot>(recipe, measuring.objects, measuring.memory);
  const double bytes = measuring.memory.bytes_needed();
  if (bytes > kMostBytes) {
    throw ConfigError(fmt::format(
        "this learner needs {:.1f} GB, which no microcontroller has; lower buffer_size or n_steps",
        bytes / 1e9));
  }
  recipe.object_bytes = static_cast<std::uint32_t>(measuring.objects.bytes_needed());
  recipe.memory_bytes = static_cast<std::uint32_t>(bytes);
}

std::vector<std::uint32_t> words_of(Recipe& recipe) {
  std::vector<std::uint32_t> words = {Recipe::layout()};
  const auto append = [&](const void* data, std::size_t bytes) {
    const std::size_t end = words.size();
    words.resize(end + mcu::words_for(bytes));
    if (bytes > 0) std::memcpy(&words[end], data, bytes);
  };
  recipe.for_each_field([&]<class T>(const T& field) {
    if constexpr (mcu::IsView<T>) {
      words.push_back(static_cast<std::uint32_t>(field.size()));
      append(field.data(), field.size() * sizeof(field[0]));
    } else {
      append(&field, sizeof(field));
    }
  });
  return words;
}

}  // namespace

Config for_microcontroller(Config config) {
  config.shards = 1;
  config.device = "cpu";
  config.precision = "fp32";
  config.blas = config.profile = false;
  if (config.overlap) config.overlap = false;
  return config;
}

std::vector<std::uint32_t> recipe_of(const Trainer& trainer) {
  const Learner& learner = *trainer.impl().learner;
  refuse_what_it_lacks(learner);
  const EnvSpec& spec = trainer.impl().env->spec();
  const std::vector<float> rest_action = to_unit(spec, spec.rest_action);

  Recipe recipe{};
  recipe.observation_size = spec.observation_size;
  recipe.privileged_size =
      reads_privileged(learner.settings, learner.problem) ? spec.privileged_size : 0;
  recipe.low = spec.action_low;
  recipe.high = spec.action_high;
  recipe.rest_action = rest_action;
  recipe.problem = learner.problem;
  recipe.settings = learner.settings;
  recipe.settings.initial_policy = {};  // a path of this machine
  recipe.settings.threads = 1;

  if (!learner.settings.initial_policy.empty()) {
    recipe.start.actor = learner.actor.parameters();
    recipe.start.squash =
        load_policy(std::string(learner.settings.initial_policy)).data().distribution.squash;
    if (const auto& own = learner.actor_input.normalizer) {
      recipe.start = {recipe.start.actor, own->mean(),  own->scale(),
                      own->limit(),       own->count(), recipe.start.squash};
    }
  }

  const std::string file = file_of_places(trainer);
  const auto length = load_little_endian<std::uint64_t>(file.data());
  const std::string_view header(file.data(), sizeof(length) + length);
  const std::vector<Recipe::Stretch> tensors =
      stretches_of(std::string_view(file).substr(header.size()));
  recipe.file = {header, place_of(header, "checksum"), place_of(header, "observation_count"),
                 place_of(header, "steps"), tensors};

  std::optional<PackedEquations> packed;
  if (!learner.problem.derivatives.empty()) {
    packed.emplace(dynamic_cast<Simulated&>(*trainer.impl().env), learner.settings,
                   recipe.privileged_size > 0);
    recipe.equations = packed->view();
    recipe.problem.tape_rows =
        ceil_div(learner.problem.envs * recipe.equations.rows, Derivative::kTapeCols);
  }
  measure(recipe);
  return words_of(recipe);
}

}  // namespace alula
