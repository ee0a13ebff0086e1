#include <string>

#include "tests/runtime/fixture.h"

namespace {

TEST(Status, CarriesItsCodeNativeCodeAndMessage) {
  weft_status status = weft_fail(WEFT_LIBRARY, 17, "%s failed on %d%%", "solve", 3);
  EXPECT_EQ(weft_status_code(status), WEFT_LIBRARY);
  EXPECT_EQ(status->native, 17);
  EXPECT_STREQ(weft_status_message(status), "solve failed on 3%");
  EXPECT_EQ(weft_status_code(WEFT_OK), WEFT_SUCCESS);
  EXPECT_STREQ(weft_status_message(WEFT_OK), "ok");
}

TEST(Status, OnlyEqualErrorsShareARecord) {
  weft_status status = weft_fail(WEFT_FAILED, 1, "same");
  EXPECT_EQ(weft_fail(WEFT_FAILED, 1, "sa%s", "me"), status);
  EXPECT_NE(weft_fail(WEFT_FAILED, 2, "same"), status);
  EXPECT_NE(weft_fail(WEFT_INVALID, 1, "same"), status);
  EXPECT_NE(weft_fail(WEFT_FAILED, 1, "other"), status);
}

TEST(Status, ThreadsThatMakeOneErrorAtOnceShareItsRecord) {
  for (int round = 0; round < Scaled(100); round++) {
    weft_status one = WEFT_OK, other = WEFT_OK;
    Race([&] { one = weft_fail(WEFT_FAILED, round, "race"); },
         [&] { other = weft_fail(WEFT_FAILED, round, "race"); });
    ASSERT_EQ(one, other);
  }
}

TEST(Status, ALongMessageIsCut) {
  weft_status status = weft_fail(WEFT_FAILED, 0, "%s", std::string(5000, 'x').c_str());
  EXPECT_EQ(status->message, std::string(511, 'x'));
}

// In a process of its own, since the records are never freed.
TEST(StatusDeathTest, PastTheLimitANewErrorKeepsOnlyItsCode) {
  InOwnProcess([] {
    weft_status early = weft_fail(WEFT_FAILED, 0, "early");
    for (int i = 0; i < 65'536; i++) ASSERT_FAILS(weft_fail(WEFT_FULL, 0, "%d", i), WEFT_FULL);
    weft_status late = weft_fail(WEFT_DEVICE, 0, "one too many");
    EXPECT_FAILS(late, WEFT_DEVICE);
    EXPECT_STRNE(late->message, "one too many");
    EXPECT_EQ(weft_fail(WEFT_FAILED, 0, "early"), early);
  });
}

}  // namespace
