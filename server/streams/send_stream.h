#pragma once

#include <deque>
#include <memory>
#include <mutex>

#include "rdmad/v1/data.pb.h"
#include "server/endpoints/endpoint_registry.h"
#include "server/runtime/task_pool.h"

namespace rdmad {

// The daemon's side of a SendStream call. It reads the next request only while few enough are in
// flight, so gRPC's flow control holds the client back. Thread-safe.
class SendStream : public std::enable_shared_from_this<SendStream> {
 public:
  // It stops reading with at least two requests in flight, and one of these reached.
  static constexpr size_t kWindowBytes = 1 << 20;
  static constexpr size_t kWindowRequests = 128;

  // The methods return at once. There is at most one read and one write at a time.
  class Call {
   public:
    virtual void Read(v1::SendStreamRequest& request) = 0;
    virtual void Write(const v1::SendStreamResponse& response) = 0;
    // The last that is called.
    virtual void End(const absl::Status& status) = 0;

   protected:
    ~Call() = default;
  };

  SendStream(Call& call, EndpointRegistry& registry, TaskPool& pool)
      : call_(call), registry_(registry), pool_(pool) {}

  void Start();
  void OnRead(bool ok);
  void OnWritten(bool ok);

 private:
  struct Batch {
    size_t message_count = 0;
    size_t bytes = 0;
    std::optional<SendOutcome> outcome;
  };

  absl::Status Submit(Batch& batch);
  void Settle(Batch& batch, const SendOutcome& outcome);
  bool HasRoom() const;
  // Does whatever has become possible.
  void Advance(std::unique_lock<std::mutex> lock);

  Call& call_;
  EndpointRegistry& registry_;
  TaskPool& pool_;

  // For whoever has the read.
  v1::SendStreamRequest request_;
  EndpointRegistry::Handle endpoint_;
  std::optional<Generation> generation_;

  std::mutex mutex_;
  std::deque<Batch> batches_;
  bool reading_ = false;
  bool reads_over_ = false;
  // Of the first batch that failed.
  absl::Status failure_;
  v1::SendStreamResponse news_;
  v1::SendStreamResponse written_;
  bool writing_ = false;
  bool client_gone_ = false;
  bool ended_ = false;
};

}  // namespace rdmad
