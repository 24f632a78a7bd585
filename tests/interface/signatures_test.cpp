// Code that a user may have written against a release. It must compile for ever, so add to this
// file and change nothing in it. surface.py covers Config's keys and all that is not C++.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <set>
#include <type_traits>

#include "alula/alula.h"
#include "alula/batch_env.h"
#include "alula/config.h"
#include "alula/differentiable.h"
#include "alula/env.h"
#include "alula/errors.h"
#include "alula/evaluate.h"
#include "alula/export.h"
#include "alula/identify.h"
#include "alula/math.h"
#include "alula/parameters.h"
#include "alula/policy.h"
#include "alula/program.h"
#include "alula/random.h"
#include "alula/report.h"
#include "alula/run.h"
#include "alula/state.h"
#include "alula/sweep.h"
#include "alula/tasks.h"
#include "alula/trainer.h"
#include "alula/version.h"

namespace user_code {

using alula::Config;
using alula::Env;
using alula::Parameter;
using alula::Parameters;
using alula::Policy;
using alula::PolicyState;
using alula::Random;
using alula::StateList;
using alula::Trainer;
using std::int64_t;
using std::string;
using std::uint64_t;
using std::uint8_t;
using std::vector;
using EnvPointer = std::unique_ptr<Env>;
using Floats = std::span<float>;
using ConstFloats = std::span<const float>;
using Flags = std::span<uint8_t>;

/// An argument of that type, for calls that are never made.
template <class T>
T some() {
  std::abort();
}

// A call rather than a pointer to the function, so that further optional arguments stay allowed.
#define GIVES(type, ...) static_assert(std::is_same_v<decltype(__VA_ARGS__), type>)

template <class Base, class... Derived>
constexpr bool kIsBaseOf = (std::is_base_of_v<Base, Derived> && ...);

template <class... T>
constexpr bool kAreMovable = (std::movable<T> && ...);

static_assert(kIsBaseOf<std::runtime_error, alula::Error>);
static_assert(kIsBaseOf<alula::Error, alula::ConfigError, alula::FileError, alula::WriteError,
                        alula::TrainingError>);
static_assert(kAreMovable<Trainer, alula::Run, PolicyState>);
static_assert(std::copyable<Policy> && std::copyable<Random> && std::regular<Config>);
static_assert(
    std::is_same_v<Parameter,
                   std::variant<bool, int64_t, double, string, vector<int64_t>, vector<double>>>);
static_assert(std::is_same_v<Parameters, std::map<string, Parameter>>);
static_assert(std::is_same_v<alula::Metrics, std::map<string, double>>);
static_assert(
    std::is_same_v<alula::Teacher, std::function<void(const alula::TeacherInput&, Floats)>>);

template <class... Error>
constexpr bool kTakeAMessage = ((std::constructible_from<Error, const char*> &&
                                 std::constructible_from<Error, string>)&&...);
static_assert(kTakeAMessage<alula::Error, alula::ConfigError, alula::FileError, alula::WriteError,
                            alula::TrainingError>);

GIVES(void, some<StateList&>().add("", some<Floats>()));
GIVES(void, some<StateList&>().add("", some<vector<double>&>()));
GIVES(void, some<StateList&>().add("", some<bool&>()));
GIVES(void, some<Random&>().list_state(some<StateList&>()));

GIVES(std::string_view, alula::version());
GIVES(double, alula::as_number(some<Parameter>()));
GIVES(vector<double>, alula::as_numbers(some<Parameter>()));

GIVES(Config, Config::load(some<string>()));
GIVES(void, some<Config&>().set(some<std::string_view>(), some<std::string_view>()));
GIVES(Config, some<const Config&>().resolved());
GIVES(string, some<const Config&>().to_toml());

GIVES(EnvPointer, alula::make_task(some<string>(), 1));
GIVES(EnvPointer, alula::make_task("", 1, some<Parameters>(), alula::TaskMode::kTraining));
GIVES(EnvPointer, alula::make_task("", 1, {}, alula::TaskMode::kEvaluation));
GIVES(int, alula::main(1, some<char**>()));
GIVES(int, alula::main(1, some<const char* const*>()));

GIVES(Random, Random());
GIVES(Random, Random(some<uint64_t>(), some<std::string_view>(), some<uint64_t>()));
GIVES(uint64_t, some<Random&>().bits());
GIVES(int, some<Random&>().below(2));
GIVES(float, some<Random&>().uniform());
GIVES(float, some<Random&>().uniform(-1.0F, 1.0F));
GIVES(float, some<Random&>().normal());

GIVES(Policy, Policy::load(some<string>()));
GIVES(void, some<const Policy&>().save(some<string>()));
GIVES(int, some<const Policy&>().observation_size());
GIVES(int, some<const Policy&>().action_size());
GIVES(bool, some<const Policy&>().is_recurrent());
GIVES(void, some<const Policy&>().act(some<ConstFloats>(), some<Floats>(), some<PolicyState&>()));
GIVES(void, some<const Policy&>().sample(some<ConstFloats>(), some<Floats>(), some<PolicyState&>(),
                                         some<Random&>()));
GIVES(PolicyState, PolicyState(some<const Policy&>()));
GIVES(PolicyState, PolicyState(some<const Policy&>(), 2));
GIVES(void, some<PolicyState&>().reset());
GIVES(void, some<PolicyState&>().reset(1));
GIVES(Floats, some<PolicyState&>().memory());

GIVES(alula::Evaluation, alula::evaluate(some<Policy>(), some<Env&>(), 1));
GIVES(alula::Evaluation, alula::evaluate(some<Policy>(), some<Env&>(), 1, some<uint64_t>()));
GIVES(alula::Evaluation, alula::evaluate(some<Policy>(), 1));
GIVES(alula::Evaluation, alula::evaluate(some<Policy>(), 1, some<uint64_t>(), some<Parameters>()));

GIVES(vector<alula::RobustnessRow>, alula::evaluate_robustness(some<Policy>(), 1));
GIVES(vector<alula::RobustnessRow>,
      alula::evaluate_robustness(some<Policy>(), 1, some<uint64_t>(), some<Parameters>()));

static_assert(std::is_same_v<alula::Grid, vector<std::pair<string, vector<Parameter>>>>);
GIVES(alula::Sweep, alula::run_sweep(some<Config>(), some<alula::SweepOptions>()));
GIVES(alula::Sweep, alula::run_sweep(some<Config>(), {}, some<alula::SweepCallbacks>()));
GIVES(alula::Report, alula::write_report(some<vector<string>>(), some<string>()));
GIVES(alula::Identification,
      alula::identify(some<vector<string>>(), some<string>(), some<string>()));

GIVES(alula::ExportReport, alula::export_c(some<Policy>(), some<string>()));
GIVES(alula::ExportReport, alula::export_c(some<Policy>(), some<string>(), some<string>()));
GIVES(void, alula::export_onnx(some<Policy>(), some<string>()));
GIVES(vector<string>, alula::export_as(some<Policy>(), some<string>(), some<string>()));

GIVES(Trainer, Trainer(some<Config>()));
GIVES(Trainer, Trainer(some<Config>(), some<EnvPointer>(), some<alula::Teacher>()));
GIVES(Trainer, Trainer::load(some<string>()));
GIVES(Trainer, Trainer::load(some<string>(), some<EnvPointer>(), some<alula::Teacher>()));
GIVES(Trainer, Trainer::load(some<string>(), nullptr, {}, some<string>()));
GIVES(void, some<const Trainer&>().save(some<string>()));
GIVES(bool, some<Trainer&>().advance(some<int64_t>()));
GIVES(bool, some<Trainer&>().advance(1, some<std::function<bool()>>()));
GIVES(int64_t, some<const Trainer&>().steps());
GIVES(alula::Metrics, some<Trainer&>().take_metrics());
GIVES(Policy, some<const Trainer&>().policy());
GIVES(const Config&, some<const Trainer&>().config());
GIVES(const string&, some<const Trainer&>().precision());
GIVES(float, some<const Trainer&>().value(some<ConstFloats>()));
GIVES(float, some<const Trainer&>().value(some<ConstFloats>(), some<ConstFloats>()));
GIVES(void, some<Trainer&>().set_env_parameter(some<string>(), some<Parameter>()));
GIVES(void, some<Trainer&>().restart_episodes());

GIVES(alula::Run, alula::Run::start(some<Config>()));
GIVES(alula::Run, alula::Run::start(some<Config>(), some<string>(), some<alula::RunParts>()));
GIVES(alula::Run, alula::Run::resume(some<string>()));
GIVES(alula::Run, alula::Run::resume("", some<std::optional<int64_t>>(), some<alula::RunParts>()));
GIVES(bool, alula::Run::exists(some<string>()));
GIVES(bool, some<alula::Run&>().train());
GIVES(bool, some<alula::Run&>().train(some<alula::RunCallbacks>()));
GIVES(bool, some<alula::Run&>().advance(some<int64_t>()));
GIVES(bool, some<alula::Run&>().advance(1, some<alula::RunCallbacks>()));
GIVES(void, some<alula::Run&>().save());
GIVES(Trainer&, some<alula::Run&>().trainer());
GIVES(const Trainer&, some<const alula::Run&>().trainer());
GIVES(const string&, some<const alula::Run&>().folder());
GIVES(std::optional<double>, some<const alula::Run&>().mean_return());

/// Whether the members, which must have these types, are declared in this order.
template <class... Member, class Struct>
bool are_in_order(const Struct& object, std::type_identity_t<Member Struct::*>... members) {
  const vector<const void*> places = {&(object.*members)...};
  return std::is_sorted(places.begin(), places.end(), std::less());
}

TEST(Structs, KeepTheTypesAndTheOrderOfTheirMembers) {
  using Text = std::map<string, string>;
  using Spec = alula::EnvSpec;
  EXPECT_TRUE((are_in_order<string, int, int, int, vector<float>, vector<float>, vector<float>,
                            vector<string>, vector<string>, vector<string>,
                            vector<alula::MetricSpec>, double, Text, bool>(
      Spec{}, &Spec::name, &Spec::observation_size, &Spec::privileged_size, &Spec::agents,
      &Spec::action_low, &Spec::action_high, &Spec::rest_action, &Spec::observation_names,
      &Spec::privileged_names, &Spec::action_names, &Spec::metrics, &Spec::control_rate_hz,
      &Spec::metadata, &Spec::discrete_actions)));

  using Out = alula::EnvOutput;
  EXPECT_TRUE(
      (are_in_order<Floats, Floats, Flags, Floats, Flags, Flags, Floats, Floats, Floats, Flags>(
          Out{}, &Out::observation, &Out::privileged, &Out::active, &Out::reward, &Out::terminated,
          &Out::truncated, &Out::final_observation, &Out::final_privileged, &Out::metrics,
          &Out::skipped)));

  using Result = alula::Evaluation;
  EXPECT_TRUE((
      are_in_order<vector<double>, vector<int64_t>, double, double, double, double, alula::Metrics>(
          Result{}, &Result::returns, &Result::lengths, &Result::mean_return, &Result::std_return,
          &Result::mean_length, &Result::terminated_share, &Result::metrics)));

  using Options = alula::TaskOptions;
  EXPECT_TRUE(
      (are_in_order<string, vector<Config>>(Options{}, &Options::summary, &Options::presets)));

  using Report = alula::ExportReport;
  EXPECT_TRUE((are_in_order<vector<string>, int64_t, int64_t, int64_t, bool>(
      Report{}, &Report::files, &Report::flash_bytes, &Report::ram_bytes, &Report::multiply_adds,
      &Report::has_controller)));

  using Input = alula::TeacherInput;
  EXPECT_TRUE((are_in_order<ConstFloats, ConstFloats, std::span<const uint8_t>>(
      Input{}, &Input::observation, &Input::privileged, &Input::episode_start)));

  using Parts = alula::RunParts;
  EXPECT_TRUE(
      (are_in_order<EnvPointer, std::function<EnvPointer()>, alula::Teacher, std::optional<string>>(
          Parts{}, &Parts::env, &Parts::make_evaluation_env, &Parts::teacher, &Parts::device)));

  using Calls = alula::RunCallbacks;
  EXPECT_TRUE(
      (are_in_order<std::function<bool(int64_t, const alula::Metrics&)>, std::function<bool()>>(
          Calls{}, &Calls::on_metrics, &Calls::should_stop)));

  EXPECT_TRUE((are_in_order<std::optional<string>, std::optional<double>, Parameters>(
      Config{}, &Config::task, &Config::imitation_max_weight, &Config::env)));
}

TEST(Structs, OfExperimentsDoToo) {
  using Row = alula::RobustnessRow;
  EXPECT_TRUE((are_in_order<string, string, double, bool, alula::Evaluation>(
      Row{}, &Row::quantity, &Row::parameter, &Row::value, &Row::in_trained_range,
      &Row::evaluation)));

  using Options = alula::SweepOptions;
  EXPECT_TRUE((are_in_order<alula::Grid, int, int, int, string>(Options{}, &Options::grid,
                                                                &Options::seeds, &Options::episodes,
                                                                &Options::jobs, &Options::folder)));

  using Calls = alula::SweepCallbacks;
  EXPECT_TRUE((are_in_order<std::function<void(const string&)>,
                            std::function<void(int64_t, int64_t)>, std::function<bool()>>(
      Calls{}, &Calls::on_message, &Calls::on_progress, &Calls::should_stop)));

  using Trial = alula::SweepTrial;
  EXPECT_TRUE((are_in_order<int64_t, string, std::optional<double>, string>(
      Trial{}, &Trial::seed, &Trial::run, &Trial::mean_return, &Trial::error)));

  using One = alula::SweepSetting;
  EXPECT_TRUE((are_in_order<vector<std::pair<string, Parameter>>, vector<Trial>, int, int, int,
                            double, double, double, double, double, double>(
      One{}, &One::grid, &One::trials, &One::rank, &One::finished, &One::failed, &One::iqm,
      &One::ci_low, &One::ci_high, &One::mean, &One::min, &One::max)));

  using alula::Sweep;
  EXPECT_TRUE((are_in_order<string, vector<One>, bool>(Sweep{}, &Sweep::folder, &Sweep::settings,
                                                       &Sweep::is_interrupted)));

  using alula::Report;
  EXPECT_TRUE((are_in_order<int, vector<string>>(Report{}, &Report::runs, &Report::warnings)));

  using Figure = alula::IdentifiedFigure;
  EXPECT_TRUE((are_in_order<string, string, string, vector<double>, vector<double>, string>(
      Figure{}, &Figure::name, &Figure::unit, &Figure::source, &Figure::values,
      &Figure::uncertainties, &Figure::reason)));

  using Found = alula::Identification;
  EXPECT_TRUE((are_in_order<string, string, double, vector<Figure>, Parameters, vector<string>>(
      Found{}, &Found::file, &Found::page, &Found::airborne_seconds, &Found::figures,
      &Found::parameters, &Found::warnings)));
}

TEST(Structs, SmallOnesCanBeFilledByPosition) {
  const alula::StepResult step{2, true, false};
  EXPECT_TRUE(step.reward == 2 && step.terminated && !step.truncated);
  const alula::MetricSpec metric{"error", true};
  EXPECT_TRUE(metric.name == "error" && metric.root_mean_square);
}

/// Overrides all that it can.
struct FullEnv : Env {
  const alula::EnvSpec& spec() const override;
  int size() const override;
  void reset(uint64_t seed, const alula::EnvOutput& output) override;
  void step(ConstFloats actions, const alula::EnvOutput& output) override;
  void set_parameter(const string& key, const Parameter& value) override;
  void list_state(StateList& state) override;
};

/// Overrides only what it must.
struct LeastEnv : Env {
  const alula::EnvSpec& spec() const override;
  int size() const override;
  void reset(uint64_t seed, const alula::EnvOutput& output) override;
  void step(ConstFloats actions, const alula::EnvOutput& output) override;
};
static_assert(!std::is_abstract_v<FullEnv> && !std::is_abstract_v<LeastEnv>);

/// `make_env` finds members by their names, so one that it no longer knew would still compile.
struct Task {
  std::set<string>* called;
  int count = 0;
  Random stream{};

