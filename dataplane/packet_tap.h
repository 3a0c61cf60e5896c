#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "base/counter.h"
#include "base/quota.h"
#include "base/socket_address.h"

namespace rdmad {

// Copies of packets on their way from a worker to one other thread. It never holds the worker up:
// what does not fit is counted.
class PacketTap {
 public:
  struct Record {
    std::span<const std::byte> bytes() const { return std::span(buffer).first(length); }

    int64_t time_ns = 0;
    SocketAddress from;
    SocketAddress to;
    bool outgoing = false;
    uint32_t length = 0;
    // Holds any RoCE packet within the largest MTU. Whatever is longer is cut.
    std::array<std::byte, 4160> buffer;
  };

  static constexpr size_t kRecords = 2048;
  static constexpr size_t kBytes = kRecords * sizeof(Record);

  explicit PacketTap(Quota::Share charge) : charge_(std::move(charge)) {}

  // For the worker.
  void Put(const SocketAddress& from, const SocketAddress& to, bool outgoing,
           std::span<const std::byte> bytes) {
    const uint64_t end = end_.load(std::memory_order_relaxed);
    if (end - begin_.load(std::memory_order_acquire) == kRecords) return missed_.Add();
    Record& record = records_[end % kRecords];
    record.time_ns = UnixNanos();
    record.from = from;
    record.to = to;
    record.outgoing = outgoing;
    record.length = std::min(bytes.size(), record.buffer.size());
    std::copy_n(bytes.begin(), record.length, record.buffer.begin());
    end_.store(end + 1, std::memory_order_release);
  }
  // No more will come.
  void Close() { closed_ = true; }

  // For the other thread. Null if there is none; otherwise valid until Pop.
  const Record* Peek() const { return begin_ == end_ ? nullptr : &records_[begin_ % kRecords]; }
  void Pop() { ++begin_; }
  uint64_t missed() const { return missed_.value(); }
  bool closed() const { return closed_; }

 private:
  const Quota::Share charge_;
  std::array<Record, kRecords> records_;
  std::atomic<uint64_t> begin_ = 0;
  std::atomic<uint64_t> end_ = 0;
  Counter missed_;
  std::atomic<bool> closed_ = false;
};

}  // namespace rdmad
