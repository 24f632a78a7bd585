#include "trace/task_programs.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "alula/errors.h"
#include "trace/adjoint.h"

namespace alula::trace {
namespace {

using Numbers = std::vector<Traced>;

/// Room after the spans that a task gets, so that a size in its spec() that is too small is an
/// error and not a damaged heap.
constexpr std::size_t kMargin = 256;

bool is_margin(Traced value) { return value.node == kBeyondSpan; }

Numbers with_margin(Numbers numbers) {
  Traced margin = 1;
  margin.node = kBeyondSpan;
  numbers.resize(numbers.size() + kMargin, margin);
  return numbers;
}

/// One instance of a task, in traced numbers.
class Instance {
 public:
  Instance(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows)
      : task_(task), spec_(spec), rows_(rows), state_(task.state_size()) {
    for (int row = 0; row < rows.keys(); ++row) state_[rows.fields[row]] = graph.load(kState, row);
  }

  Numbers load_inputs(std::size_t first, std::size_t count) {
    Numbers values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = graph.load(kInput, int(first + i));
    return values;
  }

  void store_outputs(const Numbers& values) {
    for (std::size_t i = 0; i < values.size(); ++i) graph.store(kOutput, int(i), values[i]);
  }

  StepOf<Traced> step(const Numbers& action) {
    constexpr int kFirstDraw = 1 << 22;  // beyond the observation's
    steps_ = graph.apply(Op::kIncrement, steps_);
    detail::Context context = make_context(kFirstDraw);
    const Numbers padded = with_margin(action);
    return task_.step(state_, std::span(padded).first(action.size()), context);
  }

  Numbers observe(bool is_privileged) {
    const std::size_t size = is_privileged ? spec_.privileged_size : spec_.observation_size;
    Numbers padded = with_margin(Numbers(size));
    const std::span seen = std::span(padded).first(size);
    detail::Context context = make_context(0);
    is_privileged ? task_.observe_privileged(state_, seen) : task_.observe(state_, seen, context);
    if (!std::ranges::all_of(std::span(padded).subspan(size), is_margin)) {
      throw ConfigError(fmt::format("the task writes more than the {} numbers of its spec().{}",
                                    size, is_privileged ? "privileged_size" : "observation_size"));
    }
    return {seen.begin(), seen.end()};
  }

  Traced field(int row) const { return state_[rows_.fields[row]]; }

  void store_state() {
    for (int row = 0; row < rows_.keys(); ++row) graph.store(kState, row, field(row));
    graph.store(kState, rows_.steps(), steps_);
  }

  Graph graph;

 private:
  detail::Context make_context(int first_draw) {
    const Traced first_key = graph.load(kState, rows_.keys());
    const Traced second_key = graph.load(kState, rows_.keys() + 1);
    const Traced seed = graph.add({Op::kSeed, {first_key.node, second_key.node, steps_.node}});
    return {graph.apply(Op::kToFloat, steps_), seed, first_draw};
  }

  const detail::Equations& task_;
  const EnvSpec& spec_;
  const StateRows& rows_;
  Numbers state_;
  Traced steps_ = graph.load(kState, rows_.steps());
};

}  // namespace

Program step_program(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows) {
  Instance instance(task, spec, rows);
  const StepOf<Traced> result = instance.step(instance.load_inputs(0, spec.action_low.size()));
  instance.store_state();
  instance.store_outputs({result.reward, result.terminated.value, result.truncated.value});
  return Program(instance.graph);
}

Program observe_program(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows,
                        bool with_privileged) {
  Instance instance(task, spec, rows);
  Numbers seen = instance.observe(false);
  if (with_privileged) std::ranges::copy(instance.observe(true), std::back_inserter(seen));
  instance.store_outputs(seen);
  return Program(instance.graph);
}

Program backward_program(const detail::Equations& task, const EnvSpec& spec, const StateRows& rows,
                         const Derivative::Options& options) {
  Instance instance(task, spec, rows);
  Graph& graph = instance.graph;
  const Numbers unit_action = instance.load_inputs(0, spec.action_low.size());
  Numbers action;
  for (const Traced& unit : unit_action) {
    const float low = spec.action_low[action.size()] / 2;
    const float high = spec.action_high[action.size()] / 2;
    action.push_back((high + low) + (high - low) * unit);
  }
  const Traced reward = instance.step(action).reward;
  const Numbers seen = instance.observe(options.of_privileged);

  std::vector<Carried> state;
  for (int row = 0; row < rows.keys(); ++row) {
    state.push_back({graph.load(kState, row), instance.field(row)});
  }
  Numbers effects = seen;
  effects.push_back(reward);
  Adjoint adjoint(graph, find_between(graph, unit_action, effects, state));

  if (!adjoint.is_wanted(reward)) {
    throw ConfigError(
        "the task's reward has no slope towards any action, so apg would learn nothing; pay for "
        "coming nearer at every step, or use ppo, sac or td3");
  }
  adjoint.add(reward, options.reward_weight);
  const Numbers d_seen = instance.load_inputs(action.size(), seen.size());
  for (std::size_t i = 0; i < seen.size(); ++i) adjoint.add(seen[i], options.decay * d_seen[i]);
  for (int row = 0; row < rows.keys(); ++row) {
    if (!adjoint.is_wanted(state[row].before)) continue;
    adjoint.add(state[row].after, options.decay * graph.load(kStateGradient, row));
  }
  adjoint.propagate();

  for (int row = 0; row < rows.keys(); ++row) {
    if (!adjoint.is_wanted(state[row].before)) continue;
    graph.store(kStateGradient, row, adjoint.gradient(state[row].before));
  }
  Numbers d_action;
  for (const Traced& unit : unit_action) d_action.push_back(adjoint.gradient(unit));
  instance.store_outputs(d_action);
  return Program(graph);
}

}  // namespace alula::trace
