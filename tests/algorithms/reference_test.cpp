// Whole updates against PyTorch's autodiff. The scripts in tests/reference write the fixtures.

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <map>
#include <sstream>

#include "algorithms/off_policy.h"
#include "algorithms/state_access.h"
#include "config/layers.h"
#include "run/sizing.h"
#include "support/devices.h"
#include "support/own_resources.h"

namespace alula::test {
namespace {

using Arrays = std::map<std::string, std::vector<double>>;

struct Case {
  std::string name;
  std::map<std::string, std::string> keys{};
  std::map<std::string, Arrays> arrays{};  // by kind

  const std::vector<double>& input(const std::string& array) const {
    return arrays.at("input").at(array);
  }
  int number(const std::string& array, int otherwise = 0) const {
    return arrays.at("input").contains(array) ? static_cast<int>(input(array)[0]) : otherwise;
  }
};

void PrintTo(const Case& each, std::ostream* out) { *out << each.name; }

std::vector<Case> read_cases(const std::string& algorithm) {
  std::ifstream file(ALULA_TESTS_DIR "/reference/" + algorithm + "_updates.txt");
  std::vector<Case> cases;
  for (std::string kind, name, rest; file >> kind >> name && std::getline(file, rest);) {
    if (kind == "case") {
      cases.push_back({name});
    } else if (kind == "key") {
      cases.back().keys[name] = rest.substr(1);
    } else {
      std::vector<double>& values = cases.back().arrays[kind][name];
      std::istringstream words(rest);
      for (std::string word; words >> word;) values.push_back(std::stod(word));
    }
  }
  return cases;
}

Settings settings_of(const Case& each) {
  Config config;
  for (const auto& [key, value] : each.keys) config.set(key, value);
  return make_settings(resolve_for_own_env(config));
}

Problem problem_of(const Case& each, const Settings& settings) {
  Problem problem = make_problem(settings, {.observation_size = 3,
                                            .privileged_size = each.number("privileged_size"),
                                            .agents = each.number("agents", 1),
                                            .action_low = {-1, -1},
                                            .action_high = {1, 1}});
  problem.imitation_envs = each.number("imitation_envs") / problem.groups;
  return problem;
}

void expect_close(const std::string& name, const std::vector<double>& actual,
                  const std::vector<double>& expected) {
  ASSERT_EQ(actual.size(), expected.size()) << name;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    ASSERT_NEAR(actual[i], expected[i], 1e-5 + 1e-4 * std::abs(expected[i])) << name << " " << i;
  }
}

/// A learner's state on the host, for as long as it lives.
class Mirror : public StateAccess {
 public:
  Mirror(Learner& learner, OwnResources& resources)
      : StateAccess(learner), resources_(resources), copy_(resources.used_memory().size()) {
    resources.device.download(resources.used_memory().data(), copy_.size(), copy_.data());
    redirect(resources.used_memory(), copy_.data());
  }
  ~Mirror() {
    resources_.device.upload(copy_.data(), copy_.size(), resources_.used_memory().data());
  }

 private:
  OwnResources& resources_;
  std::vector<std::byte> copy_;
};

/// Weights, targets, Adam's mean gradients and every logged figure.
void expect_result(const Case& each, Learner& learner, OwnResources& resources) {
  EXPECT_FALSE(learner.take_fault());
  for (Mirror state(learner, resources); const auto& [name, expected] : each.arrays.at("state")) {
    expect_close(name, state.read(name), expected);
  }
  std::map<std::string, double> metrics;
  const auto means = learner.take_stats();
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (!std::isnan(means.at(i))) metrics[std::string(kStatNames.at(i))] = means.at(i);
  }
  EXPECT_EQ(metrics.size(), each.arrays.at("metric").size());
  for (const auto& [name, expected] : each.arrays.at("metric")) {
    ASSERT_TRUE(metrics.contains(name)) << name;
    expect_close(name, {metrics.at(name)}, expected);
  }
}

Learner& start_learner(const Case& each, OwnResources& resources, int shards = 1) {
  Settings settings = settings_of(each);
  settings.shards = shards;
  Learner& learner =
      *find_algorithm(settings.algorithm)->make(settings, problem_of(each, settings), resources);
  learner.initialize();
  Mirror state(learner, resources);
  for (const auto& [name, values] : each.arrays.at("start")) state.write(name, values);
  return learner;
}

/// The fixture's batches and noise, with random numbers of the given size as padding.
class RecordedDraws final : public Draws {
 public:
  RecordedDraws(const Case& each, const Learner& learner, float padding)
      : case_(each),
        device_(learner.device),
        shards_(learner.shards.count),
        actions_(learner.problem.action),
        padding_(padding),
        batches_(shards_),
        noises_(shards_) {}

