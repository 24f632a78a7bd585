#include <gmock/gmock.h>

#include <functional>
#include <limits>
#include <thread>

#include "alula/errors.h"
#include "alula/policy.h"
#include "deploy/random_policy.h"
#include "policy/actor_arrays.h"
#include "policy/backend.h"
#include "policy/policy_data.h"
#include "support/guarded_matrix.h"
#include "support/plain_math.h"
#include "support/simd_targets.h"

namespace alula::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Floats = std::vector<float>;

constexpr int kObservations = 3;
constexpr int kActions = 2;
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

Floats draw(int count, Random& random, float bound = 0.6F) {
  Floats values(count);
  for (float& value : values) value = random.uniform(-bound, bound);
  return values;
}

void add_log_std_output(PolicyData& data, Random& random) {
  const Floats weight = draw(data.layers.back().inputs * kActions, random);
  put_dense(data, "log_std_output", weight, draw(kActions, random));
}

struct Kind {
  std::vector<int> encoder;
  std::vector<int> gru;
  std::vector<int> hidden;
  bool previous_action = false;
};

const Kind kLinear{{}, {}, {}};
const Kind kFeedForward{{}, {}, {17, 8}};
const Kind kRecurrent{{6}, {9, 4}, {5}, true};

PolicyData random_policy(const Kind& kind, Random& random) {
  PolicyData data = alula::random_policy({.observations = kObservations,
                                          .actions = kActions,
                                          .encoder = kind.encoder,
                                          .gru = kind.gru,
                                          .hidden = kind.hidden,
                                          .previous_action = kind.previous_action},
                                         random.bits());
  data.action_low = {0, -3};
  data.action_high = {10, -1};
  return data;
}

/// One episode, by the formula in policy_data.h.
class PlainEpisode {
 public:
  explicit PlainEpisode(const PolicyData& data) : data_(&data) {
    for (int i = 0; has(name("gru.", i) + ".weight_ih"); ++i) {
      states_.push_back(to_doubles(as_row(array(name("gru.", i) + ".initial_state"))));
    }
  }

  Vector act(Vector x) {
    const PolicyData& data = *data_;
    const double clip = data.observation_clip;
    for (std::size_t i = 0; i < data.observation_mean.size(); ++i) {
      x[i] = std::clamp((x[i] - data.observation_mean[i]) * data.observation_scale[i], -clip, clip);
    }
    x = through("encoder.", data.previous_action ? joined(x, unit_) : x);
    for (int i = 0; i < std::ssize(states_); ++i) {
      x = states_[i] = plain_gru_step(linear(name("gru.", i), x, "_ih"),
                                      linear(name("gru.", i), states_[i], "_hh"), states_[i]);
    }
    x = linear("output", through("hidden.", x));
    for (int i = 0; i < kActions; ++i) {
      unit_[i] =
          data.distribution.squash == Squash::kTanh ? std::tanh(x[i]) : std::clamp(x[i], -1.0, 1.0);
      x[i] = data.action_low[i] + (unit_[i] + 1) / 2 * (data.action_high[i] - data.action_low[i]);
    }
    return x;
  }

  Vector memory() const {
    if (states_.empty()) return {};
    Vector all = data_->previous_action ? joined({1}, unit_) : Vector{1};
    for (const Vector& state : states_) all = joined(all, state);
    return all;
  }

 private:
  static std::string name(const char* stack, int index) { return stack + std::to_string(index); }
  bool has(const std::string& key) const { return data_->weights.contains(key); }
  const Floats& array(const std::string& key) const { return data_->weights.at(key).values; }

  Vector linear(const std::string& layer, const Vector& x, const char* suffix = "") const {
    const Floats& weight = array(layer + ".weight" + suffix);
    Vector y = to_doubles(as_row(array(layer + ".bias" + suffix)));
    for (std::size_t i = 0; i < weight.size(); ++i) y[i / x.size()] += weight[i] * x[i % x.size()];
    return y;
  }

  Vector through(const char* stack, Vector x) const {
    for (int i = 0; has(name(stack, i) + ".weight"); ++i) {
      x = plain_activation(data_->activation, linear(name(stack, i), x));
    }
    return x;
  }

  const PolicyData* data_;
  Vector unit_ = Vector(kActions);
  std::vector<Vector> states_;
};

/// Ten steps, with resets of one row, twice running, and of all.
void expect_plain_actions(const PolicyData& data, int rows) {
  const Policy policy(data);
  PolicyState state(policy, rows);
  std::vector<PlainEpisode> episodes(rows, PlainEpisode(data));
  Random random(rows);
  for (int step = 0; step < 10; ++step) {
    if (step == 3 || step == 4) {
      state.reset(rows / 2);
      episodes[rows / 2] = PlainEpisode(data);
    } else if (step == 8) {
      state.reset();
      episodes.assign(rows, PlainEpisode(data));
    }
    const GuardedMatrix observation(rows, kObservations, 0, random, 3);
    const GuardedMatrix action(rows, kActions);
    policy.act(observation.flat(), action.flat(), state);
    Vector expected;
    Vector memory;
    for (int r = 0; r < rows; ++r) {
      expected = joined(expected, episodes[r].act(to_doubles(observation.view().row_range(r, 1))));
      memory = joined(memory, episodes[r].memory());
    }
    ASSERT_TRUE(is_close(action, expected, 2e-5)) << "step " << step;
    ASSERT_TRUE(is_close(as_row(state.memory()), memory, 1e-5)) << "step " << step;
  }
}

