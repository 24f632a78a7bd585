#pragma once

#include <memory>
#include <string>
#include <vector>

#include "alula/differentiable.h"
#include "core/derivative.h"
#include "trace/task_programs.h"

namespace alula {

/// Numbers of a differentiable task's state, under the name that checkpoints and reports know.
struct StateField {
  std::string name;
  int first;
  int count;
  double low;
  double high;
};

/// The instances of a differentiable task, with what a device needs to step them in its place.
class Simulated : public Env, public Derivative {
 public:
  struct Programs {
    trace::Program step, observe, observe_both, backward;
  };

  /// Others after each change of a parameter. Null for a built-in task that has no equations.
  virtual std::shared_ptr<const Programs> programs() = 0;

  /// A column for each instance, whose rows are trace::StateRows.
  virtual Matrix state() const = 0;

  /// The instances that lie side by side in each row of a tape.
  virtual int block() const = 0;

  /// Writes the figures of the episode that ended in `column`, and puts the next one's start there.
  virtual void replace_episode(int instance, Matrix column, std::span<float> metrics) = 0;
};

/// `listed` points into `state`, a task's struct of floats.
std::vector<StateField> state_fields(StateList& listed, const void* state);

/// Only the numbers in `fields` are kept from step to step.
std::unique_ptr<Env> make_simulation(std::unique_ptr<detail::Equations> equations, int count,
                                     std::vector<StateField> fields);

/// For a differentiable task that also has `list_state(State<float>&, StateList&) const`.
template <class T>
std::unique_ptr<Env> simulate(T task, int count) {
  typename T::template State<float> state{};
  StateList listed;
  task.list_state(state, listed);
  return make_simulation(std::make_unique<detail::EquationsOf<T>>(std::move(task)), count,
                         state_fields(listed, &state));
}

}  // namespace alula
