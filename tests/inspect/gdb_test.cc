#include <unistd.h>

#include <filesystem>

#include "tests/inspect/fixture.h"

namespace {

using testing::ContainsRegex;

constexpr const char *kProgram = "tests/inspect/parked";

class Gdb : public testing::Test {
 protected:
  void SetUp() override {
    NEEDS("gdb");
    if (access(kProgram, X_OK) != 0) GTEST_SKIP() << "this test runs under Bazel only";
  }

  static std::string Debug(const std::vector<std::string> &commands) {
    std::vector<std::string> words = {"gdb", "-nx", "-batch", "-x", "tools/gdb/weft.py", kProgram};
    for (const std::string &command : commands) words.insert(words.end(), {"-ex", command});
    return Execute(words);
  }

  static void ExpectBacktraces(const std::string &output) {
    EXPECT_THAT(output, ContainsRegex("\"asker\": waits for a reply\n(  #[^\n]*\n)+"
                                      "  #[0-9 ]+ await_reply[^\n]* at [^\n]*parked.c:10\n"
                                      "  #[0-9 ]+ ask at [^\n]*\n(  #[^\n]*\n)+"
                                      "  #[0-9 ]+ weft.*stack_entry"));
    EXPECT_THAT(output,
                ContainsRegex("\"dozer\": waits for a timer\n(  #[^\n]*\n)+  #[0-9 ]+ doze"));
  }
};

TEST_F(Gdb, PrintsParkedTasksAndLeavesTheThreadAsItWas) {
  const char *locals =
      "python [gdb.execute(f'weft apply {t.id} bt full') "
      "for t in list(tasks()) if t.name == 'asker']";
  std::string output =
      Debug({"run", "weft tasks", "weft bt", "weft bt 999", "echo then\\n", "bt", locals});
  ExpectBacktraces(output);
  EXPECT_THAT(output, HasSubstr("\"stopper\": running"));
  EXPECT_THAT(output, HasSubstr("There is no task 999"));
  EXPECT_THAT(output, ContainsRegex("then\n.* stop \\("));
  EXPECT_THAT(output, HasSubstr("marker = 777"));
}

TEST_F(Gdb, ReadsACoreFile) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer's core file takes terabytes";
  if (ReadFile("/proc/sys/kernel/core_pattern") != "core\n") {
    GTEST_SKIP() << "the kernel sends core files elsewhere";
  }
  std::filesystem::path folder = ScratchFile("cores");
  std::filesystem::create_directory(folder);
  Execute({"sh", "-c", R"sh(cd "$0"; ulimit -c "$(ulimit -Hc)"; "$1"; true)sh", folder,
           std::filesystem::absolute(kProgram)});
  if (std::filesystem::is_empty(folder)) GTEST_SKIP() << "core files are not allowed";
  std::string core = std::filesystem::directory_iterator(folder)->path();
  ExpectBacktraces(Debug({"core-file " + core, "weft bt"}));
  std::filesystem::remove_all(folder);
}

}  // namespace
