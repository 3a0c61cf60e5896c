// Prints the median and the 99th percentile, in microseconds, of the time from iceoryx's publishing
// 64 bytes to a polling subscriber's having them. Bazel does not build it, since nothing else needs
// iceoryx.
//
// Usage: iceoryx_latency COUNT PAUSE_US WRITER_CPU READER_CPU      (with iox-roudi running)
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <iceoryx_posh/popo/publisher.hpp>
#include <iceoryx_posh/popo/subscriber.hpp>
#include <iceoryx_posh/runtime/posh_runtime.hpp>
#include <iostream>
#include <vector>

namespace {

using Clock = std::chrono::system_clock;

struct Message {
  Clock::time_point sent;
  std::array<std::byte, 56> rest;
};

void Join(const iox::RuntimeName_t& name, const char* cpu) {
  iox::runtime::PoshRuntime::initRuntime(name);
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(std::atoi(cpu), &set);
  sched_setaffinity(0, sizeof(set), &set);
}

void Subscribe(size_t count) {
  iox::popo::Subscriber<Message> subscriber({"bench", "ring", "time"});
  std::vector<std::chrono::duration<double, std::micro>> ages;
  ages.reserve(count);
  while (ages.size() < count) {
    subscriber.take().and_then([&](const auto& got) { ages.push_back(Clock::now() - got->sent); });
  }
  ages.erase(ages.begin(), ages.begin() + count / 10);
  std::sort(ages.begin(), ages.end());
  std::cout << ages[ages.size() / 2].count() << " " << ages[ages.size() * 99 / 100].count() << "\n";
}

void Publish(std::chrono::microseconds pause, pid_t reader) {
  iox::popo::Publisher<Message> publisher({"bench", "ring", "time"});
  while (waitpid(reader, nullptr, WNOHANG) == 0) {
    publisher.loan().and_then([&](auto& message) {
      for (const auto due = Clock::now() + pause; Clock::now() < due;) {
      }
      message->sent = Clock::now();
      message.publish();
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) return 2;
  const pid_t reader = fork();
  if (reader == 0) {
    Join("reader", argv[4]);
    Subscribe(std::atoi(argv[1]));
  } else {
    Join("writer", argv[3]);
    Publish(std::chrono::microseconds(std::atoi(argv[2])), reader);
  }
}
