#include "alula/run.h"

#include <nlohmann/json.hpp>
#include <sstream>
#include <tuple>

#include "alula/evaluate.h"
#include "policy/policy_data.h"
#include "run/run_support.h"
#include "run/trainer_impl.h"

namespace alula {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using Json = nlohmann::json;
using TrainingRun = alula::Run;  // inside a test, Run is a member of GoogleTest's

/// The lines of metrics, without the times.
std::vector<Json> lines_of(const std::string& run) {
  std::vector<Json> lines;
  std::istringstream text(read_file(run + "/metrics.jsonl"));
  for (std::string line; std::getline(text, line);) {
    Json& parsed = lines.emplace_back(Json::parse(line));
    parsed.erase("time/seconds");
    parsed.erase("time/steps_per_second");
  }
  return lines;
}

std::vector<int> steps_with(const std::string& key, const std::string& run) {
  std::vector<int> steps;
  for (const Json& line : lines_of(run)) {
    if (line.contains(key)) steps.push_back(line["step"]);
  }
  return steps;
}

bool have_same(const std::string& name, const std::string& run, const std::string& other) {
  return read_file(run + "/" + name) == read_file(other + "/" + name);
}

void expect_same_run(const std::string& run, const std::string& other) {
  for (const char* name :
       {"policy.safetensors", "best.safetensors", "checkpoint.safetensors", "config.toml"}) {
    EXPECT_TRUE(have_same(name, run, other)) << name;
  }
  EXPECT_EQ(lines_of(run), lines_of(other));
  EXPECT_EQ(names_in(run), names_in(other));
}

/// Ends training as a kill would: at once, with nothing saved.
struct Crash : std::exception {};

void crash_at(std::int64_t step, TrainingRun run) {
  const auto should_stop = [&] { return run.trainer().steps() >= step ? throw Crash() : false; };
  EXPECT_THROW(run.train({.should_stop = should_stop}), Crash);
}

void replace_in_file(const std::string& path, const std::string& from, const std::string& to) {
  std::string text = read_file(path);
  write_file(path, text.replace(text.find(from), from.size(), to));
}

class Folder : public testing::Test {
 protected:
  Scratch scratch;
  std::string run = scratch / "run";
  std::string other = scratch / "other";
  Config config = small_config("sac");
};

class EachAlgorithm : public Folder,
                      public testing::WithParamInterface<std::tuple<std::string, bool>> {
 protected:
  EachAlgorithm() { config = small_config(std::get<0>(GetParam()), std::get<1>(GetParam())); }
};

INSTANTIATE_TEST_SUITE_P(Runs, EachAlgorithm,
                         testing::Combine(testing::Values("sac", "td3", "ppo", "apg"),
                                          testing::Bool()));

TEST_P(EachAlgorithm, StoppedAndResumedItLeavesTheSameFolder) {
  ASSERT_TRUE(TrainingRun::start(config, other).train());
  TrainingRun::start(config, run);
  Random random;
  int stops = 0;
  while (!TrainingRun::resume(run).train({.should_stop = stop_after(random.below(50))})) ++stops;
  EXPECT_GT(stops, 5);
  expect_same_run(run, other);
}

TEST_P(EachAlgorithm, CrashedAndResumedItLeavesTheSameFolder) {
  config.checkpoint_interval = 250;
  ASSERT_TRUE(TrainingRun::start(config, other).train());
  crash_at(220, TrainingRun::start(config, run));
  crash_at(450, TrainingRun::resume(run));
  write_file(run + "/.checkpoint.safetensors.1-1.tmp", "left by a kill");
  TrainingRun resumed = TrainingRun::resume(run);
  EXPECT_EQ(resumed.trainer().steps(), 252);
  EXPECT_EQ(Policy::load(run + "/best.safetensors").data().steps, 201);
  ASSERT_TRUE(resumed.train());
  expect_same_run(run, other);
}

TEST_P(EachAlgorithm, EvaluatingAndLoggingDoNotChangeTraining) {
  ASSERT_TRUE(TrainingRun::start(config, run).train());
  Trainer plain(config);
  plain.advance(600);
  EXPECT_TRUE(Policy::load(run + "/policy.safetensors").data() == plain.policy().data());
}

TEST_P(EachAlgorithm, ExtendedItEqualsARunThatWasLongerFromTheStart) {
  ASSERT_TRUE(TrainingRun::start(config, run).train());
  crash_at(700, TrainingRun::resume(run, 1000));
  ASSERT_TRUE(TrainingRun::resume(run).train());
  config.steps = 1000;
  ASSERT_TRUE(TrainingRun::start(config, other).train());
  expect_same_run(run, other);
}

TEST_F(Folder, HoldsTheRunsFilesAndItsConfigurationRepeatsIt) {
  config.steps = 500;
  config.log_interval = 150;
  std::vector<int> reported;
  TrainingRun started = TrainingRun::start(config, run + "/");
  EXPECT_EQ(started.mean_return(), std::nullopt);
  ASSERT_TRUE(started.train({.on_metrics = [&](std::int64_t step, const Metrics& metrics) {
    EXPECT_GT(metrics.at("time/steps_per_second"), 0);
    reported.push_back(static_cast<int>(step));
    return true;
  }}));
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("run"));
  EXPECT_THAT(names_in(run),
              ElementsAre(".lock", "best.safetensors", "checkpoint.safetensors", "config.toml",
                          "events.out.tfevents.alula", "metrics.jsonl", "policy.safetensors"));
  EXPECT_THAT(reported, ElementsAre(150, 201, 300, 402, 450, 501));
  EXPECT_EQ(steps_with("step", run), reported);
  EXPECT_THAT(steps_with("eval/success", run), ElementsAre(201, 402, 501));
  EXPECT_EQ(started.mean_return(), lines_of(run).back()["eval/mean_return"].get<double>());

