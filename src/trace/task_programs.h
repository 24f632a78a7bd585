#pragma once

#include <span>

#include "alula/differentiable.h"
#include "core/derivative.h"
#include "trace/program.h"

namespace alula::trace {

enum PortName { kState, kInput, kOutput, kStateGradient };

/// The rows of kState: the task's fields, and then three that hold the bits of integers.
struct StateRows {
  static constexpr int kOwnRows = 3;

  std::vector<int> fields;  // where each lies in the task's struct; its other numbers stay 0

  int keys() const { return static_cast<int>(fields.size()); }  // two, of the episode's noise
  int steps() const { return keys() + 2; }
  int count() const { return keys() + kOwnRows; }
};

enum StepOutput { kReward, kTerminated, kTruncated, kStepOutputs };

/// From the action in kInput, it changes kState and writes the StepOutput.
Program step_program(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows);

/// Writes the observation, and then perhaps the privileged one.
Program observe_program(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows,
                        bool with_privileged);

/// Makes the step from kState again and goes back through it. kInput has the action in [-1, 1] and
/// then the gradient of the next observation. kStateGradient turns from the next state's into this
/// one's, and kOutput gets the action's.
Program backward_program(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows,
                         const Derivative::Options& options);

}  // namespace alula::trace
