#include "algorithms/rollout_runner.h"

#include <algorithm>

#include "core/stage_times.h"

namespace alula {

RolloutRunner::RolloutRunner(const Network& network, const InputEncoder& encoder,
                             const Rollout& rollout, const Minibatches& minibatches, int agents)
    : stepper(network, encoder, rollout.envs * agents),
      network_(network),
      minibatches_(minibatches),
      recorded_(rollout.envs * agents, rollout.steps,
                ceil_div(rollout.steps, minibatches.chunk_length()), encoder.size(),
                network.memory_size()),
      inputs_(minibatches, recorded_),
      pass_(network, minibatches.max_chunks() * agents, minibatches.chunk_length(),
            Workspace::Use::kBackward),
      d_output_(inputs_.input.rows(), network.shape().outputs) {}

ConstMatrix RolloutRunner::forward_step(int step, const View& view) {
  const ConstMatrix output = stepper.forward(view);
  const int rows = output.rows;
  copy(stepper.input(), recorded_.input.view().row_range(step * rows, rows));
  if (!network_.is_recurrent()) return output;
  std::copy_n(view.starts.data(), rows, &recorded_.starts[static_cast<std::size_t>(step) * rows]);
  if (step % minibatches_.chunk_length() == 0) {
    const int chunk = step / minibatches_.chunk_length();
    copy(stepper.memory(), recorded_.memory.view().row_range(chunk * rows, rows));
  }
  return output;
}

ConstMatrix RolloutRunner::forward_minibatch() {
  {
    const InStage sampling(Stage::kSampling);
    minibatches_.gather(recorded_, inputs_);
  }
  fill(d_output(), 0);
  const Sequences chunks{inputs_.input.top(d_output().rows), minibatches_.chunk_length(),
                         inputs_.starts,
                         inputs_.memory.top(minibatches_.chunks() * inputs_.agents)};
  return network_.forward(chunks, pass_);
}

void RolloutRunner::list_state(StateList& state) {
  state.add("acting", stepper);
  recorded_.list_state(state);
}

}  // namespace alula
