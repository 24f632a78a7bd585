// Sweeps and reports as calls, by public headers alone.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "alula/alula.h"

namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Library : public testing::Test {
 protected:
  void TearDown() override { fs::remove_all(folder); }

  std::string folder = testing::TempDir() + "alula-sweep-" + std::to_string(getpid());
  alula::Config config = [] {
    alula::Config tiny{.task = "pendulum", .algorithm = "sac", .preset = false, .seed = 5};
    for (const char* key : {"actor_hidden", "critic_hidden", "batch_size"}) tiny.set(key, "4");
    tiny.steps = tiny.buffer_size = 300;
    tiny.learning_starts = 200;
    tiny.gamma = 0.5;
    return tiny;
  }();
};

TEST_F(Library, ATrialIsWhatATrainerGivesAndAReportFindsIt) {
  const alula::Grid grid{{"gamma", {0.9, 0.8}}, {"actor_hidden", {std::vector<std::int64_t>{3}}}};
  const alula::Sweep result =
      alula::run_sweep(config, {.grid = grid, .seeds = 2, .episodes = 3, .folder = folder});
  ASSERT_EQ(result.settings.size(), 2U);
  EXPECT_FALSE(result.is_interrupted);
  EXPECT_GT(result.settings[0].iqm, result.settings[1].iqm);
  for (const alula::SweepSetting& setting : result.settings) {
    EXPECT_EQ(setting.finished, 2);
    config.gamma = alula::as_number(setting.grid[0].second);
    config.actor_hidden = {3};
    config.seed = 6;
    alula::Trainer trainer(config);
    trainer.advance(300);
    EXPECT_EQ(setting.trials[1].seed, 6);
    EXPECT_EQ(setting.trials[1].mean_return, alula::evaluate(trainer.policy(), 3).mean_return);
  }

  const alula::Report report = alula::write_report({folder}, folder + "/page.html");
  EXPECT_EQ(report.runs, 4);
  EXPECT_THAT(report.warnings, testing::IsEmpty());
  EXPECT_GT(fs::file_size(folder + "/page.html"), 10'000U);
  EXPECT_THROW(alula::write_report({}, folder + "/page.html"), alula::ConfigError);
}

TEST_F(Library, AStopLeavesACheckpointAndAFailureIsTold) {
  config.steps = 1'000'000'000;
  std::int64_t steps = 0;
  std::string messages;
  const alula::Sweep result = alula::run_sweep(
      config, {.grid = {{"learning_rate", {1e30, 1e-3}}}, .jobs = 1, .folder = folder},
      {.on_message = [&](const std::string& text) { messages += text; },
       .on_progress = [&](std::int64_t so_far, std::int64_t /*total*/) { steps = so_far; },
       .should_stop = [&] { return steps > 2000; }});
  EXPECT_TRUE(result.is_interrupted);
  const alula::SweepTrial& failed = result.settings.at(0).trials.at(0);
  EXPECT_THAT(failed.error, HasSubstr("not finite"));
  EXPECT_THAT(messages, HasSubstr(failed.error));
  const alula::SweepSetting& stopped = result.settings.at(1);
  EXPECT_TRUE(stopped.failed == 0 && stopped.rank == 0 && std::isnan(stopped.iqm));
  EXPECT_GT(alula::Run::resume(stopped.trials.at(0).run).trainer().steps(), 1000);
}

TEST_F(Library, BadOptionsAreRefusedBeforeAnythingIsWritten) {
  const std::vector<std::pair<alula::SweepOptions, std::string>> cases{
      {{.seeds = 0}, "seeds must be"},
      {{.episodes = 0}, "episodes must be"},
      {{.jobs = -1}, "jobs must be"},
      {{.grid = {{"gamma", {}}}}, "no values"},
      {{.grid = {{"gama", {0.9}}}}, "did you mean 'gamma'"},
      {{.grid = {{"gamma", {0.9, 2.0}}}}, "'gamma' must be"}};
  for (const auto& [options, cause] : cases) {
    alula::SweepOptions placed = options;
    placed.folder = folder;
    EXPECT_THAT([&] { alula::run_sweep(config, placed); },
                ThrowsMessage<alula::ConfigError>(HasSubstr(cause)));
  }
  EXPECT_FALSE(fs::exists(folder));
}

}  // namespace