  void batch(int shard, const ReplayBatch& batch) override {
    const std::string prefix = "batch." + std::to_string(batches_[shard]++) + ".";
    const auto read_rows = [&]<class T>(const char* name, std::span<T> to, int width) {
      read(prefix + name, to, shard, batch.size * width);
    };
    const auto read_matrix = [&](const char* name, Matrix to) {
      read_rows(name, to.flat(), to.cols);
    };
    read_matrix("actor_observation", batch.actor_observation);
    read_matrix("critic_observation", batch.critic_observation);
    read_matrix("action", batch.action);
    read_rows("reward", batch.reward, 1);
    read_rows("discount", batch.discount, 1);
    read_rows("weight", batch.weight, 1);
    size_ = batch.size;
    read_rows("next_row", batch.next_row, 1);
    if (!batch.has_windows()) return;
    read_matrix("previous_action", batch.previous_action);
    read_rows("starts", batch.starts, 1);
  }

  void noise(int shard, std::span<float> noise) override {
    read("noise." + std::to_string(noises_[shard]++), noise, shard, size_ * actions_);
  }

 private:
  /// The shards take `run` values in turn.
  template <class T>
  void read(const std::string& name, std::span<T> to, int shard, std::size_t run) {
    const std::vector<double>& values = case_.input(name);
    ASSERT_EQ(to.size() * shards_, values.size()) << name;
    std::vector<T> own(to.size());
    for (std::size_t i = 0; i < to.size(); ++i) {
      const double value = values[(i / run * shards_ + shard) * run + i % run];
      own[i] = static_cast<T>(std::isnan(value) ? padding_ * random_.normal() : value);
      if constexpr (std::is_same_v<T, int>) {  // a row, which counts within the shard
        own[i] = own[i] / (size_ * shards_) * size_ + own[i] % size_;
      }
    }
    if (!own.empty()) device_.upload(own.data(), to.size_bytes(), to.data());
  }

  const Case& case_;
  Device& device_;
  int shards_;
  int actions_;
  float padding_;
  Random random_;
  std::vector<int> batches_;
  std::vector<int> noises_;
  int size_ = 0;
};

Learner& run_updates(const Case& each, float padding, OwnResources& resources, int shards = 1) {
  auto& learner = static_cast<OffPolicy&>(start_learner(each, resources, shards));
  RecordedDraws draws(each, learner, padding);
  for (int i = 0; i < each.number("updates"); ++i)
    learner.device.as_one([&] { learner.update_from(draws); });
  return learner;
}

class OffPolicyUpdates : public testing::TestWithParam<Case> {};

TEST_P(OffPolicyUpdates, AgreeWithAutodiff) {
  on_each_backend([](const Backend& backend) {
    OwnResources resources(backend);
    Learner& learner = run_updates(GetParam(), 0, resources);
    expect_result(GetParam(), learner, resources);
    if (learner.settings.batch_size == learner.settings.actor_batch_size) {
      SCOPED_TRACE("with a shard for each row or window");
      expect_result(GetParam(), run_updates(GetParam(), 0, resources, learner.settings.batch_size),
                    resources);
    }
    if (!learner.settings.is_recurrent()) return;

    Learner& with_garbage = run_updates(GetParam(), 1000, resources);
    expect_result(GetParam(), with_garbage, resources);
    EXPECT_EQ(Mirror(with_garbage, resources).read_all(), Mirror(learner, resources).read_all());
  });
}

/// Plays the fixture's environments to PPO, one step of one group at a time.
class RecordedSteps {
 public:
  RecordedSteps(const Case& each, const Problem& problem, OwnResources& resources)
      : resources_(resources),
        problem_(problem),
        count_(static_cast<int>(each.input("reward").size()) / problem.envs) {
    for (const auto& [name, values] : each.arrays.at("input")) {
      floats_[name].assign(values.begin(), values.end());
    }
    for (const double flag : each.input("starts")) {
      starts_.push_back(flag != 0);
      agent_starts_.insert(agent_starts_.end(), problem.agents, flag != 0);
    }
    for (const double flag : each.input("active")) active_.push_back(flag != 0);
    for (const double code : each.input("outcome")) {
      outcome_.push_back(static_cast<Outcome>(static_cast<int>(code)));
    }
  }

  int count() const { return count_; }

