// The program and its commands, with the package's hooks.

#include <cerrno>

#include "alula/detail/process.h"
#include "bindings.h"

namespace alula::python {
namespace {

/// Calls a method of an alula._hooks.Hooks, and converts its result, with the GIL.
auto call(nb::handle hooks, const char* method, const auto& convert, const auto&... arguments) {
  const nb::gil_scoped_acquire gil;
  try {
    return convert(hooks.attr(method)(arguments...));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ValueError)) throw;
    throw ConfigError(nb::str(error.value()).c_str());
  }
}

int fork_interpreter() {
  const nb::gil_scoped_acquire gil;
  PyOS_BeforeFork();
  const int child = detail::fork_process();
  const int cause = errno;
  child == 0 ? PyOS_AfterFork_Child() : PyOS_AfterFork_Parent();
  errno = cause;
  return child;
}

detail::Hooks hooks_of(nb::handle hooks) {
  static constexpr auto kIgnore = [](nb::handle /*result*/) {};
  const auto make_env = [hooks](const auto&... arguments) {
    return call(hooks, "make_batch", make_python_env, arguments...);
  };
  const auto has_goals = [hooks](const auto&... arguments) {
    const auto is_true = [](nb::handle answer) { return nb::cast<bool>(answer); };
    return call(hooks, "has_goals", is_true, arguments...);
  };
  const auto record_video = [hooks](const Policy& policy, const auto&... arguments) {
    const auto bytes = [](nb::handle file) { return string_of(nb::cast<nb::bytes>(file)); };
    return call(hooks, "record_video", bytes, policy, arguments...);
  };
  return {
      .make_env = make_env,
      .close_envs = [hooks] { call(hooks, "close", kIgnore); },
      .fork = fork_interpreter,
      .has_goals = has_goals,
      .import_module = [hooks](const auto& name) { call(hooks, "import_module", kIgnore, name); },
      .record_video = record_video,
      .join_job = [hooks] { return call(hooks, "join_job", make_python_job); }};
}

int run_program(const std::vector<nb::bytes>& arguments, nb::handle hooks) {
  std::vector<const char*> argv = {"alula"};
  for (const nb::bytes& argument : arguments) argv.push_back(argument.c_str());
  const nb::gil_scoped_release no_gil;
  return detail::run_program(static_cast<int>(argv.size()), argv.data(), hooks_of(hooks));
}

nb::list texts_of(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(text_of(text));
  return list;
}

nb::list report(const std::vector<nb::bytes>& folders, const nb::bytes& path, nb::handle hooks) {
  std::vector<std::string> names(folders.size());
  std::ranges::transform(folders, names.begin(), string_of);
  return texts_of([&, file = string_of(path)] {
    const nb::gil_scoped_release no_gil;
    return detail::write_report(names, file, hooks_of(hooks)).warnings;
  }());
}

nb::tuple row_of(const SweepSetting& setting) {
  nb::list trials;
  for (const SweepTrial& trial : setting.trials) {
    trials.append(
        nb::make_tuple(trial.seed, bytes_of(trial.run), trial.mean_return, text_of(trial.error)));
  }
  return nb::make_tuple(setting.grid, trials, setting.iqm, setting.ci_low, setting.ci_high);
}

/// Returns the folder, a row for each setting, and the messages.
nb::tuple sweep(const nb::bytes& source, const Config& flags, const Grid& grid, int seeds,
                int episodes, int jobs, const nb::bytes& folder, nb::handle hooks,
                const nb::callable& on_progress, const nb::callable& on_beat) {
  const SweepOptions options{grid, seeds, episodes, jobs, string_of(folder)};
  const std::string name = string_of(source);
  std::vector<std::string> messages;
  std::int64_t steps = 0;
  std::int64_t total = 0;
  const auto beat = [&] {
    on_beat();
    if (total > 0) on_progress(steps, total);
  };
  Sweep result;
  with_heartbeat(beat, [&](const auto& should_stop) {
    const SweepCallbacks callbacks{
        [&](const std::string& text) { messages.push_back(text); },
        [&](std::int64_t done, std::int64_t all) { std::tie(steps, total) = std::pair(done, all); },
        should_stop};
    const nb::gil_scoped_release no_gil;
    result = detail::run_sweep(name, flags, options, callbacks, hooks_of(hooks), false).value();
  });
  if (total > 0) on_progress(total, total);
  nb::list rows;
  for (const SweepSetting& setting : result.settings) rows.append(row_of(setting));
  return nb::make_tuple(bytes_of(result.folder), rows, texts_of(messages));
}

}  // namespace

void bind_commands(nb::module_& module) {
  module.def("run_program", run_program);
  module.def("write_report", report);
  module.def("run_sweep", sweep);
}

}  // namespace alula::python