TEST(Policy, ActsAsThePlainFormulaDoes) {
  Random random(1);
  int variant = 0;
  for (const Kind& kind : {kLinear, kFeedForward, kRecurrent, Kind{{4}, {}, {3}}, Kind{{}, {8}, {}},
                           Kind{{}, {3}, {}, true}}) {
    for (const Activation f : kActivations) {
      SCOPED_TRACE(++variant);
      PolicyData data = random_policy(kind, random);
      data.activation = f;
      data.distribution.squash = variant % 2 == 0 ? Squash::kTanh : Squash::kClip;
      if (variant % 4 < 2) {
        data.observation_mean = draw(kObservations, random);
        data.observation_scale = {0.5F, 2, 1};
        data.observation_clip = 2.5F;
      }
      if (variant % 3 == 0 && data.distribution.squash == Squash::kTanh) {
        add_log_std_output(data, random);
      }
      on_each_target([&] {
        for (const int rows : {1, 7}) expect_plain_actions(data, rows);
      });
    }
  }
}

TEST(Policy, ReachesItsBoundsAndNeverLeavesThem) {
  Random random(2);
  for (const Squash squash : {Squash::kTanh, Squash::kClip}) {
    for (int repeat = 0; repeat < 100; ++repeat) {
      PolicyData data = random_policy(kLinear, random);
      data.distribution.squash = squash;
      data.weights["output.weight"].values = {1, 0, 0, -1, 0, 0};
      data.action_low = draw(kActions, random, 100);
      data.action_high = {data.action_low[0] + random.uniform(), data.action_low[1] + 33.3F};
      const Policy policy(data);
      PolicyState state(policy);
      Floats action(kActions);
      policy.act(Floats{1e30F, 0, 0}, action, state);
      ASSERT_LE(action[0], data.action_high[0]);
      ASSERT_GE(action[1], data.action_low[1]);
      ASSERT_TRUE(is_close(as_row(action), {data.action_high[0], data.action_low[1]}, 1e-5));
    }
  }
}

/// With bounds of ±1 and means of 0.1 and −0.2, whatever it sees.
PolicyData constant_policy(Squash squash) {
  PolicyData data;
  put_dense(data, "output", {0, 0}, {0.1F, -0.2F});
  data.distribution.squash = squash;
  data.action_low = {-1, -1};
  data.action_high = {1, 1};
  return data;
}

void expect_normal_before_squashing(const PolicyData& data, const Vector& deviations) {
  constexpr int kRows = 5000;
  const Policy policy(data);
  PolicyState state(policy, kRows);
  Random random(3);
  const GuardedMatrix action(kRows, kActions);
  policy.sample(Floats(kRows), action.flat(), state, random);
  for (int c = 0; c < kActions; ++c) {
    Vector noise = to_doubles(action.view().col_range(c, 1));
    for (double& x : noise) {
      x = ((data.distribution.squash == Squash::kTanh ? std::atanh(x) : x) -
           data.weights.at("output.bias").values[c]) /
          deviations[c];
    }
    EXPECT_LT(kolmogorov_statistic(noise), kKolmogorovLimit) << c;
  }
}

TEST(Policy, SamplesFromItsDistribution) {
  PolicyData ppo = constant_policy(Squash::kClip);
  ppo.put("log_std", {{-2, -3}});
  expect_normal_before_squashing(ppo, {std::exp(-2), std::exp(-3)});
  PolicyData sac = constant_policy(Squash::kTanh);
  put_dense(sac, "log_std_output", {0, 0}, {0, -1});
  expect_normal_before_squashing(sac, {1, std::exp(-1)});

  const Policy td3(constant_policy(Squash::kTanh));
  PolicyState state(td3);
  Random random(4);
  Floats action(kActions);
  td3.sample(Floats{0}, action, state, random);
  EXPECT_TRUE(is_close(as_row(action), {std::tanh(0.1), std::tanh(-0.2)}, 1e-6));
}

TEST(Policy, RemembersTheSampledActionAfterClipping) {
  Random random(5);
  PolicyData data = random_policy(kRecurrent, random);
  data.distribution.squash = Squash::kClip;
  data.put("log_std", {{0.5F, 0.5F}});
  const Policy policy(data);
  PolicyState state(policy);
  Floats action(kActions);
  for (int step = 0; step < 20; ++step) {
    policy.sample(draw(kObservations, random), action, state, random);
    EXPECT_TRUE(is_close(as_row(state.memory().subspan(1, kActions)),
                         {action[0] / 5.0 - 1, action[1] + 2.0}, 1e-6));
  }
}