  alula::EnvSpec spec() const {
    return {.observation_size = 1,
            .privileged_size = 1,
            .agents = 2,
            .action_low = {-1},
            .action_high = {1},
            .metrics = {{"figure"}}};
  }
  void reset(Random& /*random*/) const { called->insert("reset"); }
  alula::StepResult step(ConstFloats /*action*/, Random& /*random*/) const {
    called->insert("step");
    return {};
  }
  void observe(Floats /*row*/, Random& /*random*/) const { called->insert("observe"); }
  void observe_privileged(Floats /*row*/) const { called->insert("observe_privileged"); }
  void metrics(Floats /*row*/) const { called->insert("metrics"); }
  int time_limit() const {
    called->insert("time_limit");
    return 2;
  }
  bool is_active(int /*agent*/) const {
    called->insert("is_active");
    return true;
  }
  void set_parameter(const string& key, const Parameter& /*value*/) const { called->insert(key); }
  void list_state(StateList& state) {
    called->insert("list_state");
    state.add("stream", stream);
    state.add("count", count);
    state.require_range(0, 1);
  }
};

GIVES(void, alula::register_task(some<string>(), some<Task>()));
GIVES(void, alula::register_task("", some<Task>(), {.summary = "", .presets = {Config()}}));

TEST(MakeEnv, CallsEveryMemberOfATask) {
  std::set<string> called;
  Trainer trainer({.algorithm = "ppo"}, alula::make_env(Task{&called}, 1));
  trainer.set_env_parameter("set_parameter", 1.0);
  trainer.advance(3);
  const string path = testing::TempDir() + "alula-interface-" + std::to_string(getpid());
  trainer.save(path);
  std::remove(path.c_str());
  EXPECT_EQ(called, (std::set<string>{"reset", "step", "observe", "observe_privileged", "metrics",
                                      "time_limit", "is_active", "set_parameter", "list_state"}));
}

TEST(ExportAs, TakesThePathBeforeTheFormat) {
  const string path = testing::TempDir() + "alula-export-" + std::to_string(getpid());
  const Policy policy = Trainer({.task = "pendulum"}).policy();
  EXPECT_EQ(alula::export_as(policy, path, "onnx"), vector<string>{path});
  std::remove(path.c_str());
}

namespace math = alula::math;

/// All that a differentiable task may compute with, on plain numbers and on traced ones.
template <class T>
T compute(T x) {
  const math::Flag<T> flag = !(x < 1 && -x <= 1) || x > 1 || -x >= 1 || x == 0 || -x != 1;
  T y = +x * 2 - -x / 2.0 + 1.0F;
  y += math::abs(x) + math::sqrt(x) + math::floor(x) + math::exp(x) + math::log(x);
  y -= math::sin(x) + math::cos(x) + math::tan(x) + math::atan(x) + math::tanh(x);
  y *= math::pow(x, x) + math::atan2(x, x);
  y /= math::min(x, 1) + math::max(x, 1) + math::clamp(x, 0, 1);
  return math::select(flag, y, x);
}
GIVES(math::Traced, compute(some<math::Traced>()));
static_assert(std::is_same_v<math::Flag<float>, bool>);
static_assert(std::is_same_v<math::Flag<math::Traced>, math::TracedFlag>);

/// Has only what it must.
struct LeastDifferentiable {
  template <class T>
  struct State {
    T x;
  };

