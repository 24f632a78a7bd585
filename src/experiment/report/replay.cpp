#include <algorithm>
#include <cmath>
#include <cstring>

#include "alula/errors.h"
#include "experiment/report/stages.h"
#include "policy/policy_data.h"
#include "run/evaluation.h"
#include "tasks/registry.h"

namespace alula::report {
namespace {

constexpr int kEpisodes = 3;
constexpr double kMostFramesPerSecond = 50;
constexpr std::size_t kMostNumbersPerEpisode = 7500;

using Frame = std::vector<double>;

template <class T>
Frame first_row_as(const detail::StateArray& array) {
  Frame row(array.cols);
  for (std::size_t col = 0; col < array.cols; ++col) {
    T value{};
    std::memcpy(&value, array.data + col * array.col_stride, sizeof(T));
    row[col] = value;
  }
  return row;
}

Frame read_state(StateList& state, const std::string& name) {
  for (const detail::StateArray& array : state.arrays()) {
    if (array.name != name) continue;
    if (array.type == detail::ElementType::kF32) return first_row_as<float>(array);
    if (array.type == detail::ElementType::kF64) return first_row_as<double>(array);
    if (array.type == detail::ElementType::kU8) return first_row_as<std::uint8_t>(array);
  }
  throw Error("the task lists no state '" + name + "' that a replay can read");
}

/// Stands between an evaluation and one instance of a task, and notes its first episode.
class Recorder final : public Env {
 public:
  Recorder(Env& task, const Replay& replay) : task_(task), replay_(replay) {
    task.list_state(state_);
  }

  const EnvSpec& spec() const override { return task_.spec(); }
  int size() const override { return 1; }
  void reset(std::uint64_t seed, const EnvOutput& output) override { task_.reset(seed, output); }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    if (spec().agents == 1) now_["action"].assign(actions.begin(), actions.end());
    look();
    if (episode_.steps++ % replay_.stride == 0) keep_frame();
    task_.step(actions, output);
    now_["return"][0] += output.reward[0];
    if (output.terminated[0] == 0 && output.truncated[0] == 0) return;
    look_at_end(output.final_privileged.empty() ? output.final_observation
                                                : output.final_privileged);
  }

  bool is_full() const { return numbers_ >= kMostNumbersPerEpisode; }

  Episode finish(bool is_cut) {
    if (is_cut) look();
    keep_frame();
    episode_.is_cut = is_cut;
    return std::move(episode_);
  }

 private:
  void look() {
    for (const Channel& channel : replay_.scene.channels) {
      now_[channel.name] = read_state(state_, channel.name);
    }
  }

  void look_at_end(std::span<const float> observation) {
    for (const Channel& channel : replay_.scene.channels) {
      if (channel.final_index < 0) continue;
      Frame& frame = now_.at(channel.name);
      for (std::size_t i = 0; i < frame.size(); ++i) {
        frame[i] = observation[channel.final_index + i * channel.final_stride];
      }
    }
  }

  void keep_frame() {
    for (const auto& [name, frame] : now_) {
      episode_.channels[name].push_back(frame);
      numbers_ += frame.size();
    }
  }

  Env& task_;
  const Replay& replay_;
  StateList state_;
  std::map<std::string, Frame> now_{{"return", {0.0}}};
  Episode episode_;
  std::size_t numbers_ = 0;
};

}  // namespace

Replay record_replay(const Policy& policy) {
  const std::unique_ptr<Env> task = make_evaluation_task(policy, 1);
  const double rate = task->spec().control_rate_hz;
  Replay replay;
  const Task& entry = require_task(policy.data().task);
  replay.scene = entry.scene;
  if (entry.scene.constants) replay.constants = entry.scene.constants(policy.data().env);
  for (const auto& [key, value, help] : entry.resolve(policy.data().env)) {
    if (const auto* number = std::get_if<double>(&value)) replay.constants[key] = {*number};
  }
  replay.is_real_time = rate > 0;
  if (replay.is_real_time) replay.scene.steps_per_second = rate;
  replay.stride = static_cast<int>(std::ceil(replay.scene.steps_per_second / kMostFramesPerSecond));
  for (int seed = 0; seed < kEpisodes; ++seed) {
    Recorder recorder(*task, replay);
    const auto result =
        evaluate_until(policy, recorder, 1, seed, [&] { return recorder.is_full(); });
    replay.episodes.push_back(recorder.finish(!result));
  }
  return replay;
}

}  // namespace alula::report