  ASSERT_TRUE(TrainingRun::start(Config::load(run + "/config.toml"), other).train());
  expect_same_run(run, other);
}

TEST_F(Folder, BestIsThePolicyOfTheBestEvaluation) {
  config.eval_interval = 60;
  config.learning_rate = 0.1;  // so that returns go up and down
  ASSERT_TRUE(TrainingRun::start(config, run).train());
  std::vector<Json> lines = lines_of(run);
  std::erase_if(lines, [](const Json& line) { return !line.contains("eval/mean_return"); });
  const auto best = std::max_element(lines.begin(), lines.end(), [](const Json& a, const Json& b) {
    return a["eval/mean_return"] < b["eval/mean_return"];
  });
  EXPECT_EQ(Policy::load(run + "/best.safetensors").data().steps, (*best)["step"].get<int>());
}

TEST_F(Folder, AFinishedRunResumesWithoutAWrite) {
  TrainingRun::start(config, run).train();
  const auto written = fs::last_write_time(run + "/checkpoint.safetensors") - std::chrono::hours(1);
  fs::last_write_time(run + "/checkpoint.safetensors", written);
  TrainingRun resumed = TrainingRun::resume(run);
  EXPECT_TRUE(resumed.train());
  EXPECT_EQ(resumed.mean_return(), lines_of(run).back()["eval/mean_return"].get<double>());
  EXPECT_TRUE(fs::last_write_time(run + "/checkpoint.safetensors") == written);
}

TEST_F(Folder, ShortCallsAndACallbackThatStopsLeaveTheSameFolder) {
  TrainingRun::start(config, other).train();
  TrainingRun started = TrainingRun::start(config, run);
  for (int i = 0; i < 5; ++i) EXPECT_TRUE(started.advance(70));
  EXPECT_EQ(started.trainer().steps(), 351);
  EXPECT_FALSE(started.train({.on_metrics = [](std::int64_t, const Metrics&) { return false; }}));
  EXPECT_EQ(Trainer::load(run + "/checkpoint.safetensors").steps(), 402);
  EXPECT_TRUE(started.train());
  expect_same_run(run, other);

  EXPECT_TRUE(started.advance(30));
  EXPECT_EQ(Config::load(run + "/config.toml").steps, 630);
}

TEST_F(Folder, AnEvaluationCanBeStopped) {
  config.steps = 3;
  config.eval_episodes = 100000;
  EXPECT_FALSE(TrainingRun::start(config, run).train({.should_stop = stop_after(20)}));
  EXPECT_EQ(TrainingRun::resume(run).trainer().steps(), 3);
  EXPECT_THAT(lines_of(run), testing::IsEmpty());
}

