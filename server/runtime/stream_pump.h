#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>
#include <vector>

#include "absl/status/statusor.h"
#include "base/clock.h"
#include "base/doorbell.h"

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
  virtual void OnRequest(const Request& request) = 0;
  // The client has closed its side.
  virtual void OnRequestsDone() = 0;
};

// Feeds every server stream, one pass at a time, so that a stream needs no thread or lock of its
// own, and a worker's only contact with gRPC is to raise a signal. A pass is run by the pump's
// thread, or by one of gRPC's that has just brought news; "on the pump" means in a pass. Its cost
// does not grow with the readers that are idle.
class StreamPump {
 public:
  class Stream {
   public:
    // Writes, finishes, or calls Await.
    virtual void Advance() = 0;

   protected:
    ~Stream() = default;
  };

  // What some streams wait for.
  class Signal : public std::enable_shared_from_this<Signal> {
   public:
    explicit Signal(StreamPump& pump) : pump_(pump) {}
    // From any thread, with no lock or allocation.
    void Raise();
    bool has_been_raised() const { return has_been_raised_; }
    std::shared_ptr<Signal> MakeAnother() const { return std::make_shared<Signal>(pump_); }

   private:
    friend class StreamPump;

    StreamPump& pump_;
    std::atomic<bool> raised_ = false;
    std::atomic<bool> has_been_raised_ = false;
    // These two are set while it is raised.
    std::shared_ptr<Signal> self_;
    Signal* next_ = nullptr;
    std::set<Stream*> waiters_;
  };

  static absl::StatusOr<std::unique_ptr<StreamPump>> Start();
  // Runs what is still posted.
  ~StreamPump();

  // These three are thread-safe. Tasks run in order, and then the streams that have news advance.
  void Post(std::function<void()> task);
  // Runs the pass itself if it can, which saves waking the pump's thread. For a caller that holds
  // no lock, and is not a worker.
  void PostAndHelp(std::function<void()> task);
  // Makes every stream end with `status`, now and from now on.
  void EndStreams(absl::Status status);

  // The rest is for use on the pump.

  // The stream advances in the next pass, or as WakeOn has just said.
  void Await(Stream& stream);
  // For a source that is about to wait: there is no news before `signal` or `deadline`.
  void WakeOn(std::shared_ptr<Signal> signal, Clock::time_point deadline) {
    next_wait_ = {std::move(signal), deadline};
  }
  // Advances it in this pass, if it waits.
  void Nudge(Stream& stream);
  // It will not advance, unless it awaits again.
  void Forget(Stream& stream);
  const absl::Status& end_status() const { return end_status_; }

 private:
  struct Wait {
    std::shared_ptr<Signal> signal;
    Clock::time_point deadline = Clock::time_point::max();
  };

  StreamPump(Doorbell doorbell, UniqueFd timer);
  void Loop();
  void RunPass();
  void TakeSignals();
  void SetTimer();

  const Doorbell doorbell_;
  const UniqueFd timer_;
  std::mutex tasks_mutex_;
  std::vector<std::function<void()>> tasks_;
  std::atomic<Signal*> raised_ = nullptr;
  std::atomic<bool> stopping_ = false;

  // Guards the rest.
  std::mutex pass_mutex_;
  // For the next pass, and what is left of this one.
  std::set<Stream*> ready_;
  std::set<Stream*> advancing_;
  std::unordered_map<Stream*, Wait> waits_;
  std::set<std::pair<Clock::time_point, Stream*>> deadlines_;
  Wait next_wait_;
  Clock::time_point timer_at_ = Clock::time_point::max();
  absl::Status end_status_;
  std::thread thread_;
};

}  // namespace rdmad
