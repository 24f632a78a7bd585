#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "core/settings.h"
#include "experience/transition.h"
#include "model/distribution.h"
#include "trace/one_instance.h"

namespace alula::mcu {

/// All that the host works out for a learner. On the microcontroller its views are into flash.
struct Recipe {
  /// A policy to start from, unless `actor` is empty.
  struct Start {
    std::span<const float> actor, mean, scale;
    float limit;
    double count;
    Distribution::Squash squash;
  };

  /// Floats of a policy file, from a row of the actor's parameters, the normaliser's mean and
  /// scale, and the action's low and high bounds.
  struct Stretch {
    int first, count, step;
  };

  /// A policy file up to its tensors, with the places of the texts that change.
  struct File {
    static constexpr int kDigits = 16;  // in each of them

    std::span<const char> header;
    int checksum_at, count_at, steps_at;
    std::span<const Stretch> tensors;
  };

  /// A differentiable task, for an algorithm that learns from its equations.
  struct Equations {
    trace::ProgramView step, observe, backward;
    int rows, slots;
    std::span<const float> starts;  // first those of rising difficulty
    int easier_starts;
  };

  /// Nothing if the words are not of this version.
  static std::optional<Recipe> read(const std::uint32_t* words);

  /// Of the version and its keys.
  static std::uint32_t layout();

  /// visit(field) for each, in their stored order.
  template <class Visit>
  void for_each_field(const Visit& visit) {
    const auto each = [&](auto&... fields) { (visit(fields), ...); };
    each(object_bytes, memory_bytes, observation_size, privileged_size, low, high, rest_action);
    each(problem.envs, problem.actor_observation, problem.critic_observation, problem.action,
         problem.shares_observation, problem.tape_rows);
#define ALULA_KEY(type, name, used_by, fallback, allowed, help) visit(settings.name);
#include "alula/config_keys.h"
#undef ALULA_KEY
    each(start.actor, start.mean, start.scale, start.limit, start.count, start.squash);
    each(file.header, file.checksum_at, file.count_at, file.steps_at, file.tensors);
    each(equations.rows, equations.slots, equations.starts, equations.easier_starts);
    for (trace::ProgramView* program : {&equations.step, &equations.observe, &equations.backward}) {
      each(program->instructions, program->runs);
      for (auto& moves : program->loads) visit(moves);
      for (auto& moves : program->stores) visit(moves);
    }
  }

  bool has_equations() const { return equations.rows > 0; }
  int instances() const { return has_equations() ? 1 : problem.envs; }
  int row_size() const { return observation_size + privileged_size; }

  /// Of rows that have the observation and then the privileged one.
  ConstMatrix for_actor(ConstMatrix rows) const {
    const int first = settings.actor_observation == "privileged" ? observation_size : 0;
    return rows.col_range(first, problem.actor_observation);
  }
  ConstMatrix for_critic(ConstMatrix rows) const {
    return rows.col_range(privileged_size > 0 ? observation_size : 0, problem.critic_observation);
  }

  float to_bounds(float unit, int element) const {
    const float below = low[element] / 2;
    const float above = high[element] / 2;
    return std::min(std::max((above + below) + unit * (above - below), low[element]),
                    high[element]);
  }

  std::uint32_t object_bytes;
  std::uint32_t memory_bytes;
  int observation_size;
  int privileged_size;  // 0 unless a network reads it
  std::span<const float> low, high, rest_action;
  Problem problem;
  Settings settings;
  Start start;
  File file;
  Equations equations;
};

/// A number is stored as its little-endian bytes, and a view as a count and its elements. Each
/// takes whole words.
template <class T>
concept IsView = requires(T view) {
  view.data();
};

constexpr std::size_t words_for(std::size_t bytes) { return (bytes + 3) / 4; }

}  // namespace alula::mcu
