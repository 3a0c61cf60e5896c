// The two shapes of call that the services have. Only they include this: grpcpp is slow to compile.
#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <memory>

#include "proto/channel.h"
#include "server/stream_pump.h"
#include "server/task_pool.h"

namespace rdmad {

template <typename Response>
void FinishCall(grpc::ServerUnaryReactor& reactor, Response& response,
                absl::StatusOr<Response> result) {
  const grpc::Status status = ToGrpc(result.status());
  if (result.ok()) response = *std::move(result);
  reactor.Finish(status);
}

// Answers a unary call with what `handler` returns when it is run on `pool`.
template <typename Response, typename Handler>
grpc::ServerUnaryReactor* AnswerOn(TaskPool& pool, grpc::CallbackServerContext* context,
                                   Response* response, Handler handler) {
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  pool.Post([=] {
    if (context->IsCancelled()) {
      reactor->Finish(grpc::Status::CANCELLED);
    } else {
      FinishCall<Response>(*reactor, *response, handler());
    }
  });
  return reactor;
}

// A server stream with one write outstanding, so that a client that never reads costs one message.
// All of its state is touched on the pump alone. It deletes itself.
template <typename Response>
class PumpedStream final : public grpc::ServerWriteReactor<Response>, private StreamPump::Stream {
 public:
  using Source = absl::StatusOr<std::unique_ptr<StreamSource<Response>>>;

  PumpedStream(StreamPump& pump, Source source) : pump_(pump), source_(std::move(source)) {
    pump_.Post([this] { pump_.Await(*this); });
  }

  void OnWriteDone(bool ok) override {
    pump_.Post([this, ok] {
      cancelled_ |= !ok;
      pump_.Await(*this);
    });
  }

  // A stream that is not waiting is writing or finished, and needs no nudge.
  void OnCancel() override {
    pump_.Post([this] { cancelled_ = true; });
  }

  void OnDone() override {
    pump_.Post([this] { delete this; });
  }

 private:
  void Advance() override {
    response_ = {};
    const absl::StatusOr<bool> filled = Next();
    if (!filled.ok()) {
      this->Finish(ToGrpc(filled.status()));
    } else if (*filled) {
      this->StartWrite(&response_);
    } else {
      pump_.Await(*this);
    }
  }

  absl::StatusOr<bool> Next() {
    if (cancelled_) return absl::CancelledError();
    if (!pump_.end_status().ok()) return pump_.end_status();
    if (!source_.ok()) return source_.status();
    return (*source_)->Next(response_);
  }

  StreamPump& pump_;
  const Source source_;
  Response response_;
  bool cancelled_ = false;
};

}  // namespace rdmad
