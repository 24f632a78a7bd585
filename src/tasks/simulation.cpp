// Many instances of a differentiable task. Each number of the state has a row with a column per
// instance, and the task's programs work on one block of columns at a time.

#include "tasks/simulation.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>

#include "alula/batch_env.h"
#include "core/arena.h"
#include "ops/cpu/product.h"
#include "os/parallel.h"

namespace alula {
namespace {

using trace::kNarrowBlock, trace::kWideBlock;

/// A few microseconds of work, the least that is worth handing to another thread.
constexpr int kInstancesPerTask = 4 * kWideBlock;

/// Zeroed floats that begin on a cache line.
class AlignedFloats {
 public:
  float* reserve(std::size_t count) {
    const std::size_t lines = count * sizeof(float) / kCacheLine + 1;
    if (lines_.size() < lines) lines_.resize(lines);
    return reinterpret_cast<float*>(lines_.data());
  }

 private:
  struct alignas(kCacheLine) Line {
    std::array<float, kCacheLine / sizeof(float)> values;
  };
  std::vector<Line> lines_;
};

/// This thread's room for one run of a program.
struct Scratch {
  Scratch(const trace::Program& program, int input_rows, int output_rows, int block) {
    thread_local AlignedFloats floats;
    input = {floats.reserve(std::size_t{kWideBlock} * (input_rows + output_rows + program.slots)),
             input_rows, block};
    output = {input.row(input_rows), output_rows, block};
    slots = output.row(output_rows);
  }

  Matrix input;
  Matrix output;
  float* slots;
};

class Simulation final : public Simulated {
 public:
  Simulation(std::unique_ptr<detail::Equations> task, int count, std::vector<StateField> fields)
      : task_(std::move(task)),
        spec_(task_->spec()),
        fields_(std::move(fields)),
        count_(count),
        block_(block_for(count)),
        actions_(static_cast<int>(spec_.action_low.size())) {
    detail::check_batch(spec_, count, task_->has_privileged, task_->has_metrics);
    if (spec_.agents != 1) throw ConfigError("make_env: a differentiable task has one agent");
    for (const StateField& field : fields_) {
      for (int i = 0; i < field.count; ++i) rows_.fields.push_back(field.first + i);
    }
    // An odd number of cache lines, so that the rows do not all compete for a few cache sets.
    const std::ptrdiff_t stride = std::ptrdiff_t{ceil_div(count, block_)} * block_ | kNarrowBlock;
    state_ = {storage_.reserve(rows_.count() * stride), rows_.count(), count, stride};
    random_.resize(count);
  }

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return count_; }

  void reset(std::uint64_t seed, const EnvOutput& output) override {
    compile_once();
    for (int i = 0; i < count_; ++i) {
      random_[i] = Random(seed, "env", i);
      begin_episode(i, state_.col_range(i, 1));
    }
    for (int first = 0; first < count_; first += block_) observe(first, output);
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    compile_once();
    parallel_for(ceil_div(count_, kInstancesPerTask), [&](int task) {
      const int end = std::min(count_, (task + 1) * kInstancesPerTask);
      for (int first = task * kInstancesPerTask; first < end; first += block_) {
        step_block(first, {actions.data(), count_, actions_}, output);
      }
    });
  }

  void set_parameter(const std::string& key, const Parameter& value) override {
    std::unique_ptr<detail::Equations> changed = task_->with(key, value);
    detail::require_same_spec(spec_, changed->spec(), key);
    auto programs = compile(*changed);  // a refusal must leave nothing half changed
    task_ = std::move(changed);
    programs_ = std::move(programs);
  }

  void list_state(StateList& state) override {
    int row = 0;
    const auto add = [&]<class T>(std::string_view name, int width, T /*type*/) {
      state.add(name, *reinterpret_cast<T*>(state_.row(row)));
      detail::StateArray& array = state.arrays().back();
      array.is_matrix = true;
      array.rows = array.max_rows = count_;
      array.cols = width;
      array.row_stride = sizeof(T);
      array.col_stride = state_.stride * sizeof(T);
      row += width;
    };
    for (const StateField& field : fields_) {
      add(field.name, field.count, float());
      state.require_range(field.low, field.high);
    }
    add("noise_keys", 2, std::uint32_t());
    add("episode.steps", 1, std::int32_t());
    state.require_range(0, std::numeric_limits<std::int32_t>::max() - 1);
    const std::size_t first = state.arrays().size();
    state.add("episode.random", random_.front());
    detail::widen_state(state, first, std::as_bytes(std::span(random_)), sizeof(Random));
  }

  bool prepare(const Options& options) override {
    options_ = options;
    programs_ = compile(*task_);
    return true;
  }

