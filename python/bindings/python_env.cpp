#include "python_env.h"

#include <algorithm>

#include "alula/errors.h"
#include "run/own_rewards.h"
#include "shared_buffers.h"

namespace alula::python {
namespace {

class WeakObject {
 public:
  explicit WeakObject(nb::handle object) : reference_(nb::weakref(object)) {}
  WeakObject(const WeakObject&) = delete;
  WeakObject& operator=(const WeakObject&) = delete;
  ~WeakObject() {
    const nb::gil_scoped_acquire gil;
    reference_.reset();
  }

  nb::object get() const { return reference_(); }

 private:
  nb::object reference_;
};

class PythonEnv final : public ReshapedEnv {
 public:
  explicit PythonEnv(nb::handle batch)
      : batch_(batch),
        spec_(nb::cast<EnvSpec>(batch.attr("spec"))),
        size_(nb::cast<int>(batch.attr("size"))),
        buffers_(batch.attr("buffers"), spec_, size_) {}

  const EnvSpec& spec() const override { return spec_; }
  int size() const override { return size_; }
  std::span<const float> own_rewards() const override { return buffers_.own_reward(); }

  void reset(std::uint64_t seed, const EnvOutput& output) override {
    buffers_.clear_flags();
    call("reset", seed);
    copy_observations(output);
  }

  void step(std::span<const float> actions, const EnvOutput& output) override {
    std::ranges::copy(actions, buffers_.actions().begin());
    buffers_.clear_flags();
    call("step");
    copy_observations(output);
    const EnvOutput& written = buffers_.output();
    std::ranges::copy(written.reward, output.reward.begin());
    std::ranges::copy(written.terminated, output.terminated.begin());
    std::ranges::copy(written.truncated, output.truncated.begin());
    std::ranges::copy(written.final_observation, output.final_observation.begin());
    std::ranges::copy(written.final_privileged, output.final_privileged.begin());
    std::ranges::copy(written.metrics, output.metrics.begin());
    std::ranges::copy(written.skipped, output.skipped.begin());
  }

  void set_parameter(const std::string& key, const Parameter& value) override {
    call("set_parameter", key, value);
  }

 private:
  void call(const char* method, const auto&... arguments) {
    const nb::gil_scoped_acquire gil;
    batch_.get().attr(method)(arguments...);
  }

  void copy_observations(const EnvOutput& output) const {
    const EnvOutput& written = buffers_.output();
    std::ranges::copy(written.observation, output.observation.begin());
    std::ranges::copy(written.privileged, output.privileged.begin());
    std::ranges::copy(written.active, output.active.begin());
  }

  WeakObject batch_;
  EnvSpec spec_;
  int size_;
  SharedBuffers buffers_;
};

template <class T>
nb::bytes copy_of(std::span<const T> values) {
  return nb::bytes(values.data(), values.size_bytes());
}

}  // namespace

std::unique_ptr<Env> make_python_env(nb::handle batch) {
  return batch.is_none() ? nullptr : std::make_unique<PythonEnv>(batch);
}

Teacher make_python_teacher(nb::handle function) {
  if (function.is_none()) return {};
  return [teacher = std::make_shared<WeakObject>(function)](const TeacherInput& input,
                                                            std::span<float> actions) {
    const nb::gil_scoped_acquire gil;
    const auto given = nb::cast<Array<const float>>(teacher->get()(
        copy_of(input.observation), copy_of(input.privileged), copy_of(input.episode_start)));
    if (given.size() != actions.size())
      throw ConfigError("the teacher gave too many or few actions");
    std::ranges::copy(span_of(given), actions.begin());
  };
}

}  // namespace alula::python
