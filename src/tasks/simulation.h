#pragma once

#include <memory>
#include <string>
#include <vector>

#include "alula/differentiable.h"

namespace alula {

/// Numbers of a differentiable task's state, under the name that checkpoints and reports know.
struct StateField {
  std::string name;
  int first;
  int count;
  double low;
  double high;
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
