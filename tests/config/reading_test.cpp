#include <bit>
#include <cmath>

#include "alula/random.h"
#include "config/helpers.h"
#include "formats/plain_text.h"
#include "formats/toml_text.h"

namespace alula {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kClean =
    "# Größe 🚁\n"
    "task = \"pendulum\"\n"
    "steps = 1000000\n"
    "gamma = 1.0\n"
    "activation = \"relu\"\n"
    "tune_alpha = false\n"
    "actor_hidden = [32, 16]\n"
    "[env]\n"
    "g = 9.81\n"
    "label = \"é€🚁\"\n";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  EXPECT_THAT(text, HasSubstr(from));
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string written(const std::string& path, std::string_view bytes) {
  write_file(path, bytes);
  return path;
}

std::string repeated(const std::string& piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

std::string utf16_bytes(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Reading, FillsTheMembers) {
  Config expected;
  expected.task = "pendulum";
  expected.steps = 1000000;
  expected.gamma = 1;
  expected.activation = "relu";
  expected.tune_alpha = false;
  expected.actor_hidden = {32, 16};
  expected.env = {{"g", 9.81}, {"label", std::string("é€🚁")}};
  EXPECT_EQ(parse(kClean), expected);
}

TEST(Reading, OtherSpellingsGiveTheSameResult) {
  const std::vector<std::pair<std::string, std::string>> changes = {
      {"\n", "\r\n"},
      {"\n", "\r"},
      {"# G", "\ufeff# G"},
      {"1000000", "1e6"},
      {"1000000", "1_000_000"},
      {"1000000", "\"1000000\""},
      {"1.0\n", "1\n"},
      {"1.0\n", "\" 1.0 \"\n"},
      {"relu", "ReLU"},
      {"false", "\"False\""},
      {"[32, 16]", "[32.0, \"16\"]"},
      {"[env]\ng = 9.81\n", "env.g = 9.81\nenv."},
  };
  for (const auto& [from, to] : changes) {
    EXPECT_EQ(parse(replaced(kClean, from, to)), parse(kClean)) << to;
  }
}

TEST(Reading, Utf16InBothOrdersWithAndWithoutAMark) {
  const std::u16string text = u"task = \"é€🚁\"\r\nseed = 3\r\n";
  for (const bool is_big_endian : {false, true}) {
    for (const std::u16string& marked : {text, u"\ufeff" + text}) {
      EXPECT_EQ(parse(utf16_bytes(marked, is_big_endian)), parse("task = \"é€🚁\"\nseed = 3"));
    }
  }
}

TEST(Reading, BrokenUtf16IsRefused) {
  const std::u16string text = u"task = \"" + std::u16string(1, char16_t{0xd83d}) + u"x\"\n";
  EXPECT_THAT(refusal([&] { parse(utf16_bytes(text, false)); }), HasSubstr("UTF-16"));
}

TEST(Reading, MistakesAreNamedWithTheirLine) {
  const std::vector<std::pair<std::string, std::string>> mistakes = {
      {"batchsize = 3", "unknown key 'batchsize' for sac; did you mean 'batch_size'?"},
      {"Gamma = 0.9", "lower case: did you mean 'gamma'?"},
      {"ENV.g = 9", "'env' in lower case"},
      {"sac.gamma = 0.9", "keys are flat"},
      {"n_epochs = 3", "'n_epochs' is a key of ppo, not of sac"},
      {"total_timesteps = 5", "use 'steps'"},
      {"policy_kwargs = {net_arch = [8]}", "use 'actor_hidden'"},
      {"ent_coef = 0.1", "use 'alpha'"},
      {"ent_coef = \"auto\"", "'tune_alpha'"},
      {"n_steps = 3", "use 'n_step'"},
      {"target_entropy = \"auto\"", "leave it unset"},
      {"gamma = 1.5", "'gamma' must be a number from 0 to 1, not '1.5'"},
      {"gamma = true", "must be a number"},
      {"gamma = nan", "finite"},
      {"target_entropy = -inf", "finite"},
      {"reward_scale = 1e39", "32-bit float"},
      {"reward_scale = 1e-60", "above 0"},
      {"adam_beta2 = 0.9999999999", "below 1"},
      {"steps = 1.5", "whole number"},
      {"steps = 0", "at least 1"},
      {"steps = 1e30", "too large"},
      {"steps = 100.000", "thousands"},
      {"train_freq = 4294967297", "to 2147483647"},
      {"tune_alpha = 1", "true or false"},
      {"activation = \"swish\"", "relu, tanh"},
      {"task = 3", "must be text"},
      {"actor_hidden = 64", "[64, 64]"},
      {"actor_hidden = [64, 0]", "from 1 to 65536"},
      {"actor_hidden = [1.5]", "widths"},
      {"actor_hidden = [[8], [8]]", "'actor_hidden' must be a list"},
      {"actor_hidden = [" + repeated("1,", 17) + "]", "up to 16"},
      {"seed = 2024-01-01", "date"},
      {"task = “pendulum”", "curly quotes"},
      {"gamma\u00a0= 0.9", "no-break"},
      {"target_entropy = \u22121", "minus"},
      {"gamma = 0,99", "decimal point, not a comma"},
      {"gamma = \"0,99\"", "decimal point, not a comma"},
      {"```toml", "Markdown"},
      {"gamma = .99", "digit on both sides"},
      {"steps = 1,000,000", "thousands"},
      {"tune_alpha = True", "lower case"},
      {"task = pendulum", "\"quotes\""},
      {"gamma: 0.9", "key = value"},
      {"gamma =", "missing"},
      {"algorithm = \"td3\"", "twice"},
      {utf16_bytes(u"seed = 1\r\n", false), "another encoding"},
      {"teacher = \"C:\\Users\\p\"", "single quotes"},
      {"task = \"gr\xf6\xdf"
       "e\"",
       "UTF-8"},
  };
  for (const auto& mistake : mistakes) {
    const std::string text = "algorithm = \"sac\"\n\n" + mistake.first + "\nthreads = 1\n";
    EXPECT_THAT(refusal([&] { parse(text); }),
                AllOf(StartsWith("run.toml:3: "), HasSubstr(mistake.second)));
  }
}

TEST(Reading, DeepOrHugeInputIsRefused) {
  for (const std::string& text :
       {"a = " + repeated("[", 50000), "a = " + repeated("{a=", 50000),
        repeated("a.", 50000) + "a = 1", "[" + repeated("\"a\".", 50000) + "a]",
        R"(a = ["""x"""", )" + repeated("[", 50000)}) {
    EXPECT_THAT(refusal([&] { parse(text); }), HasSubstr("levels deep")) << text.substr(0, 20);
  }
  EXPECT_THAT(refusal([] { parse("env." + repeated("a", 1000) + " = 1"); }), HasSubstr("too long"));
  EXPECT_THAT(refusal([] { parse(repeated("\n", kMaxTomlBytes + 1)); }), HasSubstr("larger"));
  EXPECT_THAT(refusal([] { parse(std::string("abc\0", 4)); }), HasSubstr("binary"));
  EXPECT_THROW(Config::load("/dev/zero"), FileError);
}

TEST(Reading, BracketsInStringsAndCommentsAreNotNesting) {
  const std::string noise = repeated("[.", 40);
  EXPECT_EQ(parse("# " + noise + "\ntask = \"\\\"" + noise + "\"").task, '"' + noise);
  EXPECT_EQ(parse("task = '''\n'" + noise + "'''").task, '\'' + noise);
}

TEST(Reading, MutatedFilesAreRefusedOrSurviveARoundTrip) {
  const std::string alphabet = "[]{}\"'\\=.,#\n -+_0e9an\xc3\xff";
  Random random(1);
  int accepted = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string text = kClean;
    for (int edits = 1 + random.below(3); edits > 0; --edits) {
      const char letter = alphabet[random.below(static_cast<int>(alphabet.size()))];
      text.replace(random.below(static_cast<int>(text.size())), random.below(3), 1, letter);
    }
    Config config;
    if (refusal([&] { config = parse(text); }) != "(nothing was thrown)") continue;
    ++accepted;
    ASSERT_EQ(parse(config.to_toml()), config) << text;
  }
  EXPECT_GT(accepted, 100);
}

TEST(Reading, AnyFiniteNumberAndAwkwardNamesSurviveARoundTrip) {
  Random random(2);
  Config config;
  config.seed = INT64_MAX;
  config.task = "a\"b\\c\n[env]\x7f";
  config.env = {
      {"a", true}, {"a.b", 1.0}, {"", 2.0}, {"c..d", 3.0}, {"e f", std::vector<double>()}};
  config.env["whole"] = 10;
  config.env["integers"] = std::vector<std::int64_t>{1, 0};
  config.env["floats"] = std::vector{1.0, 0.0};
  for (int i = 0; i < 1000; ++i) {
    const auto number = std::bit_cast<double>(random.bits());
    if (std::isnormal(number)) config.env["x." + std::to_string(i)] = number;
    config.env["y." + std::to_string(i)] = std::ldexp(random.uniform(), i % 80);
  }
  EXPECT_EQ(parse(config.to_toml()), config);
}

TEST(Files, ParametersAreFlattened) {
  const Scratch scratch;
  const std::string path =
      written(scratch / "frame.toml",
              "mass = '2'\r\n[[rotors]]\r\nat = [1, 2.5]\r\n[[rotors]]\r\nturn = 'cw'\r\n");
  const Parameters expected = {
      {"mass", 2.0}, {"rotors.0.at", std::vector{1.0, 2.5}}, {"rotors.1.turn", std::string("cw")}};
  EXPECT_EQ(load_parameters(path), expected);
}

TEST(Files, PathsCountFromTheFilesFolder) {
  const Scratch scratch;
  const Config config = Config::load(
      written(scratch / "run.toml",
              "teacher = 't'\ninitial_policy = '/p'\nenv = {airframe = 'a.toml', path = 'x'}"));
  EXPECT_EQ(config.teacher, scratch / "t");
  EXPECT_EQ(config.initial_policy, "/p");
  EXPECT_EQ(config.env, (Parameters{{"airframe", scratch / "a.toml"}, {"path", std::string("x")}}));
}

TEST(Files, PathsMayHaveBackslashes) {
  const Scratch scratch;
  const Config config = Config::load(written(scratch / "run.toml", R"(teacher = 'runs\teacher'
                                       env.airframe = "frames\\new.toml")"));
  EXPECT_EQ(config.teacher, scratch / "runs/teacher");
  EXPECT_EQ(config.env, (Parameters{{"airframe", scratch / "frames/new.toml"}}));
}

TEST(Files, AFileWithABackslashInItsNameIsStillFound) {
  const Scratch scratch;
  const std::string odd = written(scratch / R"(a\b)", "");
  EXPECT_EQ(Config::load(written(scratch / "run.toml", R"(teacher = 'a\b')")).teacher, odd);
}

TEST(Files, ABackslashThatBecameAnEscapeIsRefused) {
  const Scratch scratch;
  for (const std::string line : {R"(teacher = "runs\teacher")", R"(initial_policy = "runs\best")",
                                 R"(env.airframe = "frames\new.toml")"}) {
    const std::string path = written(scratch / "run.toml", "seed = 1\n" + line);
    EXPECT_THAT(refusal([&] { Config::load(path); }),
                AllOf(StartsWith(path + ":2: "), HasSubstr("forward slashes")));
  }
}

TEST(Files, AMissingFileOrAFolderIsAFileError) {
  const Scratch scratch;
  EXPECT_THROW(Config::load(scratch / "missing.toml"), FileError);
  EXPECT_THROW(Config::load(scratch / ""), FileError);
}

TEST(Set, TakesWhatAShellLeaves) {
  Config config;
  config.set("steps", "1e6");
  config.set("gamma", ".5");
  config.set("tune_alpha", "False");
  config.set("task", "123");
  config.set("activation", "'tanh'");
  config.set("actor_hidden", "32,16");
  config.set("critic_hidden", "[8]");
  config.set("actor_gru", "");
  config.set("env.airframe", "x500");
  config.set("env.wind", "[1, 0]");
  EXPECT_EQ(config, parse("steps = 1000000\ngamma = 0.5\ntune_alpha = false\ntask = '123'\n"
                          "activation = 'tanh'\nactor_hidden = [32, 16]\ncritic_hidden = [8]\n"
                          "actor_gru = []\nenv = {airframe = 'x500', wind = [1, 0]}"));
}

TEST(Set, ARefusedValueChangesNothing) {
  Config config;
  EXPECT_THROW(config.set("gamma", "2"), ConfigError);
  EXPECT_THROW(config.set("gamma", "0.5\nseed = 1"), ConfigError);
  EXPECT_THROW(config.set("seed", "18446744073709551616"), ConfigError);
  EXPECT_THROW(config.set("teacher", "\xff"), ConfigError);
  EXPECT_EQ(config, Config());
}

}  // namespace
}  // namespace alula
