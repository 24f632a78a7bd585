#include <memory>
#include <variant>

#include "alula/errors.h"
#include "alula/run.h"
#include "bindings.h"
#include "formats/json_text.h"
#include "heartbeat.h"
#include "python_env.h"
#include "run/engine.h"
#include "run/run_config.h"
#include "run/run_loop.h"

namespace alula::python {
namespace {

RunParts parts_of(nb::handle batch, nb::handle evaluation_batch, nb::handle teacher) {
  RunParts parts{.env = make_python_env(batch), .teacher = make_python_teacher(teacher)};
  if (!evaluation_batch.is_none()) {
    parts.make_evaluation_env = [evaluation_batch] { return make_python_env(evaluation_batch); };
  }
  return parts;
}

/// A run, with or without a folder. The package sees to it that one thread uses it at a time.
class Training {
 public:
  static std::unique_ptr<Training> start(const Config& config,
                                         const std::optional<nb::bytes>& folder, nb::handle batch,
                                         nb::handle evaluation_batch, nb::handle teacher) {
    RunParts parts = parts_of(batch, evaluation_batch, teacher);
    if (folder) return holding(Run::start(config, string_of(*folder), std::move(parts)));
    return without_folder(Trainer(config, std::move(parts.env), std::move(parts.teacher)), parts);
  }

  static std::unique_ptr<Training> load(const nb::bytes& path, bool is_folder,
                                        std::optional<std::int64_t> steps, nb::handle batch,
                                        nb::handle evaluation_batch, nb::handle teacher) {
    RunParts parts = parts_of(batch, evaluation_batch, teacher);
    if (is_folder) return holding(Run::resume(string_of(path), steps, std::move(parts)));
    Trainer trainer =
        Trainer::load(string_of(path), std::move(parts.env), std::move(parts.teacher));
    if (steps) set_new_total(*steps, trainer.engine());
    return without_folder(std::move(trainer), parts);
  }

  explicit Training(std::variant<Run, RunLoop> run) : run_(std::move(run)) {}
  Training(const Training&) = delete;
  Training& operator=(const Training&) = delete;
  ~Training() = default;

  Trainer& trainer() {
    return std::visit([](auto& run) -> Trainer& { return run.trainer(); }, run_);
  }

  /// `on_metrics(step, metrics)` returns whether to go on; `on_beat(step)` may raise to stop.
  void learn(std::optional<std::int64_t> steps, const nb::callable& on_metrics,
             const nb::callable& on_beat) {
    Heartbeat heartbeat([&] { on_beat(trainer().steps()); });
    const RunCallbacks callbacks{.on_metrics =
                                     [&](std::int64_t step, const Metrics& metrics) {
                                       const nb::gil_scoped_acquire gil;
                                       return nb::cast<bool>(on_metrics(step, metrics));
                                     },
                                 .should_stop = [&] { return heartbeat.should_stop(); }};
    try {
      const nb::gil_scoped_release no_gil;
      std::visit([&](auto& run) { steps ? run.advance(*steps, callbacks) : run.train(callbacks); },
                 run_);
    } catch (const nb::python_error& error) {
      const std::string failure = save_after_exception();
      if (!failure.empty()) error.value().attr("add_note")(failure);
      throw;
    } catch (const ConfigError&) {
      save_after_exception();
      throw;
    }
    heartbeat.rethrow();
  }

  void save(const nb::bytes& path) {
    const std::string file = string_of(path);
    const nb::gil_scoped_release no_gil;
    trainer().save(file);
  }

 private:
  static std::unique_ptr<Training> holding(std::variant<Run, RunLoop> run) {
    return std::make_unique<Training>(std::move(run));
  }

  static std::unique_ptr<Training> without_folder(Trainer trainer, const RunParts& parts) {
    RunEvaluator evaluator(trainer.engine(), parts.make_evaluation_env);
    return holding(RunLoop(std::move(trainer), std::move(evaluator)));
  }

  /// An exception passes by the run's own save. Returns what went wrong, if anything did.
  std::string save_after_exception() {
    try {
      const nb::gil_scoped_release no_gil;
      std::visit([](auto& run) { run.save(); }, run_);
      return {};
    } catch (const std::exception& error) {
      return "The run could not be saved: " + valid_utf8(error.what());
    }
  }

  std::variant<Run, RunLoop> run_;
};

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Training>(module, "Training")
      .def_static("start", &Training::start, nb::arg(), nb::arg().none(), nb::arg().none(),
                  nb::arg().none(), nb::arg().none())
      .def_static("load", &Training::load, nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(),
                  nb::arg().none(), nb::arg().none())
      .def("learn", &Training::learn, nb::arg().none(), nb::arg(), nb::arg())
      .def("save", &Training::save)
      .def("steps", [](Training& self) { return self.trainer().steps(); })
      .def("config", [](Training& self) { return self.trainer().config(); })
      .def("spec", [](Training& self) { return self.trainer().engine().spec(); })
      .def("policy", [](Training& self) { return self.trainer().policy(); })
      .def("result_warning",
           [](Training& self) { return self.trainer().engine().result_warning(); })
      .def("setup_warning", [](Training& self) { return self.trainer().engine().setup_warning(); })
      .def("goal_after",
           [](Training& self, std::int64_t steps) {
             return self.trainer().engine().goal_after(steps);
           })
      .def("set_total_steps",
           [](Training& self, std::int64_t steps) {
             self.trainer().engine().set_total_steps(steps);
           })
      .def("set_threads",
           [](Training& self, int threads) { self.trainer().engine().set_threads(threads); })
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
