// Only client.cc includes this: grpcpp is slow to compile.
#pragma once

#include <grpcpp/completion_queue.h>

#include <condition_variable>
#include <mutex>

#include "client/cpp/subscribe_call.h"
#include "rdmad/v1/data.grpc.pb.h"

namespace rdmad {

// The blocking API has no timeout for one read, and the callback API costs a change of thread for
// each batch. So this has a completion queue and no thread: whoever waits for something polls the
// queue on behalf of all.
class GrpcSubscribeCall final : public SubscribeCall {
 public:
  using Explain = std::function<absl::Status(const grpc::Status&)>;

  GrpcSubscribeCall(v1::Data::Stub& stub, const v1::SubscribeRequest& first, Explain explain)
      : lossless_(first.lossless()),
        is_member_(!first.group().empty()),
        explain_(std::move(explain)),
        unsent_(first) {
    // With no call waiting, gRPC looks at a new connection only every 5 s.
    awaits_daemon_ = first.has_resume();
    context_.set_wait_for_ready(awaits_daemon_);
    stream_ = stub.AsyncSubscribe(&context_, &queue_, &writing_);
  }

  ~GrpcSubscribeCall() override {
    Close().IgnoreError();
    queue_.Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_.Next(&tag, &ok);) {
    }
  }

  absl::StatusOr<std::optional<v1::SubscribeResponse>> Read(Deadline deadline) override {
    std::unique_lock lock(mutex_);
    StartRead();
    Await(lock, deadline, [this] { return has_response_ || end_ || closing_; });
    if (closing_) return absl::CancelledError("the subscription is closed");
    if (std::exchange(has_response_, false)) {
      awaits_daemon_ = false;
      return std::move(response_);
    }
    if (!end_) return std::nullopt;
    return end_->ok() ? absl::OutOfRangeError("the stream has ended") : *end_;
  }

  void SendRelease(uint64_t release_before, uint64_t overwritten_count) override {
    Send([&](v1::SubscribeRequest& request) {
      if (is_member_) {
        request.set_release_count(std::max(request.release_count(), release_before));
      } else {
        request.set_release_before(std::max(request.release_before(), release_before));
      }
      request.set_overwritten_count(request.overwritten_count() + overwritten_count);
    });
  }

  void AskForFrames() override {
    Send([](v1::SubscribeRequest& request) { request.set_deal(true); });
  }

  void NoteFailure() override {
    const std::lock_guard lock(mutex_);
    has_failed_ = true;
  }

  absl::Status Close() override {
    std::unique_lock lock(mutex_);
    if (is_member_ && !has_failed_ && !closing_)
      (unsent_ ? *unsent_ : unsent_.emplace()).set_leave(true);
    closing_ = true;
    has_response_ = false;
    StartRead();
    StartWrite();
    if (!lossless_ || awaits_daemon_ ||
        !Await(lock, In(kPatience), [this] { return end_.has_value(); })) {
      context_.TryCancel();
      Await(lock, Deadline::max(), [this] { return end_.has_value(); });
    }
    return lossless_ ? *end_ : absl::OkStatus();
  }

 private:
  // For a daemon that has stopped answering.
  static constexpr std::chrono::seconds kPatience{10};
  static Deadline In(std::chrono::seconds time) { return Deadline::clock::now() + time; }

  template <typename Fill>
  void Send(Fill fill) {
    std::unique_lock lock(mutex_);
    if (closing_ || writes_over_) return;
    fill(unsent_ ? *unsent_ : unsent_.emplace());
    StartWrite();
    // Nobody else may come by to see the write before this one end.
    Await(lock, In(kPatience), [this] { return !unsent_ || writes_over_; });
  }

  template <typename Condition>
  bool Await(std::unique_lock<std::mutex>& lock, Deadline deadline, Condition done) {
    while (!done()) {
      if (polling_) {
        if (polled_.wait_until(lock, deadline) == std::cv_status::timeout) return done();
        continue;
      }
      polling_ = true;
      lock.unlock();
      void* tag = nullptr;
      bool ok = false;
      const bool got = queue_.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT;
      lock.lock();
      polling_ = false;
      polled_.notify_all();
      if (!got) return done();
      Complete(tag, ok);
    }
    return true;
  }

  void Complete(void* tag, bool ok) {
    if (tag == &status_) {
      end_ = explain_(status_);
    } else if (tag == &writing_) {
      writing_ = false;
      writes_over_ |= !ok;
      StartWrite();
    } else if (!ok) {
      writes_over_ = true;
      stream_->Finish(&status_, &status_);
    } else {
      reading_ = false;
      has_response_ = !closing_;
      if (closing_) StartRead();
    }
  }

  void StartRead() {
    if (has_response_ || std::exchange(reading_, true)) return;
    stream_->Read(&response_, &reading_);
  }

  void StartWrite() {
    if (writing_ || writes_over_ || !(unsent_ || closing_)) return;
    writing_ = true;
    if (unsent_) {
      stream_->Write(*std::exchange(unsent_, std::nullopt), &writing_);
    } else {
      writes_over_ = true;
      stream_->WritesDone(&writing_);
    }
  }

  const bool lossless_;
  const bool is_member_;
  const Explain explain_;
  grpc::CompletionQueue queue_;
  bool awaits_daemon_ = false;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientAsyncReaderWriter<v1::SubscribeRequest, v1::SubscribeResponse>>
      stream_;

  std::mutex mutex_;
  std::condition_variable polled_;
  bool polling_ = false;
  // The addresses of these three are the tags. Starting the call counts as the first write, and a
  // read that has failed stays in progress for ever.
  bool writing_ = true;
  bool reading_ = false;
  grpc::Status status_;

  std::optional<v1::SubscribeRequest> unsent_;
  v1::SubscribeResponse response_;
  bool has_response_ = false;
  bool writes_over_ = false;
  bool closing_ = false;
  bool has_failed_ = false;
  std::optional<absl::Status> end_;
};

}  // namespace rdmad
