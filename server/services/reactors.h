// The three shapes of call that the services have. Only they include this: grpcpp is slow to
// compile.
#pragma once

#include <grpc/grpc_security_constants.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <memory>

#include "base/status.h"
#include "rpc/channel.h"
#include "server/connections/access.h"
#include "server/runtime/stream_pump.h"
#include "server/runtime/task_pool.h"

namespace rdmad {

inline Identity IdentityOf(const grpc::CallbackServerContext& context, const Gate& gate) {
  Identity caller{.address = context.peer()};
  caller.owner = gate.connections().Find(caller.address);
  const std::shared_ptr<const grpc::AuthContext> auth = context.auth_context();
  if (auth == nullptr || auth->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()) {
    return caller;
  }
  caller.names.emplace();
  for (const char* kind : {GRPC_X509_CN_PROPERTY_NAME, GRPC_X509_SAN_PROPERTY_NAME}) {
    for (const grpc::string_ref& name : auth->FindPropertyValues(kind))
      caller.names->emplace(name.data(), name.size());
  }
  return caller;
}

// A call of any shape that ends at once. It deletes itself.
template <typename Reactor>
class Refused final : public Reactor {
 public:
  explicit Refused(const absl::Status& why) { this->Finish(ToGrpc(why)); }
  void OnDone() override { delete this; }
};

template <typename Response>
void FinishCall(grpc::ServerUnaryReactor& reactor, Response& response,
                absl::StatusOr<Response> result) {
  const grpc::Status status = ToGrpc(result.status());
  if (result.ok()) response = *std::move(result);
  reactor.Finish(status);
}

// Answers a unary call with what `handler` returns when it is run on `pool`.
template <typename Response, typename Handler>
grpc::ServerUnaryReactor* AnswerOn(const Admission& admission, TaskPool& pool,
                                   grpc::CallbackServerContext* context, Response* response,
                                   Handler handler) {
  if (!admission.ok()) return new Refused<grpc::ServerUnaryReactor>(admission.status());
  grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
  pool.Post([=, share = *admission]() mutable {
    if (context->IsCancelled()) {
      reactor->Finish(grpc::Status::CANCELLED);
    } else {
      absl::StatusOr<Response> result = handler();
      if (const std::string field = FieldOf(result.status()); !field.empty()) {
        context->AddTrailingMetadata(kFieldTrailer, field);
      }
      // First, so that a caller who has the answer can call again.
      share.reset();
      FinishCall(*reactor, *response, std::move(result));
    }
  });
  return reactor;
}

// A server stream with one write outstanding, so that a client that never reads costs one message.
// All of its state is touched on the pump alone. It deletes itself.
template <typename Response, typename Reactor = grpc::ServerWriteReactor<Response>>
class PumpedStream : public Reactor, private StreamPump::Stream {
 public:
  using Source = absl::StatusOr<std::unique_ptr<StreamSource<Response>>>;

  // `open` gives the Source.
  template <typename Open>
  static Reactor* Start(const Admission& admission, StreamPump& pump, Open open) {
    if (!admission.ok()) return new Refused<Reactor>(admission.status());
    auto* stream = new PumpedStream(*admission, pump, open());
    stream->Begin();
    return stream;
  }

  void OnWriteDone(bool ok) override {
    pump_.PostAndHelp([this, ok] {
      cancelled_ |= !ok;
      pump_.Await(*this);
    });
  }

  void OnCancel() override {
    pump_.Post([this] {
      cancelled_ = true;
      Nudge();
    });
  }

  void OnDone() override {
    pump_.Post([this] { delete this; });
  }

 protected:
  PumpedStream(std::shared_ptr<Quota::Share> share, StreamPump& pump, Source source)
      : share_(std::move(share)), pump_(pump), source_(std::move(source)) {}

  void Begin() {
    pump_.Post([this] { pump_.Await(*this); });
  }
  void Nudge() { pump_.Nudge(*this); }
  StreamPump& pump() const { return pump_; }
  // Null once the stream has finished.
  StreamSource<Response>* source() const { return source_.ok() ? source_->get() : nullptr; }

 private:
  void Advance() override {
    response_ = {};
    const absl::StatusOr<StreamStep> step = Next();
    if (!step.ok() || *step == StreamStep::kFinish) {
      // First, so that a client who has seen the end finds its reader gone.
      source_ = absl::CancelledError();
      share_.reset();
      this->Finish(ToGrpc(step.status()));
    } else if (*step == StreamStep::kWrite) {
      this->StartWrite(&response_);
    } else {
      pump_.Await(*this);
    }
  }

  absl::StatusOr<StreamStep> Next() {
    if (cancelled_) return absl::CancelledError();
    if (!pump_.end_status().ok()) return pump_.end_status();
    if (!source_.ok()) return source_.status();
    return (*source_)->Next(response_);
  }

  std::shared_ptr<Quota::Share> share_;
  StreamPump& pump_;
  Source source_;
  Response response_;
  bool cancelled_ = false;
};

// A two-way stream, which has one read outstanding as well.
template <typename Request, typename Response>
class PumpedDialogue final
    : public PumpedStream<Response, grpc::ServerBidiReactor<Request, Response>> {
 public:
  using Source = DialogueSource<Request, Response>;
  using Reactor = grpc::ServerBidiReactor<Request, Response>;

  static Reactor* Start(const Admission& admission, StreamPump& pump,
                        std::unique_ptr<Source> source) {
    if (!admission.ok()) return new Refused<Reactor>(admission.status());
    auto* dialogue = new PumpedDialogue(*admission, pump, std::move(source));
    dialogue->StartRead(&dialogue->request_);
    dialogue->Begin();
    return dialogue;
  }

  void OnReadDone(bool ok) override {
    this->pump().PostAndHelp([this, ok] {
      auto* source = static_cast<Source*>(this->source());
      if (source == nullptr) return;
      this->Nudge();
      if (!ok) return source->OnRequestsDone();
      source->OnRequest(request_);
      this->StartRead(&request_);
    });
  }

 private:
  PumpedDialogue(std::shared_ptr<Quota::Share> share, StreamPump& pump,
                 std::unique_ptr<StreamSource<Response>> source)
      : PumpedDialogue::PumpedStream(std::move(share), pump, std::move(source)) {}

  Request request_;
};

}  // namespace rdmad
