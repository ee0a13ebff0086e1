#include "tests/inspect/reading.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

namespace {

template <class F>
std::string Capture(F write) {
  char *text = nullptr;
  size_t size = 0;
  FILE *file = open_memstream(&text, &size);
  EXPECT_STREQ(weft_status_message(write(file)), "ok");
  fclose(file);
  std::string copy(text, size);
  free(text);
  return copy;
}

// Returns the wait status, or -1.
int Launch(const std::vector<std::string> &command, const std::string &input, std::string *output) {
  std::string in = ScratchFile("in"), out = ScratchFile("out");
  std::ofstream(in) << input;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, in.c_str(), O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, out.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, 1, 2);
  std::vector<char *> words(command.size() + 1);
  for (size_t i = 0; i < command.size(); i++) words[i] = const_cast<char *>(command[i].c_str());
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, words[0], &files, nullptr, words.data(), environ) == 0) {
    waitpid(child, &status, 0);
  }
  posix_spawn_file_actions_destroy(&files);
  *output = ReadFile(out);
  unlink(in.c_str());
  unlink(out.c_str());
  return status;
}

}  // namespace

std::string Snapshot(weft_format format) {
  return Capture([format](FILE *file) { return weft_snapshot_write(file, format); });
}

std::string StopTrace() {
  return Capture(weft_trace_stop);
}

std::string ScratchFile(const std::string &name) {
  return testing::TempDir() + "weft_inspect_" + std::to_string(getpid()) + "_" + name;
}

std::string ReadFile(const std::string &path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

bool IsInstalled(const std::string &program) {
  std::string path;
  return Launch({"sh", "-c", "command -v \"$0\"", program}, "", &path) == 0;
}

std::string Execute(const std::vector<std::string> &command, const std::string &input) {
  std::string output;
  EXPECT_EQ(Launch(command, input, &output), 0) << command[0] << ": " << output;
  if (output.ends_with('\n')) output.pop_back();
  return output;
}

std::string Jq(const std::string &filter, const std::string &json) {
  return Execute({"jq", "-rc", filter}, json);
}
