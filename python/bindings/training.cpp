// Training and evaluation: the long calls, which give up the GIL.

#include <algorithm>
#include <chrono>

#include "alula/tasks.h"
#include "bindings.h"

namespace alula::python {
namespace {

using detail::Training;  // The package sees to it that one thread uses it at a time.

/// Lets Python handle signals while native code runs without the GIL.
class Heartbeat {
 public:
  /// `on_beat` is called with the GIL.
  explicit Heartbeat(std::function<void()> on_beat) : on_beat_(std::move(on_beat)) {}

  /// True once a signal handler or `on_beat` has raised. Cheap enough to ask at every step.
  bool should_stop() {
    if (raised_ || Clock::now() < next_beat_) return static_cast<bool>(raised_);
    const nb::gil_scoped_acquire gil;
    try {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
      on_beat_();
    } catch (const nb::python_error&) {
      raised_ = std::current_exception();
    }
    next_beat_ = Clock::now() + kPeriod;
    return static_cast<bool>(raised_);
  }

  /// Throws what was raised, if anything.
  void rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kPeriod{100};

  std::function<void()> on_beat_;
  Clock::time_point next_beat_ = Clock::now() + kPeriod;
  std::exception_ptr raised_;
};

Evaluation evaluate_on(const Policy& policy, Env& env, int episodes, std::uint64_t seed,
                       const nb::callable& on_beat) {
  Heartbeat heartbeat([&] { on_beat(); });
  Evaluation result;
  {
    const nb::gil_scoped_release no_gil;
    result = detail::evaluate_or_stop(policy, env, episodes, seed,
                                      [&] { return heartbeat.should_stop(); });
  }
  heartbeat.rethrow();
  return result;
}

Evaluation evaluate_batch(const Policy& policy, nb::handle batch, int episodes, std::uint64_t seed,
                          const nb::callable& on_beat) {
  return evaluate_on(policy, *make_python_env(batch), episodes, seed, on_beat);
}

Evaluation evaluate_task(const Policy& policy, const std::string& task,
                         const Parameters& parameters, int episodes, std::uint64_t seed,
                         const nb::callable& on_beat) {
  constexpr int kMostInstances = 128;
  const detail::PolicyFacts facts = detail::facts_of(policy);
  const bool is_its_own = facts.is_built_in_task && facts.task == task;
  const std::unique_ptr<Env> env =
      is_its_own ? detail::make_task_of(policy, episodes, parameters, {})
                 : make_task(task, std::min(episodes, kMostInstances), parameters);
  return evaluate_on(policy, *env, episodes, seed, on_beat);
}

RunParts parts_of(nb::handle batch, nb::handle evaluation_batch, nb::handle teacher) {
  RunParts parts{.env = make_python_env(batch), .teacher = make_python_teacher(teacher)};
  if (!evaluation_batch.is_none()) {
    parts.make_evaluation_env = [evaluation_batch] { return make_python_env(evaluation_batch); };
  }
  return parts;
}

std::unique_ptr<Training> start(const Config& config, const std::optional<nb::bytes>& folder,
                                nb::handle batch, nb::handle evaluation_batch, nb::handle teacher) {
  return Training::start(config, folder ? std::optional(string_of(*folder)) : std::nullopt,
                         parts_of(batch, evaluation_batch, teacher));
}

std::unique_ptr<Training> load(const nb::bytes& path, bool is_folder,
                               std::optional<std::int64_t> steps, nb::handle batch,
                               nb::handle evaluation_batch, nb::handle teacher) {
  return Training::load(string_of(path), is_folder, steps,
                        parts_of(batch, evaluation_batch, teacher));
}

/// An exception passes by the run's own save. Returns what went wrong, if anything did.
std::string save_after_exception(Training& self) {
  try {
    const nb::gil_scoped_release no_gil;
    self.save_folder();
    return {};
  } catch (const std::exception& error) {
    return std::string("The run could not be saved: ") + error.what();
  }
}

/// `on_metrics(step, metrics)` returns whether to go on; `on_beat(step)` may raise to stop.
void learn(Training& self, std::optional<std::int64_t> steps, const nb::callable& on_metrics,
           const nb::callable& on_beat) {
  Heartbeat heartbeat([&] { on_beat(self.trainer().steps()); });
  const auto report = [&](std::int64_t step, const Metrics& metrics) {
    const nb::gil_scoped_acquire gil;
    return nb::cast<bool>(on_metrics(step, metrics));
  };
  try {
    const nb::gil_scoped_release no_gil;
    self.train(steps, {report, [&] { return heartbeat.should_stop(); }});
  } catch (const nb::python_error& error) {
    const std::string failure = save_after_exception(self);
    if (!failure.empty()) error.value().attr("add_note")(text_of(failure));
    throw;
  } catch (const ConfigError&) {
    save_after_exception(self);
    throw;
  }
  heartbeat.rethrow();
}

void save(Training& self, const nb::bytes& path) {
  const std::string file = string_of(path);
  const nb::gil_scoped_release no_gil;
  self.trainer().save(file);
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Evaluation>(module, "Evaluation")
      .def_ro("returns", &Evaluation::returns)
      .def_ro("lengths", &Evaluation::lengths)
      .def_ro("mean_return", &Evaluation::mean_return)
      .def_ro("std_return", &Evaluation::std_return)
      .def_ro("mean_length", &Evaluation::mean_length)
      .def_ro("terminated_share", &Evaluation::terminated_share)
      .def_ro("metrics", &Evaluation::metrics);
  module.def("evaluate_batch", evaluate_batch);
  module.def("evaluate_task", evaluate_task);
  module.def("crash_warning", crash_warning, nb::call_guard<nb::gil_scoped_release>());

  using detail::StoredSetup;
  nb::class_<StoredSetup>(module, "CheckpointSummary")
      .def_ro("config", &StoredSetup::config)
      .def_ro("is_built_in_task", &StoredSetup::is_built_in_task)
      .def_ro("metadata", &StoredSetup::metadata)
      .def_ro("changed_parameters", &StoredSetup::changed_parameters);
  module.def("read_checkpoint_summary",
             [](const nb::bytes& path) { return detail::read_stored_setup(string_of(path)); });
  module.def("holds_run", [](const nb::bytes& folder) { return Run::exists(string_of(folder)); });

  const auto or_none = nb::arg().none();
  nb::class_<Training>(module, "Training")
      .def_static("start", start, nb::arg(), or_none, or_none, or_none, or_none)
      .def_static("load", load, nb::arg(), nb::arg(), or_none, or_none, or_none, or_none)
      .def("learn", learn, or_none, nb::arg(), nb::arg())
      .def("save", save)
      .def("spec", &Training::spec)
      .def("critic_takes_action", &Training::critic_takes_action)
      .def("goal_after", &Training::goal_after)
      .def("set_total_steps", &Training::set_total_steps)
      .def("steps", [](Training& self) { return self.trainer().steps(); })
      .def("config", [](Training& self) { return self.trainer().config(); })
      .def("policy", [](Training& self) { return self.trainer().policy(); })
      .def("result_warning",
           [](Training& self) { return detail::remarks_of(self.trainer()).result_warning; })
      .def("setup_warning",
           [](Training& self) { return detail::remarks_of(self.trainer()).setup_warning; })
      .def("set_threads",
           [](Training& self, int threads) { detail::set_threads(self.trainer(), threads); })
      .def("value",
           [](Training& self, const Array<const float>& observation,
              const Array<const float>& action) {
             return self.trainer().value(span_of(observation), span_of(action));
           })
      .def("set_env_parameter",
           [](Training& self, const std::string& key, const Parameter& value) {
             self.trainer().set_env_parameter(key, value);
           })
      .def("restart_episodes", [](Training& self) { self.trainer().restart_episodes(); });
}

}  // namespace alula::python
