// Every rank runs every case, and talks to its neighbours in a ring.
#include <gtest/gtest.h>
#include <weft/mpi.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#define EXPECT_OK(call) EXPECT_STREQ(weft_status_message(call), "ok")
#define EXPECT_CODE(call, code) EXPECT_EQ(weft_status_code(call), code)

namespace {

using Body = std::function<void(weft_task *)>;

int level, rank, ranks;
std::thread::id main_thread;

int Next() {
  return (rank + 1) % ranks;
}

int Previous() {
  return (rank + ranks - 1) % ranks;
}

weft_mpi_message Ints(int *data, int count, int peer, int tag) {
  return {data, count, MPI_INT, peer, tag, MPI_COMM_WORLD};
}

weft_status Call(weft_task *task, void *body) {
  (*static_cast<Body *>(body))(task);
  return WEFT_OK;
}

// Runs the bodies as sibling tasks.
void Together(weft_task *task, std::vector<Body> bodies) {
  Body spawn = [&](weft_task *parent) {
    for (Body &body : bodies) EXPECT_OK(weft_spawn(parent, Call, &body, nullptr));
  };
  EXPECT_OK(weft_scope_run(task, Call, &spawn, nullptr));
}

weft_status Start(weft_task *task, std::function<int(MPI_Request *)> start) {
  auto call = [](void *arg, MPI_Request *request) {
    return (*static_cast<decltype(start) *>(arg))(request);
  };
  return weft_mpi_call(task, call, &start, MPI_STATUS_IGNORE);
}

void Barrier(weft_task *task) {
  EXPECT_OK(
      Start(task, [](MPI_Request *request) { return MPI_Ibarrier(MPI_COMM_WORLD, request); }));
}

// The parameter is the number of workers; zero is the debug scheduler.
class Mpi : public testing::TestWithParam<int> {
 protected:
  void SetUp() override {
    weft_runtime_options options = {};
    options.host.workers = GetParam();
    if (GetParam() == 0) options.schedule = WEFT_SCHEDULE_FIFO;
    ASSERT_EQ(weft_runtime_create(&options, &runtime_), nullptr);
    EXPECT_OK(weft_mpi_enrol(runtime_));
  }

  void TearDown() override {
    EXPECT_OK(weft_runtime_destroy(runtime_));
    MPI_Barrier(MPI_COMM_WORLD);
  }

  void RunTask(Body body) { EXPECT_OK(weft_mpi_run(runtime_, Call, &body)); }

