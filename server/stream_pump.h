#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "dataplane/base/clock.h"
#include "dataplane/base/doorbell.h"

namespace rdmad {

enum class StreamStep {
  // The response is filled.
  kWrite,
  // The source has seen to it that the pump will be woken when there is more.
  kWait,
  // The stream ends with OK.
  kFinish,
};

// What a server stream writes. Called on the pump.
template <typename Response>
class StreamSource {
 public:
  virtual ~StreamSource() = default;
  // An error ends the stream.
  virtual absl::StatusOr<StreamStep> Next(Response& response) = 0;
};

// The same for a stream on which the client talks too.
template <typename Request, typename Response>
class DialogueSource : public StreamSource<Response> {
 public:
  virtual void Hear(const Request& request) = 0;
  // The client has closed its side.
  virtual void HearEnd() = 0;
};

// The one thread that feeds every server stream, so that a stream needs no thread or lock of its
// own, and a worker's only contact with gRPC is to ring a doorbell.
class StreamPump {
 public:
  class Stream {
   public:
    // Writes, finishes, or calls Await again.
    virtual void Advance() = 0;

   protected:
    ~Stream() = default;
  };

  static absl::StatusOr<std::unique_ptr<StreamPump>> Start();
  // Runs what is still posted.
  ~StreamPump();

  // These three are thread-safe. Tasks run in order, and then the waiting streams advance.
  void Post(std::function<void()> task);
  void Wake() const { doorbell_.Ring(); }
  // Makes every stream end with `status`, now and from now on.
  void EndStreams(absl::Status status);

  // The rest is for the pump's own thread.
  void Await(Stream& stream) { waiting_.insert(&stream); }
  // Holds for the next sleep only.
  void WakeBy(Clock::time_point time) { wake_by_ = std::min(wake_by_, time); }
  const absl::Status& end_status() const { return end_status_; }

 private:
  explicit StreamPump(Doorbell doorbell);
  void Loop();

  const Doorbell doorbell_;
  std::mutex mutex_;
  std::vector<std::function<void()>> tasks_;

  std::set<Stream*> waiting_;
  Clock::time_point wake_by_ = Clock::time_point::max();
  absl::Status end_status_;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rdmad