TEST_F(Folder, ACurriculumOutlivesACrash) {
  const auto first_stage = [&](const std::string& folder) {
    TrainingRun started =
        TrainingRun::start(own_env_config("sac"), folder,
                           {.env = make_env(SavedSlider{}, 3),
                            .make_evaluation_env = [] { return make_env(Slider{}, 2); }});
    started.advance(300);
    started.trainer().set_env_parameter("bonus", 100.0);
    return started;
  };
  first_stage(other).train();
  crash_at(500, first_stage(run));
  TrainingRun resumed =
      TrainingRun::resume(run, {}, {.env = make_env(SavedSlider{}, 3), .make_evaluation_env = [] {
                                      return make_env(Slider{}, 2);
                                    }});
  EXPECT_TRUE(resumed.train());
  EXPECT_GT(resumed.mean_return(), 680);
  expect_same_run(run, other);
  EXPECT_THAT(Config::load(run + "/config.toml").env, testing::IsEmpty());
}

TEST_F(Folder, ACurriculumOnABuiltInTaskIsResumed) {
  config.task = "pendulum";
  config.env.clear();
  const auto first_stage = [&](const std::string& folder) {
    TrainingRun started = TrainingRun::start(config, folder);
    started.advance(300);
    started.trainer().set_env_parameter("g", 3.0);
    return started;
  };
  first_stage(other).train();
  crash_at(500, first_stage(run));
  EXPECT_TRUE(TrainingRun::resume(run).train());
  expect_same_run(run, other);
  EXPECT_EQ(Policy::load(run + "/policy.safetensors").data().env.at("g"), Parameter(3.0));
}

TEST(Parameters, AreNumbersHoweverTheyAreWritten) {
  Config config = small_config("sac");
  const std::string with_floats = checkpoint_bytes(Trainer(config));
  config.env["wait_steps"] = 2;
  EXPECT_TRUE(checkpoint_bytes(Trainer(config)) == with_floats);
  EXPECT_EQ(as_number(2), 2.0);
  EXPECT_THAT(as_numbers(std::vector<std::int64_t>{1, 0}), ElementsAre(1.0, 0.0));
  EXPECT_THROW(as_number(true), ConfigError);
  EXPECT_THROW(as_numbers(2.0), ConfigError);
}

TEST(Evaluation, RefusesAnEpisodeWithoutEnd) {
  struct Endless : Slider {
    static int time_limit() { return 1'000'001; }
  };
  const Trainer trainer(own_env_config("sac"), make_env(Slider{}, 3));
  EXPECT_THAT(
      error_of<ConfigError>([&] { evaluate(trainer.policy(), *make_env(Endless{}, 1), 1, 0); }),
      HasSubstr("time limit"));
}

TEST_F(Folder, WhatCannotBeRepeatedIsSetAside) {
  config = own_env_config("sac");
  const auto parts = [] {
    return RunParts{.env = make_env(Slider{}, 3),
                    .make_evaluation_env = [] { return make_env(Slider{}, 2); }};
  };
  crash_at(500, TrainingRun::start(config, run, parts()));
  fs::copy(run, other);
  TrainingRun::resume(run, {}, parts());
  for (const char* name :
       {"best.safetensors", "policy.safetensors", "metrics.jsonl", "events.out.tfevents.alula"}) {
    EXPECT_TRUE(have_same(name, run + "/interrupted-1", other)) << name;
  }
  TrainingRun::resume(run, {}, parts()).train();
  TrainingRun::resume(run, {}, parts());
  EXPECT_FALSE(fs::exists(run + "/interrupted-2"));
}

TEST_F(Folder, ADamagedConfigurationCanBeDeleted) {
  TrainingRun::start(config, run).advance(30);
  write_file(run + "/config.toml", "steps = [");
  EXPECT_THAT(error_of<ConfigError>([&] { TrainingRun::resume(run); }), HasSubstr("delete it"));
  fs::remove(run + "/config.toml");
  EXPECT_EQ(TrainingRun::resume(run).trainer().steps(), 30);
}

TEST_F(Folder, AConfigurationCutShortIsRefusedOrMendedWithAWarning) {
  TrainingRun::start(config, run).advance(30);
  const std::string whole = read_file(run + "/config.toml");
  EXPECT_EQ(TrainingRun::resume(run).trainer().impl().setup_warning(), "");
  std::vector<std::size_t> sizes = {whole.find("\nsteps = 600") + 11, whole.find("[env]")};
  for (std::size_t size = 0; size < whole.size() - 1; size += 199) sizes.push_back(size);
  int mended = 0;
  for (const std::size_t size : sizes) {
    write_file(run + "/config.toml", whole.substr(0, size), Durability::kCached);
    try {
      EXPECT_THAT(TrainingRun::resume(run).trainer().impl().setup_warning(),
                  HasSubstr("checkpoint's settings, to 600 steps"));
      EXPECT_TRUE(read_file(run + "/config.toml") == whole) << size;
      ++mended;
    } catch (const ConfigError& error) {
      EXPECT_THAT(error.what(), HasSubstr("config.toml"));
    }
  }
  EXPECT_GT(mended, 5);
}