  weft_runtime *runtime_ = nullptr;
};

INSTANTIATE_TEST_SUITE_P(Workers, Mpi, testing::Values(0, 1, 4));

// With one worker, this ends only if a task that waits gives the worker up.
TEST_P(Mpi, MessagesOfAnySizeArriveWhateverOrderTasksStartIn) {
  constexpr int kMessages = 200;
  std::vector<Body> bodies;
  for (int tag = 0; tag < kMessages; tag++) {
    const int count = 1 << (tag % 16);
    bodies.emplace_back([=](weft_task *task) {
      std::vector<int> data(static_cast<size_t>(count), tag + rank);
      const weft_mpi_message message = Ints(data.data(), count, Next(), tag);
      EXPECT_OK(weft_mpi_send(task, &message));
    });
    bodies.emplace_back([=](weft_task *task) {
      std::vector<int> data(static_cast<size_t>(count), -1);
      const weft_mpi_message message = Ints(data.data(), count, MPI_ANY_SOURCE, tag);
      MPI_Status result;
      EXPECT_OK(weft_mpi_receive(task, &message, WEFT_FOREVER, &result));
      EXPECT_EQ(result.MPI_SOURCE, Previous());
      EXPECT_EQ(std::count(data.begin(), data.end(), tag + Previous()), count);
    });
  }
  std::shuffle(bodies.begin(), bodies.end(), std::mt19937(static_cast<unsigned>(rank)));
  RunTask([&](weft_task *task) { Together(task, bodies); });
}

TEST_P(Mpi, CallsNeverOverlapAndKeepToTheMainThreadIfTheyMust) {
  std::atomic<int> inside = 0, calls = 0;
  const Body body = [&](weft_task *task) {
    EXPECT_OK(Start(task, [&](MPI_Request *) {
      EXPECT_EQ(++inside, 1);
      EXPECT_TRUE(level >= MPI_THREAD_SERIALIZED || std::this_thread::get_id() == main_thread);
      std::this_thread::yield();
      calls++, inside--;
      return MPI_SUCCESS;
    }));
  };
  RunTask([&](weft_task *task) { Together(task, std::vector<Body>(50, body)); });
  EXPECT_EQ(calls, 50);
}

TEST_P(Mpi, WaitCompletesACollectiveAndClearsItsRequest) {
  int sum = rank + 1;
  MPI_Request request;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
  RunTask([&](weft_task *task) { EXPECT_OK(weft_mpi_wait(task, &request, MPI_STATUS_IGNORE)); });
  EXPECT_EQ(sum, ranks * (ranks + 1) / 2);
  EXPECT_EQ(request, MPI_REQUEST_NULL);
}

TEST_P(Mpi, WaitKeepsAPersistentRequestAndReturnsIfItIsInactive) {
  int value = 0;
  MPI_Request request;
  MPI_Recv_init(&value, 1, MPI_INT, Previous(), 0, MPI_COMM_WORLD, &request);
  RunTask([&](weft_task *task) { EXPECT_OK(weft_mpi_wait(task, &request, MPI_STATUS_IGNORE)); });
  EXPECT_EQ(MPI_Request_free(&request), MPI_SUCCESS);
}

TEST_P(Mpi, AReceiveThatGivesUpLosesNoMessage) {
  constexpr int kMessages = 50;
  std::vector<int> got, sent(kMessages);
  std::iota(sent.begin(), sent.end(), 0);
  int value = -1;
  const weft_mpi_message in = Ints(&value, 1, Previous(), 0);
  const Body send = [&](weft_task *task) {
    for (int &number : sent) {
      const weft_mpi_message out = Ints(&number, 1, Next(), 0);
      EXPECT_OK(weft_mpi_send(task, &out));
      EXPECT_OK(weft_sleep(task, 50 * WEFT_MICROSECOND));
    }
  };
  const Body receive = [&](weft_task *task) {
    while (got.size() < kMessages) {
      const weft_status status = weft_mpi_receive(task, &in, WEFT_MICROSECOND, MPI_STATUS_IGNORE);
      if (status == WEFT_OK) got.push_back(value);
      ASSERT_TRUE(status == WEFT_OK || status->code == WEFT_TIMED_OUT) << status->message;
    }
  };
  RunTask([&](weft_task *task) {
    EXPECT_CODE(weft_mpi_receive(task, &in, WEFT_MILLISECOND, MPI_STATUS_IGNORE), WEFT_TIMED_OUT);
    Barrier(task);
    Together(task, {send, receive});
  });
  EXPECT_EQ(got, sent);
}

TEST_P(Mpi, CancellingAScopeEndsItsReceive) {
  int value = 0;
  Body body = [&](weft_task *task) {
    weft_cancel(task);
    const weft_mpi_message in = Ints(&value, 1, Previous(), 0);
    EXPECT_CODE(weft_mpi_receive(task, &in, WEFT_FOREVER, MPI_STATUS_IGNORE), WEFT_CANCELLED);
  };
  EXPECT_CODE(weft_mpi_run(runtime_, Call, &body), WEFT_CANCELLED);
}

TEST_P(Mpi, AnMpiErrorReachesOnlyTheTaskThatCausedIt) {
  int two[2] = {1, 2}, one = 0;
  const weft_mpi_message nowhere = Ints(two, 2, ranks, 0), out = Ints(two, 2, Next(), 0),
                         too_small = Ints(&one, 1, Previous(), 0);
  const Body send = [&](weft_task *task) {
    EXPECT_CODE(weft_mpi_send(task, &nowhere), WEFT_LIBRARY);
    Barrier(task);
    EXPECT_OK(weft_mpi_send(task, &out));
  };
  const Body receive = [&](weft_task *task) {
    const weft_status status = weft_mpi_receive(task, &too_small, WEFT_FOREVER, MPI_STATUS_IGNORE);
    ASSERT_EQ(weft_status_code(status), WEFT_LIBRARY);
    EXPECT_NE(std::string(status->message).find("truncated"), std::string::npos);
  };
  RunTask([&](weft_task *task) { Together(task, {receive, send}); });
}

TEST_P(Mpi, MisuseIsRefusedInsteadOfHanging) {
  weft_status status = WEFT_OK;
  Body body = [&](weft_task *task) {
    status = Start(task, [](MPI_Request *) { return MPI_SUCCESS; });
  };
  EXPECT_OK(weft_run(runtime_, Call, &body, nullptr));
  EXPECT_CODE(status, level < MPI_THREAD_SERIALIZED ? WEFT_INVALID : WEFT_SUCCESS);

  weft_runtime *second = nullptr;
  ASSERT_EQ(weft_runtime_create(nullptr, &second), nullptr);
  EXPECT_OK(weft_run(second, Call, &body, nullptr));
  EXPECT_STREQ(weft_status_message(status), "call weft_mpi_enrol first");
  EXPECT_CODE(weft_mpi_enrol(second), level < MPI_THREAD_MULTIPLE ? WEFT_INVALID : WEFT_SUCCESS);
  EXPECT_OK(weft_runtime_destroy(second));
}

}  // namespace

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  const std::map<std::string, int> levels = {{"single", MPI_THREAD_SINGLE},
                                             {"funneled", MPI_THREAD_FUNNELED},
                                             {"serialized", MPI_THREAD_SERIALIZED},
                                             {"multiple", MPI_THREAD_MULTIPLE}};
  if (argc != 2 || !levels.contains(argv[1])) return EXIT_FAILURE;
  MPI_Init_thread(nullptr, nullptr, levels.at(argv[1]), &level);
  if (level != levels.at(argv[1])) MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  main_thread = std::this_thread::get_id();
  testing::TestEventListeners &listeners = testing::UnitTest::GetInstance()->listeners();
  if (rank != 0) delete listeners.Release(listeners.default_xml_generator());
  const int failed = RUN_ALL_TESTS();
  MPI_Finalize();
  return failed;
}
