#pragma once

#include "algorithms/learner.h"
#include "mcu/recipe.h"
#include "mcu/sliced_device.h"

namespace alula::mcu {

/// Instances of a recipe's equations, for APG to practise on. Their episodes begin in starts that
/// the host drew, with fresh noise.
class Simulator final : public Derivative {
 public:
  Simulator(const Recipe& recipe, SlicedDevice& device, Arena& memory);

  void start();

  /// Has the learner act in every instance, and record what came of it.
  void step(Learner& learner);

  bool prepare(const Options& /*options*/) override { return true; }  // the host has
  int tape_rows(int envs) const override { return ceil_div(envs * state_.cols, kTapeCols); }
  void set_difficulty(float difficulty) override { difficulty_ = difficulty; }
  void record(Matrix tape) override { device_.copy(state_, {tape.data, state_.rows, state_.cols}); }
  void step_back(const Step& step) override;

 private:
  void begin_episode(int env);
  void step_instance(int env);
  void observe(int env, Matrix into);

  const Recipe& recipe_;
  const Recipe::Equations& equations_;
  SlicedDevice& device_;
  Random random_;
  float difficulty_;
  Matrix state_;  // a row for each instance
  Matrix seen_, successors_, action_, previous_action_;
  std::span<float> slots_, reward_;
  std::span<Outcome> outcome_;
  std::span<std::uint8_t> starts_, active_;
};

}  // namespace alula::mcu
