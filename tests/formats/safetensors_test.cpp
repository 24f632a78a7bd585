#include "formats/safetensors.h"

#include <array>
#include <cmath>
#include <numeric>

#include "formats/file_support.h"
#include "formats/readers.h"

namespace alula {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string bytes_of(StateList& state, const FileFormat& format = kPolicyFormat) {
  std::string bytes;
  write_safetensors(format, {{"note", "hello"}}, state.arrays(),
                    [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

void read_all(const std::string& bytes, StateList& state) {
  const SafetensorsReader file(ByteSource(bytes, "f"), kPolicyFormat);
  for (const detail::StateArray& array : state.arrays()) file.read_into(array);
}

std::string refusal(const std::string& bytes, StateList state = {}) {
  return error_of<FileError>([&] { read_all(bytes, state); });
}

template <class T>
StateList list_of(T& value) {
  StateList state;
  state.add("x", value);
  return state;
}

/// Strides count elements.
StateList matrix_in(std::vector<float>& memory, std::size_t rows, std::size_t cols,
                    std::size_t row_stride, std::size_t col_stride) {
  StateList state = list_of(memory);
  detail::StateArray& array = state.arrays().back();
  array.is_matrix = true;
  array.rows = array.max_rows = rows;
  array.cols = cols;
  array.row_stride = row_stride * sizeof(float);
  array.col_stride = col_stride * sizeof(float);
  return state;
}

std::string small_file(const FileFormat& format = kPolicyFormat) {
  std::array<float, 2> values = {1, -2};
  StateList state = list_of(values);
  return bytes_of(state, format);
}

TEST(Safetensors, HasTheDocumentedLayoutInAnyOrderOfListing) {
  bool flag = true;
  double wide = 1;
  StateList state;
  state.add("a", flag);
  state.add("b", wide);
  const std::string bytes = bytes_of(state);
  const SplitFile split(bytes);
  EXPECT_THAT(split.header,
              HasSubstr(R"(","format":"alula-policy","format_version":"1","note":"hello"},)"
                        R"("a":{"dtype":"U8","shape":[1],"data_offsets":[8,9]},)"
                        R"("b":{"dtype":"F64","shape":[1],"data_offsets":[0,8]}})"));
  EXPECT_EQ(split.header.size() % 8, 0U);
  EXPECT_EQ(split.data, std::string("\0\0\0\0\0\0\xf0\x3f\x01", 9));
  EXPECT_EQ(split.joined(), bytes);
  std::swap(state.arrays()[0], state.arrays()[1]);
  EXPECT_EQ(bytes_of(state), bytes);
}

TEST(Safetensors, StridesLeaveNoTraceInTheFileAndPaddingIsLeftAlone) {
  constexpr std::size_t kRows = 30001;  // several chunks, which end inside rows
  std::vector<float> dense(kRows * 3);
  std::iota(dense.begin(), dense.end(), 0.0F);
  StateList dense_state = matrix_in(dense, kRows, 3, 3, 1);
  const std::string bytes = bytes_of(dense_state);
  for (const auto& [row_stride, col_stride] :
       {std::pair<std::size_t, std::size_t>{3, 1}, {4, 1}, {1, kRows}}) {
    std::vector<float> memory(kRows * 4, -1);
    std::vector<float> expected = memory;
    for (std::size_t i = 0; i < dense.size(); ++i) {
      expected[i / 3 * row_stride + i % 3 * col_stride] = dense[i];
    }
    StateList state = matrix_in(memory, kRows, 3, row_stride, col_stride);
    read_all(bytes, state);
    EXPECT_TRUE(memory == expected);
    EXPECT_TRUE(bytes_of(state) == bytes);
  }
}

TEST(Safetensors, AGrowingArrayTakesRowsUpToItsCapacity) {
  std::vector<float> source = {1, 2, 3, 4};
  StateList written = matrix_in(source, 2, 2, 2, 1);
  const std::string bytes = bytes_of(written);
  std::vector<float> memory(6);
  StateList state = matrix_in(memory, 3, 2, 2, 1);
  EXPECT_THAT(refusal(bytes, state), HasSubstr("'x' is F32 [2, 2] where F32 [3, 2] is needed"));
  state.arrays()[0].is_growing = true;
  state.arrays()[0].rows = 0;
  read_all(bytes, state);
  EXPECT_THAT(memory, ElementsAre(1, 2, 3, 4, 0, 0));
  state.arrays()[0].max_rows = 1;
  EXPECT_THAT(refusal(bytes, state), HasSubstr("where F32 [1, 2] is needed"));
}

TEST(Safetensors, ValuesOutOfRangeAndOtherTypesAreRefused) {
  for (const float bad : {-0.5F, 1.5F, std::nanf("")}) {
    std::vector<float> values(100000, 1);
    values.back() = bad;
    StateList state = list_of(values);
    const std::string bytes = bytes_of(state);
    read_all(bytes, state);
    values.back() = 0;
    state.require_range(0, 1);
    EXPECT_THAT(refusal(bytes, state), HasSubstr("not between 0 and 1"));
    EXPECT_EQ(values.back(), 0);
  }
  std::array<std::int32_t, 2> integers{};
  EXPECT_THAT(refusal(small_file(), list_of(integers)), HasSubstr("'x' cannot be F32 [2]"));
}

TEST(Safetensors, ARepeatedNameIsNotWritten) {
  int value = 0;
  StateList state = list_of(value);
  state.add("x", value);
  EXPECT_THAT(error_of<ConfigError>([&] { bytes_of(state); }), HasSubstr("named 'x'"));
}

TEST(Safetensors, EveryTruncationAndEveryFlippedBitIsRefused) {
  const std::string bytes = small_file();
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_THAT(refusal(bytes.substr(0, i)), HasSubstr("truncated")) << i;
    for (int bit = 0; bit < 8; ++bit) {
      std::string altered = bytes;
      altered[i] = static_cast<char>(altered[i] ^ (1 << bit));
      EXPECT_THAT(refusal(altered), testing::StartsWith("f: ")) << i;
    }
  }
}

TEST(Safetensors, RefusalsNameTheCause) {
  const std::string bytes = small_file();
  const auto edited = [&](std::string_view from, std::string_view to) {
    return refusal(with_header_edit(bytes, from, to));
  };
  EXPECT_THAT(refusal(bytes.substr(0, bytes.size() - 1) + "x"), HasSubstr("checksum"));
  EXPECT_THAT(refusal(bytes + "x"), HasSubstr("9 bytes of data, and its header describes 8"));
  EXPECT_THAT(refusal("task = \"pendulum\""), HasSubstr("not a safetensors file"));
  EXPECT_THAT(refusal("PK\x03\x04 and so on"), HasSubstr("zip archive"));
  EXPECT_THAT(refusal(small_file(kCheckpointFormat)), HasSubstr("a checkpoint, not a policy"));
  EXPECT_THAT(edited("alula-policy", "pt"), HasSubstr("from another program"));
  EXPECT_THAT(refusal(with_header_edit(small_file({"policy", 2}), "F32", "F8_NEW")),
              HasSubstr("version 2 is newer"));
  EXPECT_THAT(edited("F32", "F16"), HasSubstr("unsupported type 'F16'"));
  EXPECT_THAT(edited("[2]", "[4611686018427387906]"), HasSubstr("does not fit its offsets"));
  EXPECT_THAT(edited("[2]", "[2,1,1]"), HasSubstr("too many numbers"));
  EXPECT_THAT(edited("[2]", std::string(100000, '[')), HasSubstr("does not allow"));
  EXPECT_THAT(edited("[0,8]", "[8,16]"), HasSubstr("gap"));
  EXPECT_THAT(
      edited(R"([2],"data_offsets":[0,8])", R"([1000000000000],"data_offsets":[0,4000000000000])"),
      HasSubstr("truncated"));
  EXPECT_THAT(edited(R"("x":)", R"("x":{"dtype":"U8","shape":[0],"data_offsets":[0,0]},"x":)"),
              HasSubstr("appears twice"));
}

}  // namespace
}  // namespace alula
