// Only client.cc includes this: grpcpp is slow to compile.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "client/cpp/message_stream.h"
#include "rdmad/v1/data.grpc.pb.h"

namespace rdmad {

// A thread reads the responses, since a daemon that cannot write its last one cannot end the call.
class GrpcMessageStream final : public MessageStream {
 public:
  using Explain = std::function<absl::Status(const grpc::Status&)>;

  GrpcMessageStream(v1::Data::Stub& stub, const std::string& name, uint64_t generation,
                    Explain explain)
      : explain_(std::move(explain)), stream_(stub.SendStream(&context_)) {
    v1::SendStreamRequest first;
    first.set_name(name);
    first.set_generation(generation);
    stream_->Write(first);
    reader_ = std::thread([this] { ReadResponses(); });
  }

  ~GrpcMessageStream() override {
    Cancel();
    End().IgnoreError();
  }

  absl::Status Write(v1::SendStreamRequest batch) override {
    if (end_ && end_->ok()) {
      return absl::FailedPreconditionError("the stream is finished; open another");
    }
    std::unique_lock lock(mutex_);
    const bool open = !progress_.ended;
    if (open) progress_.written += batch.messages_size();
    lock.unlock();
    if (open && stream_->Write(batch)) return absl::OkStatus();
    return End().ok() ? absl::InvalidArgumentError(kUnreadable) : End();
  }

  absl::Status Finish() override {
    if (!end_) stream_->WritesDone();
    return End();
  }

  Progress progress() const override { return Await(0); }

  Progress Await(uint64_t count) const override {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return progress_.acknowledged >= count || progress_.ended; });
    return progress_;
  }

  void Cancel() override { context_.TryCancel(); }

 private:
  static constexpr const char* kUnreadable =
      "not sent: rdmad could not read a request; check the endpoint's name";

  void ReadResponses() {
    v1::SendStreamResponse news;
    for (v1::SendStreamResponse next; stream_->Read(&next);) {
      news = next;
      const std::lock_guard lock(mutex_);
      progress_.acknowledged = news.acknowledged_count();
      changed_.notify_all();
    }
    const std::lock_guard lock(mutex_);
    progress_.unknown =
        news.last() ? news.unknown_count() : progress_.written - progress_.acknowledged;
    progress_.ended = true;
    changed_.notify_all();
  }

  absl::Status End() {
    if (!end_) {
      reader_.join();
      end_ = explain_(stream_->Finish());
      // To the daemon, a request that it cannot parse looks like the end of them.
      if (const Progress last = progress(); end_->ok() && last.acknowledged != last.written) {
        end_ = absl::InvalidArgumentError(kUnreadable);
      }
    }
    return *end_;
  }

  const Explain explain_;
  grpc::ClientContext context_;
  const std::unique_ptr<grpc::ClientReaderWriter<v1::SendStreamRequest, v1::SendStreamResponse>>
      stream_;
  std::optional<absl::Status> end_;
  std::thread reader_;

  mutable std::mutex mutex_;
  mutable std::condition_variable changed_;
  Progress progress_;
};

}  // namespace rdmad
