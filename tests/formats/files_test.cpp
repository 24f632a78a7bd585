#include <sys/stat.h>

#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "formats/checksum.h"
#include "formats/file_support.h"
#include "formats/json_text.h"
#include "formats/metrics_log.h"
#include "formats/protobuf.h"

namespace alula {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using namespace std::string_literals;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

TEST(Checksum, Xxh64AgreesWithTheReferenceLibraryHoweverTheBytesAreCut) {
  const std::map<std::size_t, std::uint64_t> expected = {
      {0, 0xef46db3751d8e999U},   {1, 0x0249ac40cbc8f63eU},  {4, 0xd0a457a7a64c19d6U},
      {13, 0x7c0864c5eef680fdU},  {32, 0xc6dc7ddef5bbe39dU}, {63, 0xb4e21154e7725d41U},
      {1000, 0xdc24d6c254dc3028U}};
  for (const auto& [size, value] : expected) {
    std::string bytes;
    for (std::size_t i = 0; i < size; ++i) bytes.push_back(static_cast<char>(i * 7 + 200));
    for (const std::size_t piece : {1, 5, 32, 33, 1000}) {
      Xxh64 hash;
      for (std::size_t i = 0; i < size; i += piece) hash.add(bytes.substr(i, piece));
      EXPECT_EQ(hash.value(), value) << size << " bytes in pieces of " << piece;
    }
  }
}

TEST(Checksum, Crc32cHasItsCheckValue) { EXPECT_EQ(crc32c("123456789"), 0xe3069283U); }

TEST(Protobuf, WritesEachWireType) {
  EXPECT_EQ(ProtoMessage().add_int(1, 300).bytes(), "\x08\xac\x02");
  EXPECT_EQ(ProtoMessage().add_int(16, -1).bytes(), "\x80\x01" + std::string(9, '\xff') + "\x01");
  EXPECT_EQ(ProtoMessage().add_float(2, 1).bytes(), "\x15\0\0\x80\x3f"s);
  EXPECT_EQ(ProtoMessage().add_double(1, -2).bytes(), "\x09\0\0\0\0\0\0\0\xc0"s);
  EXPECT_EQ(ProtoMessage().add_message(3, ProtoMessage().add_bytes(1, "hi")).bytes(),
            "\x1a\x04\x0a\x02hi");
}

TEST(JsonText, ParametersSurvive) {
  for (const Parameter& value :
       std::vector<Parameter>{0.1, 1e300, -kInfinity, 5e-324, true, "true"s, "a\"[,\\\n\0é"s,
                              std::vector<double>{}, 3, 3.0, INT64_MAX, std::vector{1.0, 0.0},
                              std::vector<std::int64_t>{1, 0}, std::vector<double>{1, kInfinity}}) {
    EXPECT_EQ(parse_json_parameter(json_parameter(value)), value) << json_parameter(value);
  }
  EXPECT_TRUE(std::signbit(parse_json_number(json_number(-0.0)).value_or(1)));
  EXPECT_TRUE(std::isnan(parse_json_number("NaN").value_or(0)));
  EXPECT_EQ(parse_json_parameter("9223372036854775808"), Parameter(0x1p63));
  const std::vector<std::string> names = {"NaN", "", "x [m]", "a\",\"b", "\\"};
  EXPECT_EQ(parse_json_strings(json_strings(names)), names);
}

TEST(JsonText, OtherJsonIsRefused) {
  for (const char* json : {"", "null", "[[1]]", R"({"a":1})", R"(["a"])", "1 2", "[1", "1e999",
                           R"(["NaN"])", "-NaN", "NaNNaN", "[true]", R"("a)"}) {
    EXPECT_EQ(parse_json_parameter(json), std::nullopt) << json;
  }
}

TEST(JsonText, InvalidUtf8IsReplaced) { EXPECT_EQ(valid_utf8("a\xff-é\xc3"), "a\uFFFD-é\uFFFD"); }

TEST(AtomicFile, ShowsTheOldFileUntilItIsCommitted) {
  const Scratch scratch;
  write_file(scratch / "a", "old");
  AtomicFile(scratch / "a").write("abandoned");
  AtomicFile file(scratch / "a");
  file.write("new");
  EXPECT_EQ(read_file(scratch / "a"), "old");
  file.commit();
  EXPECT_EQ(read_file(scratch / "a"), "new");
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("a"));
}

