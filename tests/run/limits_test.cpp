// What must either work or be refused before a run begins.

#include "alula/evaluate.h"
#include "alula/run.h"
#include "formats/safetensors.h"
#include "ops/cpu/blas.h"
#include "run/checkpoint_setup.h"
#include "run/run_support.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using TrainingRun = alula::Run;  // inside a test, Run is a member of GoogleTest's

struct Stretchable : SavedSlider {
  void set_parameter(const std::string& key, const Parameter& value) {
    bonus = 5;
    if (key == "size") observation_size = static_cast<int>(as_number(value));
    if (key == "limit") limit = static_cast<float>(as_number(value));
  }
};

TEST(Parameters, ThatChangeTheSpecAreRefusedAndLeaveNoTrace) {
  Trainer trainer(own_env_config("sac"), make_env(Stretchable{}, 3));
  Trainer untouched(own_env_config("sac"), make_env(Stretchable{}, 3));
  for (const char* key : {"size", "limit"}) {
    EXPECT_THAT(error_of<ConfigError>([&] { trainer.set_env_parameter(key, 9); }),
                HasSubstr("spec()"));
  }
  trainer.advance(90);
  untouched.advance(90);
  EXPECT_TRUE(checkpoint_bytes(trainer) == checkpoint_bytes(untouched));
  EXPECT_NO_THROW(trainer.set_env_parameter("size", 1));
}

TEST(LateFailures, ABuiltInEpisodeMayBeAsLongAsItIsSet) {
  const Trainer trainer({.task = "pendulum", .actor_hidden = std::vector<int>()});
  EXPECT_EQ(evaluate(trainer.policy(), 1, 0, {{"episode_steps", 1'000'001}}).mean_length,
            1'000'001);
}

TEST(LateFailures, AnEndlessEvaluationIsCutAndTheRunGoesOn) {
  struct Endless : Slider {
    static int time_limit() { return 1'000'000'000; }
  };
  const Scratch scratch;
  Config config = own_env_config("sac");
  config.steps = 90;
  config.eval_episodes = 25;
  TrainingRun run = TrainingRun::start(config, scratch / "run",
                                       {.env = make_env(Slider{}, 3), .make_evaluation_env = [] {
                                          return make_env(Endless{}, 10);
                                        }});
  Metrics last;
  EXPECT_TRUE(run.train({.on_metrics = [&](std::int64_t, const Metrics& metrics) {
    last = metrics;
    return true;
  }}));
  EXPECT_EQ(last["eval/mean_length"], 100'000);
  EXPECT_EQ(last["eval/cut_share"], 1);
  EXPECT_THAT(run.trainer().impl().result_warning(), HasSubstr("time limit"));
}

TEST(LateFailures, WindowsFromStartOutliveTheLastStart) {
  Config config = small_config("sac", true);
  config.windows_from_start = true;
  EXPECT_EQ(Trainer(config).impl().setup_warning(), "");
  config.buffer_size = 12;
  Trainer trainer(config);
  EXPECT_THAT(trainer.impl().setup_warning(), HasSubstr("windows_from_start"));
  EXPECT_TRUE(trainer.advance(200));
}

TEST(LateFailures, WhatWouldStopARunLaterIsRefusedBeforeAnythingIsWritten) {
  const Scratch scratch;
  Config config = own_env_config("sac");
  const auto refusal = [&](const auto& evaluated) {
    return error_of<ConfigError>([&] {
      TrainingRun::start(config, scratch / "run",
                         {.env = make_env(Slider{}, 3),
                          .make_evaluation_env = [&] { return make_env(evaluated, 2); }});
    });
  };
  EXPECT_THAT(refusal(Slider{.limit = 2}), HasSubstr("for evaluation does not fit"));
  config.env = {{"size", 2}};
  EXPECT_THAT(refusal(Stretchable{}), HasSubstr("env.size cannot"));
  config.env = {{std::string(300, 'k'), 1}};
  EXPECT_THAT(refusal(Slider{}), HasSubstr("too long for a key"));
  EXPECT_THAT(names_in(scratch.path()), IsEmpty());
}

TEST(LateFailures, ARunWithBlasResumesOnAnyBuild) {
  const Scratch scratch;
  const Trainer plain(small_config("sac"));
  Metadata metadata = describe_setup(plain.impl());
  std::string& text = metadata["config"];
  text.replace(text.find("blas = false"), 12, "blas = true");
  StateList state;
  plain.impl().list_state(state);
  list_setup(plain.impl(), "", state);
  std::string bytes;
  write_safetensors(kCheckpointFormat, metadata, state.arrays(),
                    [&](std::string_view piece) { bytes += piece; });
  write_file(scratch / "checkpoint.safetensors", bytes);

  TrainingRun run = TrainingRun::resume(scratch.path());
  const Trainer::Impl& trainer = run.trainer().impl();
  EXPECT_EQ(trainer.settings().blas, has_blas());
  EXPECT_EQ(trainer.setup_warning().find("without 'blas'") == std::string::npos, has_blas());
  EXPECT_TRUE(run.train());
  EXPECT_EQ(Config::load(scratch / "config.toml").blas, true);
}

}  // namespace
}  // namespace alula