TEST_F(Folder, AFailedRunKeepsItsLastCheckpoint) {
  TrainingRun started =
      TrainingRun::start(own_env_config("sac"), run, {.env = make_env(Slider{}, 3)});
  started.advance(120);
  const std::string checkpoint = read_file(run + "/checkpoint.safetensors");
  const auto poison = [&](std::int64_t, const Metrics&) {
    started.trainer().set_env_parameter("bonus", 1e300);  // infinite as a float
    return true;
  };
  EXPECT_THROW(started.train({.on_metrics = poison}), TrainingError);
  EXPECT_TRUE(read_file(run + "/checkpoint.safetensors") == checkpoint);
  EXPECT_EQ(started.mean_return(), std::nullopt);
}

TEST_F(Folder, AFullDiskKeepsTheLastCheckpointAndTheRunCanGoOn) {
  TrainingRun::start(config, other).train();
  TrainingRun::start(config, run).advance(30);
  EXPECT_THAT(error_of<WriteError>([&] {
                const FileSizeLimit limit(fs::file_size(run + "/checkpoint.safetensors"));
                TrainingRun::resume(run).train();
              }),
              HasSubstr("checkpoint.safetensors: File too large"));
  EXPECT_EQ(Trainer::load(run + "/checkpoint.safetensors").steps(), 30);
  TrainingRun::resume(run).train();
  expect_same_run(run, other);
}

TEST_F(Folder, AStartThatFailsLeavesNothing) {
  for (const std::string& folder : {run, scratch.path()}) {
    const FileSizeLimit limit(100);
    EXPECT_THROW(TrainingRun::start(config, folder), WriteError);
  }
  config.batch_size = 0;
  EXPECT_THROW(TrainingRun::start(config, run + "/deeper"), ConfigError);
  EXPECT_THAT(names_in(scratch.path()), testing::IsEmpty());
}

TEST_F(Folder, HasOneWriterAndIsNeverOverwritten) {
  const auto refusal = [&](const std::string& folder) {
    return error_of<ConfigError>([&] { TrainingRun::start(config, folder); });
  };
  {
    const TrainingRun writer = TrainingRun::start(config, run);
    EXPECT_THAT(error_of<ConfigError>([&] { TrainingRun::resume(run); }), HasSubstr("in use"));
  }
  EXPECT_THAT(refusal(run), HasSubstr("already holds a run"));
  EXPECT_THAT(refusal(run + "/config.toml"), HasSubstr("is a file"));
  write_file(scratch / "config.toml", "mine");
  EXPECT_THAT(refusal(scratch.path()), HasSubstr("already holds a config.toml"));
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("config.toml", "run"));
  EXPECT_THAT(error_of<FileError>([&] { TrainingRun::resume(other); }), HasSubstr("no such"));
}

std::map<std::string, std::string> contents_of(const std::string& folder) {
  std::map<std::string, std::string> contents;
  for (const std::string& name : names_in(folder)) contents[name] = read_file(folder + "/" + name);
  return contents;
}

TEST_F(Folder, ARunFollowsItsFolderWhenThatIsMoved) {
  TrainingRun::start(config, other).train();
  TrainingRun first = TrainingRun::start(config, run);
  first.advance(100);
  fs::rename(run, scratch / "moved");
  config.seed = 4;
  TrainingRun::start(config, run).advance(250);
  const auto newcomer = contents_of(run);
  ASSERT_TRUE(first.train());
  expect_same_run(scratch / "moved", other);
  first.advance(30);  // a new total, for config.toml
  EXPECT_TRUE(contents_of(run) == newcomer);
}

TEST_F(Folder, ARunWhoseFolderIsDeletedOrEmptiedLeavesTheNextAlone) {
  for (const bool is_emptied : {false, true}) {
    TrainingRun first = TrainingRun::start(config, run);
    for (const std::string& name : names_in(run)) fs::remove(run + "/" + name);
    if (!is_emptied) fs::remove(run);
    TrainingRun::start(small_config("td3"), run).advance(250);
    const auto newcomer = contents_of(run);
    EXPECT_THAT(error_of<WriteError>([&] { first.train(); }),
                HasSubstr(is_emptied ? "emptied" : "deleted"));
    EXPECT_THROW(first.save(), WriteError);
    EXPECT_TRUE(contents_of(run) == newcomer);
    fs::remove_all(run);
  }
}