  // A block's rows lie together, so that going back reads the tape in one sweep.
  int tape_rows(int envs) const override {
    static_assert(kTapeCols == kWideBlock);
    const int rows = rows_of(ceil_div(envs, kWideBlock), rows_.count());
    return ceil_div(rows, kTapeCols / block_for(envs));
  }

  void set_difficulty(float difficulty) override { difficulty_ = difficulty; }

  void record(Matrix tape) override {
    for (int first = 0; first < count_; first += block_) {
      const Matrix block = block_in(tape, first);
      // Every row, since a change of parameter within a window can make the derivative need more,
      // and no idle lane, whose leftovers would reach checkpoints.
      const int lanes = lanes_from(first);
      for (int row = 0; row < block.rows; ++row) {
        if (lanes == kWideBlock) {  // a constant size is copied inline
          std::memcpy(block.row(row), &state_(row, first), sizeof(float) * kWideBlock);
        } else if (lanes == kNarrowBlock) {
          std::memcpy(block.row(row), &state_(row, first), sizeof(float) * kNarrowBlock);
        } else {
          std::copy_n(&state_(row, first), lanes, block.row(row));
        }
      }
    }
  }

  void step_back(const Step& step) override {
    parallel_for(ceil_div(count_, kInstancesPerTask), [&](int task) {
      const int end = std::min(count_, (task + 1) * kInstancesPerTask);
      for (int first = task * kInstancesPerTask; first < end; first += block_) {
        step_block_back(first, step);
      }
    });
  }

  std::shared_ptr<const Programs> programs() override {
    compile_once();
    return programs_;
  }

  Matrix state() const override { return state_; }
  int block() const override { return block_; }

  void replace_episode(int instance, Matrix column, std::span<float> metrics) override {
    const std::span<float> numbers = plain_state();
    for (int row = 0; row < rows_.keys(); ++row) numbers[rows_.fields[row]] = column(row, 0);
    task_->metrics(numbers, metrics);
    begin_episode(instance, column);
  }

 private:
  std::shared_ptr<const Programs> compile(const detail::Equations& task) const {
    Programs programs{step_program(task, spec_, rows_),
                      observe_program(task, spec_, rows_, false),
                      observe_program(task, spec_, rows_, true),
                      {}};
    if (options_) programs.backward = backward_program(task, spec_, rows_, *options_);
    return std::make_shared<const Programs>(std::move(programs));
  }

  /// Not at construction, since a task is also built only to check its parameters.
  void compile_once() {
    if (!programs_) programs_ = compile(*task_);
  }

  static int block_for(int count) { return count > kNarrowBlock ? kWideBlock : kNarrowBlock; }
  int lanes_from(int first) const { return std::min(block_, count_ - first); }

  template <class T>
  MatrixView<T> block_in(MatrixView<T> tape, int first) const {
    return {tape.row(tape_rows(first)), rows_.count(), block_};
  }

  void run(const trace::Program& program, int first, const Scratch& scratch) const {
    program.run({{{&state_(0, first), state_.stride},
                  {scratch.input.data, block_},
                  {scratch.output.data, block_}}},
                scratch.slots, block_);
  }

  std::span<float> plain_state() const {
    thread_local std::vector<float> numbers;
    numbers.resize(task_->state_size());
    return numbers;
  }

  void begin_episode(int i, Matrix column) {
    const std::uint64_t key = Random(random_[i]).bits();
    const std::span<float> numbers = plain_state();
    task_->reset(numbers, random_[i], difficulty_);
    if (Random(random_[i]).bits() == key) random_[i].bits();  // or the noise would repeat
    for (int row = 0; row < rows_.keys(); ++row) column(row, 0) = numbers[rows_.fields[row]];
    column(rows_.keys(), 0) = std::bit_cast<float>(static_cast<std::uint32_t>(key));
    column(rows_.keys() + 1, 0) = std::bit_cast<float>(static_cast<std::uint32_t>(key >> 32U));
    column(rows_.steps(), 0) = 0;
  }

  void end_episode(int i, const EnvOutput& output) {
    const auto keep = [i](std::span<const float> from, std::span<float> to, std::size_t width) {
      std::ranges::copy(from.subspan(i * width, width), to.subspan(i * width).begin());
    };
    keep(output.observation, output.final_observation, spec_.observation_size);
    keep(output.privileged, output.final_privileged, output.privileged.size() / count_);
    replace_episode(i, state_.col_range(i, 1),
                    output.metrics.subspan(i * spec_.metrics.size(), spec_.metrics.size()));
  }