  Transition at(int step) const {
    const ConstMatrix previous = rows("previous_action", step, problem_.action);
    const Observations before{{rows("observation", step, problem_.actor_observation), previous,
                               send(agent_starts_, step)},
                              {rows("seen_by_critic", step, problem_.critic_observation),
                               previous.reshaped(problem_.envs), send(starts_, step)},
                              send(active_, step),
                              rows("label", step, problem_.action)};
    return {before,
            rows("action", step, problem_.action),
            send(floats_.at("reward"), step),
            send(outcome_, step),
            {},
            rows("next_seen_by_critic", step, problem_.critic_observation),
            OutcomeCounts(part(outcome_, step))};
  }

 private:
  template <class T>
  std::span<const T> part(const std::vector<T>& all, int step) const {
    const std::size_t size = all.size() / count_;
    return std::span(all).subspan(step * size, size);
  }

  template <class T>
  std::span<const T> send(const std::vector<T>& all, int step) const {
    const std::span<const T> values = part(all, step);
    return resources_.send(std::vector(values.begin(), values.end()));
  }

  ConstMatrix rows(const std::string& name, int step, int cols) const {
    const std::span<const float> values = send(floats_.at(name), step);
    return {values.data(), static_cast<int>(values.size()) / cols, cols};
  }

  OwnResources& resources_;
  Problem problem_;
  int count_;
  std::map<std::string, std::vector<float>> floats_;
  std::vector<std::uint8_t> starts_, agent_starts_, active_;
  std::vector<Outcome> outcome_;
};

Learner& run_iterations(const Case& each, OwnResources& resources, int shards = 1) {
  Learner& ppo = start_learner(each, resources, shards);
  EXPECT_STREQ(ppo.refusal, nullptr);

  const RecordedSteps steps(each, ppo.problem, resources);
  const Matrix action = resources.memory.matrix(ppo.problem.actor_rows(), ppo.problem.action);
  auto samples = each.input("sample").begin();
  std::vector<std::vector<double>> sampled(shards);
  for (int part = 0; part < steps.count();) {
    int count = 0;
    for (int shard = 0; shard < shards; ++shard, ++part) {
      ppo.act(shard, steps.at(part).before, action);
      ppo.record(shard, steps.at(part));
      count += steps.at(part).counts.steps;
      for (std::size_t i = 0; i < action.size(); ++i) sampled[shard].push_back(*samples++);
    }
    ppo.end_steps(count);
    if (!ppo.is_update_due()) continue;
    // The reference's samples take the place of our own.
    for (int shard = 0; shard < shards; ++shard) {
      const std::string prefix = shard == 0 ? "" : "shard" + std::to_string(shard) + ".";
      Mirror(ppo, resources).write(prefix + "rollout.action", std::exchange(sampled[shard], {}));
    }
    while (ppo.is_update_due()) ppo.device.as_one([&] { ppo.update(); });
  }
  return ppo;
}

class PpoIterations : public testing::TestWithParam<Case> {};

TEST_P(PpoIterations, AgreeWithAutodiff) {
  on_each_backend([](const Backend& backend) {
    OwnResources resources(backend);
    expect_result(GetParam(), run_iterations(GetParam(), resources), resources);
  });
}

// With one minibatch for all samples, since shards divide a rollout into minibatches otherwise.
TEST(PpoShards, LearnWhatOneDoesFromTheSameSamples) {
  for (Case each : read_cases("ppo")) {
    if (each.keys.at("n_envs") != "2") continue;
    SCOPED_TRACE(each.name);
    each.keys["batch_size"] = "48";
    OwnResources resources(open_device(kTestDevice));
    Learner& whole = run_iterations(each, resources);
    Learner& split = run_iterations(each, resources, 2);
    for (const char* name : {"actor.", "actor_adam.mean", "critic.", "critic_adam.mean", "stats"}) {
      expect_close(name, Mirror(split, resources).read_all(name),
                   Mirror(whole, resources).read_all(name));
    }
  }
}

const testing::PrintToStringParamName kNamed;
INSTANTIATE_TEST_SUITE_P(Sac, OffPolicyUpdates, testing::ValuesIn(read_cases("sac")), kNamed);
INSTANTIATE_TEST_SUITE_P(Td3, OffPolicyUpdates, testing::ValuesIn(read_cases("td3")), kNamed);
INSTANTIATE_TEST_SUITE_P(Ppo, PpoIterations, testing::ValuesIn(read_cases("ppo")), kNamed);

TEST(Fixtures, HoldCasesOfEachAlgorithm) {
  for (const char* algorithm : {"sac", "td3", "ppo"}) {
    EXPECT_GE(read_cases(algorithm).size(), 6U) << algorithm;
  }
}

}  // namespace
}  // namespace alula::test
