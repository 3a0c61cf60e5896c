#include "base/status.h"
#include "rdmad/v1/data.grpc.pb.h"
#include "server/services/reactors.h"
#include "server/services/services.h"
#include "server/streams/frame_stream.h"
#include "server/streams/send_stream.h"
#include "server/streams/sniff_stream.h"
#include "server/streams/subscription_stream.h"

namespace rdmad {
namespace {

// Deletes itself.
class SendReactor final
    : public grpc::ServerBidiReactor<v1::SendStreamRequest, v1::SendStreamResponse>,
      private SendStream::Call {
 public:
  SendReactor(std::shared_ptr<Quota::Share> share, EndpointRegistry& registry, TaskPool& pool)
      : share_(std::move(share)),
        stream_(std::make_shared<SendStream>(static_cast<Call&>(*this), registry, pool)) {
    stream_->Start();
  }

  void OnReadDone(bool ok) override { stream_->OnRead(ok); }
  void OnWriteDone(bool ok) override { stream_->OnWritten(ok); }
  void OnDone() override { delete this; }

 private:
  void Read(v1::SendStreamRequest& request) override { StartRead(&request); }
  void Write(const v1::SendStreamResponse& response) override { StartWrite(&response); }
  void End(const absl::Status& status) override {
    share_.reset();
    Finish(ToGrpc(status));
  }

  std::shared_ptr<Quota::Share> share_;
  const std::shared_ptr<SendStream> stream_;
};

class DataService final : public v1::Data::CallbackService {
 public:
  DataService(const Gate& gate, EndpointRegistry& registry, StreamPump& pump, RingListener& rings,
              TaskPool& sends)
      : registry_(registry), pump_(pump), rings_(rings), sends_(sends), gate_(gate) {}

  grpc::ServerWriteReactor<v1::FrameBatch>* WatchFrames(
      grpc::CallbackServerContext* context, const v1::WatchFramesRequest* request) override {
    using Stream = PumpedStream<v1::FrameBatch>;
    const Identity caller = IdentityOf(*context, gate_);
    return Stream::Start(
        gate_.AdmitStream(caller, v1::Config::READ_ONLY), pump_, [&]() -> Stream::Source {
          RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
          return OpenFrameStream(*endpoint, *request, caller.AsClient(), pump_);
        });
  }

  grpc::ServerWriteReactor<v1::SniffResponse>* Sniff(grpc::CallbackServerContext* context,
                                                     const v1::SniffRequest* request) override {
    using Stream = PumpedStream<v1::SniffResponse>;
    return Stream::Start(gate_.AdmitStream(IdentityOf(*context, gate_), v1::Config::FULL), pump_,
                         [&]() -> Stream::Source {
                           RDMAD_ASSIGN_OR_RETURN(auto endpoint, registry_.Find(request->name()));
                           return OpenSniffStream(std::move(endpoint), pump_);
                         });
  }

  grpc::ServerBidiReactor<v1::SubscribeRequest, v1::SubscribeResponse>* Subscribe(
      grpc::CallbackServerContext* context) override {
    const Identity caller = IdentityOf(*context, gate_);
    return PumpedDialogue<v1::SubscribeRequest, v1::SubscribeResponse>::Start(
        gate_.AdmitStream(caller, v1::Config::READ_ONLY), pump_,
        OpenSubscription(registry_, caller, gate_.Check(caller, v1::Config::FULL), pump_, rings_));
  }

  grpc::ServerUnaryReactor* Send(grpc::CallbackServerContext* context,
                                 const v1::SendRequest* request,
                                 v1::SendResponse* response) override {
    return Carry(context, request, response);
  }

  grpc::ServerBidiReactor<v1::SendStreamRequest, v1::SendStreamResponse>* SendStream(
      grpc::CallbackServerContext* context) override {
    using Reactor = grpc::ServerBidiReactor<v1::SendStreamRequest, v1::SendStreamResponse>;
    const Admission admission = gate_.AdmitStream(IdentityOf(*context, gate_), v1::Config::FULL);
    if (!admission.ok()) return new Refused<Reactor>(admission.status());
    return new SendReactor(*admission, registry_, sends_);
  }

  grpc::ServerUnaryReactor* Write(grpc::CallbackServerContext* context,
                                  const v1::WriteRequest* request,
                                  v1::WriteResponse* response) override {
    return Carry(context, request, response);
  }

  grpc::ServerUnaryReactor* Read(grpc::CallbackServerContext* context,
                                 const v1::ReadRequest* request,
                                 v1::ReadResponse* response) override {
    return Carry(context, request, response);
  }

 private:
  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Carry(grpc::CallbackServerContext* context, const Request* request,
                                  Response* response) {
    const Admission admission = gate_.AdmitCall(IdentityOf(*context, gate_), v1::Config::FULL);
    if (!admission.ok()) return new Refused<grpc::ServerUnaryReactor>(admission.status());
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    const auto finish = [reactor, share = *admission](const absl::Status& status) {
      *share = {};
      reactor->Finish(ToGrpc(status));
    };
    const NamedEndpoint::TransferDone done = [=](const SendOutcome& outcome, std::string read) {
      if constexpr (std::is_same_v<Response, v1::ReadResponse>)
        response->set_payload(std::move(read));
      finish(outcome.status);
    };
    const auto start = [=, this]() -> absl::Status {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_ASSIGN_OR_RETURN(const Transfer transfer, ParseTransfer(*request));
      response->set_length_bytes(transfer.length);
      return endpoint->Start({&transfer, 1}, GenerationOf(*request), sends_, done).status();
    };
    sends_.Post([=] {
      if (const absl::Status started = start(); !started.ok()) finish(started);
    });
    return reactor;
  }

  EndpointRegistry& registry_;
  StreamPump& pump_;
  RingListener& rings_;
  TaskPool& sends_;
  const Gate& gate_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDataService(const Gate& gate, EndpointRegistry& registry,
                                               StreamPump& pump, RingListener& rings,
                                               TaskPool& sends) {
  return std::make_unique<DataService>(gate, registry, pump, rings, sends);
}

}  // namespace rdmad
