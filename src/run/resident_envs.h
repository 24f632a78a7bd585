#pragma once

#include <vector>

#include "experience/transition.h"
#include "ops/backend.h"
#include "policy/action_bounds.h"
#include "tasks/env_buffers.h"
#include "tasks/simulation.h"
#include "trace/one_instance.h"

namespace alula {

/// A differentiable task's instances on a device, where they step and go back. Observations and
/// actions stay there. The host hears of rewards and ends, and draws the start of each new episode.
class ResidentEnvs final : public Derivative {
 public:
  /// What the instances show, on the device.
  struct View {
    Matrix observation;
    Matrix privileged;
  };

  ResidentEnvs(Simulated& task, Backend backend, bool with_privileged);

  /// Takes over the task's state, and what goes with it.
  void upload(const EnvBuffers& shown, std::span<const float> previous_action);

  /// Brings those up to date, if it has stepped since.
  void download(EnvBuffers& shown, std::span<float> previous_action);

  /// With `action`. Of `output` it writes the rewards, ends and metrics; if a number is not finite,
  /// it writes the last observations and `failed_action` too and returns false.
  bool step(EnvBuffers& output, std::span<float> failed_action);

  /// Once the learner has recorded that step, makes it the present.
  void commit();

  const View& now() const { return now_; }
  const View& successors() const { return successors_; }  // before any new episode
  Matrix action() const { return action_; }
  ConstMatrix previous_action() const { return previous_action_; }

  bool prepare(const Options& options) override { return task_.prepare(options); }
  int tape_rows(int envs) const override { return task_.tape_rows(envs); }
  void set_difficulty(float difficulty) override { task_.set_difficulty(difficulty); }
  void record(Matrix tape) override;
  void step_back(const Step& step) override;

 private:
  struct Result {
    float reward;
    bool is_terminated;
    bool is_truncated;
    bool is_finite;
  };

  struct Code {
    trace::ProgramView step, observe, backward;
    Matrix slots;
  };

  void take_memory(Arena& memory);
  void refresh_code();
  void fetch(ConstMatrix from, float* to);
  void launch_step();
  void begin_episodes(EnvBuffers& output);
  auto observer(const View& into) const;

  Simulated& task_;
  Backend backend_;
  Device& device_;
  bool with_privileged_;
  bool is_ahead_ = false;  // of the host's state

  Bytes block_;
  Matrix state_;
  View now_, next_, successors_;
  Matrix action_, previous_action_;
  std::span<ActionBounds::Range> ranges_;
  std::span<Result> results_;
  std::span<int> ended_;
  Matrix ended_states_;

  std::shared_ptr<const Simulated::Programs> programs_;  // that `code_` is of
  Bytes code_block_;
  Code code_;

  std::vector<Result> host_results_;
  std::vector<int> host_ended_;
  std::vector<float> host_states_;
};

}  // namespace alula
