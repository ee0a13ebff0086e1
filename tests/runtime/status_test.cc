#include <set>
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

// In processes of their own, since the records are never freed.
void PastTheLimit(const std::function<void()> &body) {
  InOwnProcess([&] {
    weft_status early = weft_fail(WEFT_FAILED, 0, "early");
    for (int i = 0; i < 70'000; i++) ASSERT_FAILS(weft_fail(WEFT_FULL, 0, "%d", i), WEFT_FULL);
    body();
    EXPECT_EQ(weft_fail(WEFT_FAILED, 0, "early"), early);
  });
}

TEST(StatusDeathTest, PastTheLimitAFormatKeepsItsValuesThenItsStringsThenItsText) {
  PastTheLimit([] {
    auto fail = [](int row, const std::string &why) {
      std::string format = "row %05d (100%%): %.*s, at %g";  // dies before the error does
      return weft_fail(WEFT_DEVICE, 7, format.c_str(), row, 9, why.c_str(), 0.5);
    };
    EXPECT_STREQ(fail(1, "too short")->message, "row 00001 (100%): too short, at 0.5");
    for (int row = 0; row < 1000; row++) fail(row, "too short");
    EXPECT_STREQ(fail(1000, "too long!!")->message, "row %05d (100%%): too long!, at %g");
    for (int row = 0; row < 1000; row++) fail(row, std::to_string(row));
    weft_status last = fail(1001, "unheard");
    EXPECT_STREQ(last->message, "row %05d (100%%): %.*s, at %g");
    EXPECT_EQ(last->code, WEFT_DEVICE);
    EXPECT_EQ(last->native, 7);
  });
}

TEST(StatusDeathTest, PastTheLimitRecordsGrowOnlyWithCodesAndFormats) {
  PastTheLimit([] {
    std::set<weft_status> records;
    for (int i = 0; i < 100'000; i++) {
      records.insert(weft_fail(WEFT_FAILED, 0, "%s", std::to_string(i).c_str()));
      records.insert(weft_fail(WEFT_LIBRARY, i % 3, "request %d", i));
    }
    EXPECT_LT(records.size(), 400U);
  });
}

TEST(StatusDeathTest, PastTheLimitEveryNativeCodeSurvivesAndSharesItsText) {
  PastTheLimit([] {
    std::set<const char *> texts;
    for (int i = 0; i < 100'000; i++) {
      weft_status status = weft_fail(WEFT_LIBRARY, i, "request %d", i);
      ASSERT_EQ(status->native, i);
      texts.insert(status->message);
    }
    EXPECT_LT(texts.size(), 40U);
  });
}

TEST(StatusDeathTest, PastTheLimitDeadlocksKeepTheirText) {
  PastTheLimit([] {
    weft_runtime *runtime = nullptr;
    weft_runtime_options options = {.schedule = WEFT_SCHEDULE_FIFO,
                                    .on_error = [](void *, weft_status) {}};
    ASSERT_OK(weft_runtime_create(&options, &runtime));
    for (int i = 0; i < 400; i++) {
      const std::string name = "stuck " + std::to_string(i);
      weft_event done = {};
      auto look = [&](weft_task *task) {
        auto wait = [&](weft_task *child) { return weft_event_wait(child, &done, WEFT_FOREVER); };
        WEFT_TRY(Spawn(task, wait, {.name = name.c_str(), .done = &done}));
        WEFT_TRY(weft_yield(task));
        return weft_deadlock_check();
      };
      weft_status status = RunOn(runtime, look);
      ASSERT_FAILS(status, WEFT_FAILED, name.c_str());
      EXPECT_EQ(status->native, EDEADLK);
    }
    EXPECT_OK(weft_runtime_destroy(runtime));
  });
}

}  // namespace
