#include <algorithm>
#include <tuple>

#include "formats/readers.h"
#include "run/checkpoint_setup.h"
#include "run/run_support.h"
#include "tasks/registry.h"

namespace alula {
namespace {

using testing::HasSubstr;

class Resume : public testing::TestWithParam<std::tuple<std::string, bool>> {
 protected:
  static Config config() { return small_config(std::get<0>(GetParam()), std::get<1>(GetParam())); }
};

INSTANTIATE_TEST_SUITE_P(Algorithms, Resume,
                         testing::Combine(testing::Values("sac", "td3", "ppo", "apg"),
                                          testing::Bool()));

TEST_P(Resume, AMetricOrKeyThatIsNewerThanTheRunIsNoDamage) {
  const auto without_a_key = [](std::string toml) {
    const std::string_view line = "max_grad_value = 0\n";
    return toml.erase(toml.find(line), line.size());
  };
  Trainer trainer(config());
  trainer.advance(300);
  StateList state;
  trainer.impl().list_state(state);
  list_setup(trainer.impl(), "", state);
  std::erase_if(state.arrays(), [](const auto& array) { return array.name == "stats.actor_loss"; });
  Metadata setup = describe_setup(trainer.impl());
  setup["config"] = without_a_key(setup["config"]);
  std::string bytes;
  write_safetensors(kCheckpointFormat, setup, state.arrays(),
                    [&bytes](std::string_view piece) { bytes += piece; });
  const Scratch older;
  write_file(older / "checkpoint.safetensors", bytes);
  write_file(older / "config.toml", without_a_key(trainer.config().to_toml()));

  auto run = alula::Run::resume(older.path());
  EXPECT_EQ(run.trainer().impl().setup_warning(), "");
  EXPECT_EQ(Config::load(older / "config.toml"), trainer.config());
  Metrics expected = trainer.take_metrics();
  ASSERT_EQ(expected.erase("actor_loss"), 1U);
  EXPECT_EQ(run.trainer().take_metrics(), expected);
}

TEST_P(Resume, StoppingAnywhereAndLoadingEndsWithTheSameBytes) {
  Config decaying = config();
  if (decaying.algorithm != "ppo") decaying.lr_schedule = "cosine";
  Trainer alone(decaying);
  alone.advance(600);

  const Scratch scratch;
  Trainer trainer(decaying);
  Random random;
  int stops = 0;
  for (; !trainer.impl().advance_to(600, stop_after(random.below(14))); ++stops) {
    save_checkpoint(trainer, scratch / "c", nullptr, Durability::kCached);
    trainer = Trainer::load(scratch / "c");
  }
  EXPECT_GT(stops, 20);
  EXPECT_TRUE(policy_to_bytes(trainer.policy()) == policy_to_bytes(alone.policy()));
  EXPECT_TRUE(checkpoint_bytes(trainer) == checkpoint_bytes(alone));
  EXPECT_EQ(trainer.take_metrics(), alone.take_metrics());
}

TEST_P(Resume, TenShortCallsEqualOneLongOne) {
  Config decaying = config();
  decaying.steps = 5000;
  decaying.lr_schedule = "linear";
  Trainer whole(decaying);
  whole.advance(5000);
  Trainer pieces(decaying);
  for (int i = 0; i < 10; ++i) pieces.advance(500);
  EXPECT_TRUE(checkpoint_bytes(pieces) == checkpoint_bytes(whole));
}

TEST(Checkpoint, EveryBuiltInTaskResumesExactly) {
  for (const Task& task : all_tasks()) {
    for (const char* algorithm : {"sac", "ppo"}) {
      Config config = small_config(algorithm);
      if (config.algorithm == "sac" && make_task(std::string(task.name), 1)->spec().agents > 1)
        continue;
      config.task = task.name;
      config.env.clear();
      Trainer trainer(config);
      trainer.advance(130);
      const std::string bytes = checkpoint_bytes(trainer);
      Trainer loaded = load_checkpoint(ByteSource(bytes, "c"), nullptr, {}).trainer;
      trainer.advance(2000);
      loaded.advance(2000);
      EXPECT_TRUE(checkpoint_bytes(loaded) == checkpoint_bytes(trainer)) << task.name << algorithm;
    }
  }
}

TEST(Checkpoint, ApgResumesAtAnyStepOfAWindowAndAfterAChangeOfParameter) {
  for (const auto& [task, key] :
       {std::pair("pendulum", "g"), std::pair("quadrotor", "cost_position"),
        std::pair("multirotor", "position_noise")}) {
    Config config = small_config("apg", true);
    config.task = task;
    config.env.clear();
    config.curriculum_fraction = 0.5;
    const auto train = [&, key = key](bool reloads) {
      Trainer trainer(config);
      for (int step = 0; step < 30; ++step) {
        if (step == 11) trainer.set_env_parameter(key, 0.0);
        if (step == 13) trainer.restart_episodes();
        if (step == 20) trainer.set_env_parameter(key, 0.01);
        if (reloads) {
          const std::string bytes = checkpoint_bytes(trainer);
          trainer = load_checkpoint(ByteSource(bytes, "c"), nullptr, {}).trainer;
        }
        trainer.advance(3);
      }
      return trainer;
    };
    const Trainer straight = train(false);
    const Trainer reloaded = train(true);
    EXPECT_TRUE(policy_to_bytes(reloaded.policy()) == policy_to_bytes(straight.policy())) << task;
    EXPECT_TRUE(checkpoint_bytes(reloaded) == checkpoint_bytes(straight)) << task;
  }
}

TEST(Checkpoint, HoldsNoThreadCountOrPathAndNeedsNoOtherFile) {
  const auto train_student = [](int threads) {
    const Scratch scratch;
    Config config = small_config("ppo");
    Trainer(config).policy().save(scratch / "policy");
    config.teacher = config.initial_policy = scratch / "policy";
    config.threads = threads;
    Trainer trainer(config);
    trainer.advance(100);
    return trainer;
  };
  Trainer student = train_student(1);
  const std::string bytes = checkpoint_bytes(student);
  EXPECT_TRUE(checkpoint_bytes(train_student(2)) == bytes);

  Trainer loaded = load_checkpoint(ByteSource(bytes, "c"), nullptr, {}).trainer;
  student.advance(200);
  loaded.advance(200);
  EXPECT_TRUE(checkpoint_bytes(loaded) == checkpoint_bytes(student));
}

TEST(Checkpoint, AnOwnEnvironmentThatListsItsStateResumesExactly) {
  const Scratch scratch;
  Trainer trainer(own_env_config("sac"), make_env(SavedSlider{}, 3));
  trainer.advance(100);
  trainer.set_env_parameter("bonus", 2.0);
  trainer.save(scratch / "c");
  Trainer loaded = Trainer::load(scratch / "c", make_env(SavedSlider{}, 3));
  trainer.advance(100);
  loaded.advance(100);
  EXPECT_TRUE(checkpoint_bytes(loaded) == checkpoint_bytes(trainer));
}

TEST(Checkpoint, WithoutTheEnvironmentsStateAllElseIsRestored) {
  const auto slider = [](bool saved) {
    return saved ? make_env(SavedSlider{}, 3) : make_env(Slider{}, 3);
  };
  for (const auto& [saved_before, saved_after] :
       {std::pair{false, false}, {false, true}, {true, false}}) {
    const Scratch scratch;
    Trainer trainer(own_env_config("td3"), slider(saved_before));
    trainer.advance(99);
    trainer.save(scratch / "c");
    Trainer loaded = Trainer::load(scratch / "c", slider(saved_after));
    EXPECT_TRUE(loaded.policy().data() == trainer.policy().data());
    loaded.advance(99);
    EXPECT_EQ(loaded.steps(), 198);
  }
}

TEST(Checkpoint, AnOwnEnvironmentMustBePassedAndFit) {
  const Scratch scratch;
  Config config = own_env_config("sac");
  config.task = "pendulum";  // only a label
  Trainer(config, make_env(Slider{}, 3)).save(scratch / "c");
  const auto refusal = [&](std::unique_ptr<Env> env) {
    return error_of<ConfigError>([&] { Trainer::load(scratch / "c", std::move(env)); });
  };
  EXPECT_THAT(refusal(nullptr), HasSubstr("pass that environment again"));
  EXPECT_THAT(refusal(make_env(Slider{.observation_size = 2}, 3)), HasSubstr("observation_size 2"));
  EXPECT_THAT(refusal(make_env(Slider{.limit = 2}, 3)), HasSubstr("action_low [-2]"));
  EXPECT_THAT(refusal(make_env(Slider{}, 4)), HasSubstr("n_envs = 3"));
}

TEST(Checkpoint, ATeacherFunctionMustBePassedAgain) {
  const Scratch scratch;
  const Teacher teacher = [](const TeacherInput& /*input*/, std::span<float> actions) {
    std::fill(actions.begin(), actions.end(), 0.5F);
  };
  Trainer trainer(small_config("ppo"), nullptr, teacher);
  trainer.advance(100);
  trainer.save(scratch / "c");
  EXPECT_THAT(error_of<ConfigError>([&] { Trainer::load(scratch / "c"); }),
              HasSubstr("teacher function; pass it again"));
  Trainer loaded = Trainer::load(scratch / "c", nullptr, teacher);
  trainer.advance(100);
  loaded.advance(100);
  EXPECT_TRUE(checkpoint_bytes(loaded) == checkpoint_bytes(trainer));
}

TEST(Checkpoint, IsNotMistakenForAPolicyNorAPolicyForIt) {
  const Scratch scratch;
  const Trainer trainer(small_config("sac"));
  trainer.save(scratch / "c");
  trainer.policy().save(scratch / "p");
  EXPECT_THAT(error_of<FileError>([&] { Policy::load(scratch / "c"); }),
              HasSubstr("a checkpoint, not a policy"));
  EXPECT_THAT(error_of<FileError>([&] { Trainer::load(scratch / "p"); }),
              HasSubstr("a policy, not a checkpoint"));
}

TEST(Checkpoint, ItsConfigurationCannotAskForMoreThanItHolds) {
  const std::string bytes = checkpoint_bytes(Trainer(small_config("sac")));
  const auto refusal = [&](std::string_view from, std::string_view to) {
    const std::string edited = with_header_edit(bytes, from, to);
    return error_of<FileError>([&] { load_checkpoint(ByteSource(edited, "c"), nullptr, {}); });
  };
  EXPECT_THAT(refusal("hidden = [9]", "hidden = [20000, 20000]"), HasSubstr("than it holds"));
  EXPECT_THAT(refusal("critic_gru = []", "critic_gru = [9000]"), HasSubstr("than it holds"));
  EXPECT_THAT(refusal("n_envs = 3", "n_envs = 1000000"), HasSubstr("than it holds"));
  EXPECT_THAT(refusal("hidden = [9]", "hidden = [8]"), HasSubstr("is needed"));
  EXPECT_THAT(refusal("seed = 3", "novelty = 3"), HasSubstr("newer release"));
}

TEST(Checkpoint, AKeyThatItLacksTakesItsDefault) {
  const std::string bytes = checkpoint_bytes(Trainer(small_config("sac")));
  const std::string older = with_header_edit(bytes, R"(tau = 0.005\n)", "");
  EXPECT_TRUE(checkpoint_bytes(load_checkpoint(ByteSource(older, "c"), nullptr, {}).trainer) ==
              bytes);
}

}  // namespace
}  // namespace alula
