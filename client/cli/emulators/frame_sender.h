#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "dataplane/endpoint.h"

namespace rdmad {

// Messages to send, one after the other.
class FrameSource {
 public:
  struct Planned {
    uint32_t length = 0;
    std::optional<uint32_t> immediate;
    // When to send it, from the start.
    std::chrono::nanoseconds due{};
    // Makes it a WRITE, to this place in the peer's region.
    std::optional<uint64_t> remote_offset;
    // For a datagram: which of the sender's.
    uint8_t destination = 0;
  };

  virtual ~FrameSource() = default;
  // Comes before the first Next, with the address of the endpoint that sends.
  virtual void Begin(const Address& /*own*/) {}
  // How many messages make a frame at the peer.
  virtual uint64_t messages_per_frame() const { return 1; }
  // Nothing after the last.
  virtual absl::StatusOr<std::optional<Planned>> Next() = 0;
  // Writes the bytes of the frame that Next gave last.
  virtual void Fill(std::span<std::byte> payload) = 0;

 protected:
  // When message `number` is due at `rate` a second. Without a rate, at once.
  static std::chrono::nanoseconds DueAt(uint64_t number, std::optional<double> rate) {
    return std::chrono::nanoseconds(rate ? static_cast<int64_t>(1e9 * number / *rate) : 0);
  }
};

// Sends a source's frames through an endpoint, filling one batch while others are in flight. While
// frames are due, the worker fills each batch as it gets it back, and no other thread is woken.
class FrameSender {
 public:
  // The send depth that it can use.
  static constexpr uint32_t kMostInFlight = 512;

  // Takes the memory that it needs, so that Run cannot fail for that.
  static absl::StatusOr<std::unique_ptr<FrameSender>> Create(Endpoint& endpoint,
                                                             FrameSource& source,
                                                             uint32_t longest_frame);

  // Returns when the peer has acknowledged every frame, or none is in flight after a failure.
  absl::Status Run();

  // Makes Run send no more and return `cause`. Thread-safe.
  void Abort(absl::Status cause);

 private:
  FrameSender(Endpoint& endpoint, FrameSource& source) : endpoint_(endpoint), source_(source) {}

  // These three need the lock.
  bool can_send() const { return failure_.ok() && next_ && in_flight_ < batch_count_; }
  void SendWhatIsDue();
  // Takes the frames that are due by `due` and fit.
  absl::Status SendBatch(size_t place, std::chrono::nanoseconds due);
  void Finish(absl::Status outcome);

  Endpoint& endpoint_;
  FrameSource& source_;
  Address remote_;
  std::optional<FrameSource::Planned> next_;
  size_t batch_count_ = 0;
  size_t batch_bytes_ = 0;
  std::unique_ptr<SendBuffer> buffer_;
  std::vector<Message> messages_;

  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point start_;
  size_t batches_sent_ = 0;
  size_t in_flight_ = 0;
  absl::Status failure_;
};

}  // namespace rdmad
