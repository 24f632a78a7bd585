// What must either work or be refused before a run begins.

#include "alula/evaluate.h"
#include "alula/run.h"
#include "run/run_support.h"
#include "train/engine.h"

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

}  // namespace
}  // namespace alula
