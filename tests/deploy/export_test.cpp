#include "alula/export.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <limits>

#include "alula/errors.h"
#include "deploy/c_parts.h"
#include "deploy/random_policy.h"
#include "deploy/text.h"
#include "formats/file_support.h"
#include "os/file.h"

namespace alula {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Export, RefusesANameThatIsNoSafeIdentifierBeforeWritingAnything) {
  const Policy policy(random_policy({}));
  const Scratch folder;
  for (const std::string& name : std::vector<std::string>{
           "", "2fast", "_private", "a__b", "trailing_", "my-policy", "a b", "../up", "/root",
           "a\\b", "a*/", "@name@", "caf\u00e9", "a\nb", std::string("a\0b", 3),
           std::string(41, 'a'), "math", "Stdint", "float"}) {
    EXPECT_THROW(export_c(policy, folder.path() + "/out", name), ConfigError) << name;
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
  EXPECT_EQ(export_c(policy, folder.path(), "Hover_v2").files.at(1), folder.path() + "/Hover_v2.h");
}

TEST(Export, KeepsTheOldSourceIfTheHeaderCannotBeWritten) {
  const Scratch folder;
  write_file(folder.path() + "/policy.c", "old");
  create_folder(folder.path() + "/policy.h");
  EXPECT_THROW(export_c(Policy(random_policy({})), folder.path()), WriteError);
  EXPECT_EQ(read_file(folder.path() + "/policy.c"), "old");
}

TEST(Export, LimitsObservationsToWhatTheWeightsCannotOverflow) {
  PolicyData data = random_policy({.observations = 2, .actions = 1, .hidden = {1}});
  data.weights["hidden.0.weight"].values = {1e6F, -1e6F};
  data.weights["output.weight"].values = {1e5F};
  EXPECT_EQ(observation_limit(data), 1e24F);  // a gain of 2e11
  data.activation = Activation::kTanh;
  complete_policy_data(data);
  EXPECT_EQ(observation_limit(data), 1e30F);  // 2e6

  data.weights["hidden.0.weight"].values = {1e35F, 1e35F};
  const Scratch folder;
  EXPECT_THAT([&] { export_c(Policy(data), folder.path()); },
              ThrowsMessage<ConfigError>(HasSubstr("weights are so large")));
}

TEST(Export, FloatLiteralsReadBackExactly) {
  EXPECT_EQ(float_literal(3), "3.0f");
  EXPECT_EQ(float_literal(-0.0F), "-0.0f");
  EXPECT_EQ(float_literal(1e10F), "1e+10f");
  Random random;
  for (int i = 0; i < 10'000; ++i) {
    const auto value = std::bit_cast<float>(static_cast<std::uint32_t>(random.bits()));
    if (!std::isfinite(value)) continue;
    ASSERT_EQ(std::strtof(float_literal(value).c_str(), nullptr), value);
  }
}

TEST(Export, TheChecksumNoticesTwoFlippedSigns) {
  EXPECT_NE(checksum_of(std::vector{1.0F, 2.0F, 3.0F}),
            checksum_of(std::vector{-1.0F, -2.0F, 3.0F}));
}

TEST(Export, CommentTextEscapesOnlyWhatCouldDoHarm) {
  EXPECT_EQ(comment_text("speed [m/s], 2 * x?"), "speed [m/s], 2 * x?");
  EXPECT_EQ(comment_text("*/ /* ?\?/ \\\n\u00b2"), R"(*\x2f /\x2a ?\x3f/ \x5c\x0a\xc2\xb2)");
}

TEST(Export, TemplatesNestSectionsAndLeaveValuesAlone) {
  const TemplateFields fields{{{"a", "@b@"}, {"b", "B"}}, {{"yes", true}, {"no", false}}};
  EXPECT_EQ(fields.fill("@a@ @b@\n@if yes@\n1\n@if no@\n@unknown@\n@end@\n2\n@end@\n"),
            "@b@ B\n1\n2\n");
}

}  // namespace
}  // namespace alula