  void observe(int first, const EnvOutput& output) const {
    const int lanes = lanes_from(first);
    const bool writes_both = !output.privileged.empty();
    const trace::Program& program = writes_both ? programs_->observe_both : programs_->observe;
    const Scratch scratch(program, 0, spec_.observation_size + spec_.privileged_size, block_);
    run(program, first, scratch);
    const auto write = [&](int row, int width, std::span<float> to) {
      transpose(scratch.output.row_range(row, width).col_range(0, lanes),
                Matrix(to.data(), count_, width).row_range(first, lanes));
    };
    write(0, spec_.observation_size, output.observation);
    if (writes_both) write(spec_.observation_size, spec_.privileged_size, output.privileged);
  }

  void step_block(int first, ConstMatrix actions, const EnvOutput& output) {
    const int lanes = lanes_from(first);
    const Scratch scratch(programs_->step, actions_, trace::kStepOutputs, block_);
    transpose(actions.row_range(first, lanes), scratch.input.col_range(0, lanes));
    run(programs_->step, first, scratch);
    const float* terminated = scratch.output.row(trace::kTerminated);
    const float* truncated = scratch.output.row(trace::kTruncated);
    std::copy_n(scratch.output.row(trace::kReward), lanes, &output.reward[first]);
    int endings = 0;
    for (int lane = 0; lane < lanes; ++lane) endings += terminated[lane] + truncated[lane] != 0;
    for (int lane = 0; endings > 0 && lane < lanes; ++lane) {
      output.terminated[first + lane] = terminated[lane] != 0;
      output.truncated[first + lane] = truncated[lane] != 0;
    }
    observe(first, output);
    if (endings == 0) return;
    for (int i = first; i < first + lanes; ++i) {
      if (output.terminated[i] == 0 && output.truncated[i] == 0) continue;
      end_episode(i, output);
    }
    observe(first, output);  // the same again for those that go on, since noise is a hash
  }

  void step_block_back(int first, const Step& step) const {
    const int lanes = lanes_from(first);
    const int seen = options_->of_privileged ? spec_.privileged_size : spec_.observation_size;
    const Scratch scratch(programs_->backward, actions_ + seen, actions_, block_);
    const Matrix d_seen = scratch.input.row_range(actions_, seen).col_range(0, lanes);
    const Matrix d_state = block_in(step.d_state, first);
    const auto cut = [&](int lane, int count) {
      fill(d_seen.col_range(lane, count), 0);
      for (const auto [row, slot] : programs_->backward.loads[trace::kStateGradient])
        std::fill_n(&d_state(row, lane), count, 0.0F);
    };
    transpose(step.action.row_range(first, lanes), scratch.input.top(actions_).col_range(0, lanes));
    if (step.d_observation.empty()) {
      cut(0, lanes);
    } else {
      transpose(step.d_observation.row_range(first, lanes), d_seen);
      for (int lane = 0; lane < lanes; ++lane) {
        if (step.next_starts[first + lane] != 0) cut(lane, 1);
      }
    }
    programs_->backward.run({{{const_cast<float*>(block_in(step.tape, first).data), block_},
                              {scratch.input.data, block_},
                              {scratch.output.data, block_},
                              {d_state.data, block_}}},
                            scratch.slots, block_);
    transpose(scratch.output.col_range(0, lanes), step.d_action.row_range(first, lanes));
  }

  std::unique_ptr<detail::Equations> task_;
  EnvSpec spec_;
  std::vector<StateField> fields_;
  int count_;
  int block_;
  int actions_;
  trace::StateRows rows_;
  std::optional<Options> options_;
  std::shared_ptr<const Programs> programs_;
  float difficulty_ = 1;

  AlignedFloats storage_;
  Matrix state_;
  std::vector<Random> random_;
};

}  // namespace

std::vector<StateField> state_fields(StateList& listed, const void* state) {
  std::vector<StateField> fields;
  for (const detail::StateArray& array : listed.arrays()) {
    const std::size_t first = (array.data - static_cast<const std::byte*>(state)) / sizeof(float);
    fields.push_back({array.name, int(first), int(array.cols), array.low, array.high});
  }
  return fields;
}

std::unique_ptr<Env> make_simulation(std::unique_ptr<detail::Equations> equations, int count,
                                     std::vector<StateField> fields) {
  return std::make_unique<Simulation>(std::move(equations), count, std::move(fields));
}

std::unique_ptr<Env> detail::make_simulation(std::unique_ptr<Equations> equations, int count) {
  constexpr double kAny = std::numeric_limits<double>::infinity();
  const StateField whole{"state", 0, static_cast<int>(equations->state_size()), -kAny, kAny};
  return alula::make_simulation(std::move(equations), count, {whole});
}

}  // namespace alula
