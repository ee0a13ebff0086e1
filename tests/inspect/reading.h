// Capturing what Weft writes, and reading it back with the programs that users would.
#ifndef WEFT_TESTS_INSPECT_READING_H_
#define WEFT_TESTS_INSPECT_READING_H_

#include <gmock/gmock.h>
#include <weft/inspect.h>

#include <string>
#include <vector>

std::string Snapshot(weft_format format = WEFT_FORMAT_TEXT);
std::string StopTrace();

std::string ScratchFile(const std::string &name);
std::string ReadFile(const std::string &path);

bool IsInstalled(const std::string &program);
#define NEEDS(program) \
  if (!IsInstalled(program)) GTEST_SKIP() << (program) << " is not installed"

// The program's output and errors, with no last newline. It must succeed.
std::string Execute(const std::vector<std::string> &command, const std::string &input = "");

std::string Jq(const std::string &filter, const std::string &json);

#endif
