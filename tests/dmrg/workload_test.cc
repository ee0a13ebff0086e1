#include "examples/dmrg/workload.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "examples/dmrg/reference.h"
#include "examples/dmrg/split.h"
#include "tests/dmrg/soundness.h"

namespace {

using testing::HasSubstr;

const std::string kHead = "scalar real\nblock 2 3\nblock 4 3\nblock 2 4\nstage\n";
const std::string kSample =
    kHead + "gemm 2 0 N 1 T -0.5 0\ngemm 2 0 N 1 C 1e-3 0\nblock 2 3\nstage\ngemm 3 2 N 1 N 1 0\n";

struct Parsed {
  explicit Parsed(std::string text) {
    FILE *file = fmemopen(text.data(), text.size(), "r");
    ok = dmrg_workload_parse(file, "in.txt", &workload, &error);
    (void)fclose(file);
  }
  Parsed(const Parsed &) = delete;
  Parsed &operator=(const Parsed &) = delete;
  ~Parsed() { dmrg_workload_free(&workload); }

  bool ok;
  dmrg_workload workload{};
  dmrg_error error{};
};

std::string Replace(const std::string &text, char from, const std::string &to) {
  std::string result;
  for (const char c : text) result += c == from ? to : std::string(1, c);
  return result;
}

TEST(Workload, ReadsTheSameHoweverItWasSaved) {
  for (const std::string &text :
       {kSample, Replace(kSample, '\n', "\r\n"), Replace(kSample, '\n', "\r"),
        Replace(kSample, ' ', "\t "), Replace(kSample, '\n', " # note\n\n  "),
        kSample.substr(0, kSample.size() - 1), "\xef\xbb\xbf" + kSample,
        "#" + std::string(5000, 'x') + "\nstage\n" + kSample + "stage"}) {
    const Parsed parsed(text);
    ASSERT_TRUE(parsed.ok) << parsed.error.message;
    const dmrg_workload &workload = parsed.workload;
    ASSERT_EQ(workload.product_count, 3);
    EXPECT_EQ(workload.stage_count, 2);
    EXPECT_EQ(workload.flops, 3 * 48);
    EXPECT_EQ(workload.products[0].re, -0.5);
    EXPECT_TRUE(workload.products[0].first_use);
    EXPECT_FALSE(workload.products[1].first_use);
  }
}

TEST(Workload, ErrorsNameTheLineAndTheCause) {
  const std::pair<std::string, std::string> cases[] = {
      {"\n", "in.txt:1: the file ends without a gemm"},
      {"block 1 1", ":1: 'scalar real' or"},
      {"scalar float", ":1: the scalar must be real or complex, not 'float'"},
      {std::string("s\0c\0", 4), ":1: a zero byte"},
      {std::string(2000, 'x'), ":1: the line is longer"},
      {kHead + "scalar real", ":6: a second"},
      {kHead + "gem 2 0 N 1 T 1 0", ":6: expected scalar, block"},
      {kHead + "gemm 2 0 N 1 T 1", ":6: expected 'gemm C A OPA B OPB RE IM', but the line has 7"},
      {kHead + "gemm 3 0 N 1 T 1 0", ":6: unknown block 3"},
      {kHead + "gemm 2 0 N 1 N 1 0",
       ":6: mismatched shapes: C is 2x4, op(A) is 2x3 and op(B) is 4x3"},
      {kHead + "gemm 2 0 N 1 X 1 0", ":6: OPB must be N, T or C"},
      {kHead + "gemm 2 0 N 1 T 0,5 0", ":6: RE must be a finite number"},
      {kHead + "gemm 2 0 N 1 T nan 0", ":6: RE must be a finite number"},
      {kHead + "gemm 2 0 N 1 T 1 1", ":6: IM must be 0"},
      {kHead + "gemm 2 0 N 1 T 1 0\r\ngemm 0 2 N 1 N 1 0", ":7: block 0 is both read and written"},
      {kHead + "block 1.5 2", ":6: ROWS must be a whole number"},
      {kHead + "block 2 99999999999999999999", ":6: COLS is 99999999999999999999; the limits"},
      {kHead + "block 32768 32768", ":6: the blocks take more than the limit of 8 GiB"},
  };
  for (const auto &[text, message] : cases) {
    const Parsed parsed(text);
    EXPECT_FALSE(parsed.ok) << text;
    EXPECT_THAT(parsed.error.message, HasSubstr(message));
  }
}

TEST(Workload, UnreadableFilesAreNamed) {
  dmrg_workload workload;
  dmrg_error error;
  EXPECT_FALSE(dmrg_workload_read("absent.txt", &workload, &error));
  EXPECT_STREQ(error.message, "absent.txt: No such file or directory");
  EXPECT_FALSE(dmrg_workload_read(".", &workload, &error));
  EXPECT_THAT(error.message, HasSubstr("Is a directory"));
}

TEST(Workload, TheShippedFilesAreSoundAndSplitEvenly) {
  for (const auto &[name, products] : {std::pair{"heisenberg_chain_128", 248},
                                       {"hubbard_ladder_1024", 6973},
                                       {"hubbard_flux_512", 9831},
                                       {"heisenberg_cylinder_2048", 1136}}) {
    dmrg_workload workload;
    dmrg_error error;
    const std::string path = std::string("examples/dmrg/workloads/") + name + ".txt";
    ASSERT_TRUE(dmrg_workload_read(path.c_str(), &workload, &error)) << error.message;
    EXPECT_EQ(workload.product_count, products);
    EXPECT_STREQ(workload_flaw(&workload), nullptr);
    std::array<dmrg_part, 2> parts{};
    ASSERT_TRUE(dmrg_split(&workload, parts.size(), parts.data()));
    for (dmrg_part &part : parts) {
      EXPECT_NEAR(part.workload.flops / workload.flops, 0.5, 0.02) << name;
      dmrg_part_free(&part);
    }
    dmrg_workload_free(&workload);
  }
}

TEST(Workload, MutatedFilesAreSoundOrRefusedWithALine) {
  const std::string pieces[] = {"",
                                " ",
                                "\n",
                                "\r",
                                "#",
                                "-",
                                "0",
                                "1",
                                "2",
                                "3",
                                "N",
                                "T",
                                "4294967296",
                                "1e999",
                                "stage\n",
                                "block 3 3\n",
                                "gemm 2 0 N 1 T 1 0\n",
                                "\xff",
                                {'\0'}};
  int accepted = 0;
  constexpr unsigned kRounds = 20000;
  std::minstd_rand random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (unsigned round = 0; round < kRounds; round++) {
    std::string text = kSample;
    for (auto edits = 1 + random() % 3; edits > 0; edits--) {
      const size_t at = random() % text.size();
      const size_t length = random() % 3;
      text.replace(at, length, pieces[random() % std::size(pieces)]);
    }
    bool parsed = false;
    ASSERT_STREQ(reading_flaw(text.data(), text.size(), &parsed), nullptr) << text;
    accepted += parsed;
  }
  EXPECT_GT(accepted, kRounds / 100);
}

TEST(Reference, MultipliesAsTheFormatSays) {
  const Parsed parsed("scalar complex\nblock 1 1\nblock 1 1\nblock 1 1\ngemm 2 0 C 1 T 0 2\n");
  std::vector<double> data = {1, 2, 3, 4, 0, 0};
  ASSERT_TRUE(dmrg_reference(&parsed.workload, data.data()));
  // 2i (1 - 2i) (3 + 4i)
  EXPECT_THAT(data, testing::ElementsAre(1, 2, 3, 4, 4, 22));
}

TEST(Reference, OneWrongElementIsFarAndCancelledTermsAreNear) {
  const Parsed parsed(kHead + "gemm 2 0 N 1 T 1e-30 0\nblock 2 4\ngemm 3 0 N 1 T 1 0\n" +
                      "gemm 3 0 N 1 T -1 0\n");
  const dmrg_workload &workload = parsed.workload;
  std::vector<double> expected(workload.doubles);
  dmrg_workload_fill(&workload, 1, expected.data());
  ASSERT_TRUE(dmrg_reference(&workload, expected.data()));
  const auto distance = [&](int block, double change) {
    std::vector<double> got = expected;
    got[workload.blocks[block].offset + 1] += change;
    return dmrg_distance(&workload, got.data(), expected.data());
  };
  EXPECT_LE(distance(3, 1e-15), DMRG_TOLERANCE);
  EXPECT_GT(distance(3, 1e-9), DMRG_TOLERANCE);
  EXPECT_GT(distance(2, 1e-39), DMRG_TOLERANCE);
  EXPECT_GT(distance(0, 1e-9), DMRG_TOLERANCE);
  EXPECT_TRUE(std::isnan(distance(2, NAN)));
}

}  // namespace