TEST_F(Folder, MayHaveAnyNameThatTheSystemAllows) {
  const std::string longest(255, 'x');
  EXPECT_TRUE(TrainingRun::start(config, scratch / longest).advance(3));
  EXPECT_THAT(error_of<WriteError>([&] { TrainingRun::start(config, scratch / longest + "x"); }),
              HasSubstr("shorter name"));
  EXPECT_THAT(names_in(scratch.path()), ElementsAre(longest));
}

TEST_F(Folder, SavingMakesMissingFolders) {
  const Trainer trainer(config);
  trainer.save(run + "/a/checkpoint");
  trainer.policy().save(other + "/b/policy");
  EXPECT_TRUE(Trainer::load(run + "/a/checkpoint").policy().data() ==
              Policy::load(other + "/b/policy").data());
}

TEST_F(Folder, ResumingWritesThroughNoLink) {
  TrainingRun::start(config, run);
  write_file(other, "mine");
  fs::remove(run + "/metrics.jsonl");
  fs::create_symlink(other, run + "/metrics.jsonl");
  EXPECT_THAT(error_of<FileError>([&] { TrainingRun::resume(run); }), HasSubstr("is a link"));
  EXPECT_EQ(read_file(other), "mine");
}

TEST_F(Folder, MayExistWithOtherFilesOrAsAKilledDraft) {
  fs::create_directory(run);
  write_file(run + "/notes.txt", "mine");
  EXPECT_FALSE(TrainingRun::exists(run));
  TrainingRun::start(config, run);
  EXPECT_TRUE(TrainingRun::exists(run));
  EXPECT_EQ(read_file(run + "/notes.txt"), "mine");

  fs::create_directory(scratch / ".other.draft");
  write_file(scratch / ".other.draft/checkpoint.safetensors", "of other settings");
  TrainingRun::start(config, other);
  EXPECT_TRUE(have_same("checkpoint.safetensors", run, other));
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("other", "run"));
}

TEST_F(Folder, TheDefaultNameIsSafeAndNotTaken) {
  const fs::path before = fs::current_path();
  fs::current_path(scratch.path());
  config = own_env_config("td3");
  config.task = "../my env";
  TrainingRun first = TrainingRun::start(config, "", {.env = make_env(Slider{}, 3)});
  const TrainingRun second = TrainingRun::start(config, "", {.env = make_env(Slider{}, 3)});
  fs::current_path(before);
  EXPECT_THAT(first.folder(), testing::MatchesRegex("runs/___my_env-td3-[0-9]{8}-[0-9]{6}"));
  EXPECT_NE(first.folder(), second.folder());
  first.advance(3);
  EXPECT_EQ(Policy::load(scratch / first.folder() + "/policy.safetensors").data().steps, 3);
}

TEST_F(Folder, ResumingTakesANewTotalButNoOtherEdit) {
  TrainingRun::start(config, run).advance(300);
  const auto refusal = [&](std::optional<std::int64_t> steps) {
    return error_of<ConfigError>([&] { TrainingRun::resume(run, steps); });
  };
  EXPECT_THAT(refusal(200), HasSubstr("has taken 300 already"));
  replace_in_file(run + "/config.toml", "\nsteps = 600", "\nsteps = 450");
  EXPECT_EQ(TrainingRun::resume(run).trainer().config().steps, 450);
  replace_in_file(run + "/config.toml", "wait_steps = 2", "wait_steps = 3");
  EXPECT_THAT(refusal({}), HasSubstr("'env.wait_steps' differs"));
  replace_in_file(run + "/config.toml", "seed = 3", "seed = 4");
  EXPECT_THAT(refusal({}), HasSubstr("'seed' differs"));
}

TEST_F(Folder, TheCheckpointAloneRestoresTheConfigurationAndThePolicies) {
  TrainingRun::start(config, other).train();
  fs::create_directory(run);
  fs::copy(other + "/checkpoint.safetensors", run);
  fs::copy(other + "/metrics.jsonl", run);
  TrainingRun::resume(run);
  expect_same_run(run, other);
}

}  // namespace
}  // namespace alula