TEST(Policy, AnErrorChangesNothing) {
  Random random(6);
  PolicyData data = random_policy(kRecurrent, random);
  for (float& weight : data.weights["encoder.0.weight"].values) weight *= 1000;
  const Policy policy(data);
  const Policy other(random_policy(kFeedForward, random));
  on_each_target([&] {
    PolicyState state(policy, 2);
    Floats action(4);
    policy.act(draw(6, random), action, state);
    const auto snapshot = [&] {
      return joined(to_doubles(as_row(action)), to_doubles(as_row(state.memory())));
    };
    const Vector before = snapshot();
    const auto refuses = [&](const char* message, const std::function<void()>& call) {
      EXPECT_THAT(call, ThrowsMessage<ConfigError>(HasSubstr(message)));
      EXPECT_EQ(snapshot(), before) << message;
    };
    const auto act = [&](const Floats& observation) { policy.act(observation, action, state); };
    refuses("not 5 and 4", [&] { act(Floats(5)); });
    refuses("not 6 and 3", [&] { policy.act(Floats(6), std::span(action).first(3), state); });
    refuses("element 1 of observation 1 is nan", [&] { act({0, 0, 0, 0, kNan, 0}); });
    refuses("element 2 of observation 0 is -inf", [&] { act({0, 0, -HUGE_VALF, 0, 0, 0}); });
    refuses("overflows", [&] { act({0, 0, 0, 3e38F, -3e38F, 3e38F}); });
    refuses("another shape", [&] { other.act(Floats(6), action, state); });
    refuses("no row 2", [&] { state.reset(2); });
    refuses("no row -1", [&] { state.reset(-1); });
    refuses("at least 1 row", [&] { const PolicyState empty(policy, 0); });
  });
}

TEST(Policy, RefusesDataThatDoesNotFit) {
  Random random(7);
  const auto refuses = [&](const char* name, void (*spoil)(PolicyData&)) {
    PolicyData data = random_policy(kRecurrent, random);
    spoil(data);
    EXPECT_THAT([&] { return Policy(data); }, ThrowsMessage<ConfigError>(HasSubstr(name)));
  };
  refuses("gru.1.weight_hh",
          [](PolicyData& data) { data.weights["gru.1.weight_hh"].values.pop_back(); });
  refuses("output.bias", [](PolicyData& data) { data.weights["output.bias"].values[1] = kNan; });
  refuses("'output' takes 5", [](PolicyData& data) {
    data.weights.erase("hidden.0.weight");
    data.weights.erase("hidden.0.bias");
  });
  refuses("observation_scale", [](PolicyData& data) { data.observation_mean = {0, 0, 0}; });
  refuses("log_std", [](PolicyData& data) { data.put("log_std", {{0}}); });
  refuses("action_low", [](PolicyData& data) { data.action_low[0] = 11; });
  refuses("action_high", [](PolicyData& data) { data.action_high[0] = HUGE_VALF; });
  refuses("action_names", [](PolicyData& data) { data.action_names = {"one"}; });
}

Floats run_steps(const Policy& policy, PolicyState& state, int seed) {
  Random random(seed);
  Floats action(kActions);
  Floats all;
  for (int step = 0; step < 500; ++step) {
    policy.act(draw(kObservations, random), action, state);
    all.insert(all.end(), action.begin(), action.end());
  }
  return all;
}

TEST(Policy, ContinuesFromACopyOfTheMemory) {
  Random random(8);
  const Policy policy(random_policy(kRecurrent, random));
  PolicyState state(policy);
  run_steps(policy, state, 1);
  PolicyState copied(policy);
  std::copy(state.memory().begin(), state.memory().end(), copied.memory().begin());
  EXPECT_EQ(run_steps(policy, copied, 2), run_steps(policy, state, 2));
}

TEST(Policy, CanBeSharedBetweenThreads) {
  Random random(9);
  const Policy policy(random_policy(kRecurrent, random));
  const auto run = [&](int seed) {
    PolicyState state(policy);
    return run_steps(policy, state, seed);
  };
  std::vector<Floats> results(4);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; ++i) threads.emplace_back([&, i] { results[i] = run(i); });
  for (std::thread& thread : threads) thread.join();
  for (int i = 0; i < 4; ++i) EXPECT_EQ(results[i], run(i));
}

TEST(ActorArrays, SurviveTheTripThroughANetwork) {
  Random random(10);
  PolicyData data = random_policy(kRecurrent, random);
  add_log_std_output(data, random);
  std::vector<Layer> layers = data.layers;
  layers.back().outputs = 2 * kActions;
  Allocation allocation(kCacheLine);
  const auto actor = allocation.build<Network>(Model(layers));
  load_weights(data, cpu_device(), actor);
  PolicyData stored;
  store_weights(cpu_device(), actor, kActions, stored);
  EXPECT_EQ(stored.weights, data.weights);
}

}  // namespace
}  // namespace alula::test