  alula::EnvSpec spec() const {
    return {.observation_size = 1, .action_low = {-1}, .action_high = {1}};
  }
  void reset(State<float>& state, Random& /*random*/) const { state.x = 1; }
  template <class T>
  alula::StepOf<T> step(State<T>& state, std::span<const T> action) const {
    const T reward = math::select(state.x == 1, compute(state.x), action[0]);
    return {.reward = reward, .terminated = action[0] > -2, .truncated = false};
  }
  template <class T>
  void observe(const State<T>& state, std::span<T> row) const {
    row[0] = state.x;
  }
};

struct FullDifferentiable {
  template <class T>
  using State = std::array<T, 2>;

  std::set<string>* called;

  alula::EnvSpec spec() const {
    return {.observation_size = 1,
            .privileged_size = 1,
            .action_low = {-1},
            .action_high = {1},
            .metrics = {{"figure"}}};
  }
  void reset(State<float>& /*state*/, Random& /*random*/, float /*difficulty*/) const {
    called->insert("reset");
  }
  template <class T>
  alula::StepOf<T> step(State<T>& /*state*/, std::span<const T> action, auto& context) const {
    called->insert("step");
    return {action[0] * context.steps, false, false};
  }
  template <class T>
  void observe(const State<T>& /*state*/, std::span<T> row, auto& context) const {
    called->insert("observe");
    row[0] = context.normal();
  }
  template <class T>
  void observe_privileged(const State<T>& /*state*/, std::span<T> /*row*/) const {
    called->insert("observe_privileged");
  }
  void metrics(const State<float>& /*state*/, Floats /*row*/) const { called->insert("metrics"); }
  int time_limit() const {
    called->insert("time_limit");
    return 2;
  }
  void set_parameter(const string& key, const Parameter& /*value*/) const { called->insert(key); }
};

GIVES(void, alula::register_task(some<string>(), some<LeastDifferentiable>()));

TEST(MakeEnv, CallsEveryMemberOfADifferentiableTask) {
  std::set<string> called;
  Trainer trainer({.algorithm = "apg"}, alula::make_env(FullDifferentiable{&called}, 1));
  trainer.set_env_parameter("set_parameter", 1.0);
  trainer.advance(3);
  EXPECT_EQ(called, (std::set<string>{"reset", "step", "observe", "observe_privileged", "metrics",
                                      "time_limit", "set_parameter"}));

  Trainer least({.algorithm = "apg"}, alula::make_env(LeastDifferentiable{}, 1));
  least.advance(1);
  EXPECT_NEAR(least.take_metrics().at("episode_return"), compute(1.0), 1e-4);
}

}  // namespace user_code