TEST(AtomicFile, AFailedWriteNamesTheCauseAndKeepsTheOldFile) {
  const Scratch scratch;
  write_file(scratch / "a", "old");
  EXPECT_THAT(error_of<WriteError>([&] {
                const FileSizeLimit limit(100);
                write_file(scratch / "a", std::string(200, 'x'));
              }),
              HasSubstr("/a: File too large"));
  EXPECT_EQ(read_file(scratch / "a"), "old");
  EXPECT_THAT(names_in(scratch.path()), ElementsAre("a"));
  EXPECT_THAT(error_of<WriteError>([&] { write_file(scratch.path(), ""); }),
              HasSubstr("Is a directory"));
}

TEST(AtomicFile, KeepsLinksAndPermissions) {
  namespace fs = std::filesystem;
  const Scratch scratch;
  write_file(scratch / "a", "old");
  fs::permissions(scratch / "a", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("a", scratch / "link");
  write_file(scratch / "link", "new");
  EXPECT_EQ(read_file(scratch / "a"), "new");
  EXPECT_EQ(fs::status(scratch / "a").permissions() & fs::perms::others_all, fs::perms::none);
}

TEST(ByteSource, RefusesWhatIsNotAFile) {
  const Scratch scratch;
  ASSERT_EQ(mkfifo((scratch / "pipe").c_str(), 0600), 0);
  EXPECT_THAT(error_of<FileError>([&] { read_file(scratch / "pipe"); }), HasSubstr("regular"));
  EXPECT_THAT(error_of<FileError>([&] { read_file(scratch.path()); }), HasSubstr("a folder"));
  EXPECT_THAT(error_of<FileError>([&] { read_file(scratch / "no"); }), HasSubstr("No such"));
}

TEST(MetricsLog, LinesAreJsonWhateverTheNamesAndValues) {
  const Scratch scratch;
  MetricsLog(scratch / "lines", scratch / "events", 0)
      .append(7, {{"a\"\n\xff", 0.1}, {"inf", kInfinity}, {"nan", std::nan("")}});
  const nlohmann::json expected = {
      {"step", 7}, {"a\"\n\uFFFD", 0.1}, {"inf", nullptr}, {"nan", nullptr}};
  EXPECT_EQ(nlohmann::json::parse(read_file(scratch / "lines")), expected);
}

TEST(MetricsLog, OpeningCutsOffLaterStepsAndTornRecords) {
  const Scratch scratch;
  const auto open = [&](int step) {
    return MetricsLog(scratch / "lines", scratch / "events", step);
  };
  open(0).append(100, {{kSecondsMetric, 1.5}});
  const std::string lines = read_file(scratch / "lines");
  const std::string events = read_file(scratch / "events");
  open(100).append(200, {{kSecondsMetric, 3}});
  const std::string more_lines = read_file(scratch / "lines");
  const std::string more_events = read_file(scratch / "events");
  EXPECT_EQ(open(200).earlier_seconds(), 3);
  EXPECT_EQ(read_file(scratch / "events"), more_events);

  EXPECT_EQ(open(199).earlier_seconds(), 1.5);
  EXPECT_EQ(read_file(scratch / "lines"), lines);
  EXPECT_EQ(read_file(scratch / "events"), events);
  for (std::size_t lost = 1; lost < more_lines.size() - lines.size(); ++lost) {
    write_file(scratch / "lines", more_lines.substr(0, more_lines.size() - lost),
               Durability::kCached);
    write_file(scratch / "events", more_events.substr(0, more_events.size() - lost),
               Durability::kCached);
    open(200);
    EXPECT_EQ(read_file(scratch / "lines"), lines);
    EXPECT_EQ(read_file(scratch / "events"), events);
  }
}

}  // namespace
}  // namespace alula
