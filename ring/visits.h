#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace rdmad::ring {

// Lets other threads wait until the writer has left a stretch of its code. It never waits itself.
class Visits {
 public:
  class Visit {
   public:
    explicit Visit(Visits& visits) : count_(visits.count_), number_(++count_) {}
    Visit(const Visit&) = delete;
    ~Visit() { count_.store(number_ + 1, std::memory_order_release); }

   private:
    std::atomic<uint64_t>& count_;
    const uint64_t number_;
  };

  // For the end of a visit that has begun, if one has.
  void Await() const {
    const uint64_t visit = count_.load();
    // It sleeps, since the writer may need this core.
    while (visit % 2 == 1 && count_.load() == visit) {
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  }

 private:
  // Odd during a visit.
  std::atomic<uint64_t> count_ = 0;
};

}  // namespace rdmad::ring
