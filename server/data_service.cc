#include "dataplane/base/status.h"
#include "rdmad/v1/data.grpc.pb.h"
#include "server/frame_stream.h"
#include "server/reactors.h"
#include "server/send_stream.h"
#include "server/services.h"
#include "server/subscription_stream.h"

namespace rdmad {
namespace {

// Deletes itself.
class SendReactor final
    : public grpc::ServerBidiReactor<v1::SendStreamRequest, v1::SendStreamResponse>,
      private SendStream::Call {
 public:
  SendReactor(EndpointRegistry& registry, TaskPool& pool)
      : stream_(std::make_shared<SendStream>(static_cast<Call&>(*this), registry, pool)) {
    stream_->Start();
  }

  void OnReadDone(bool ok) override { stream_->OnRead(ok); }
  void OnWriteDone(bool ok) override { stream_->OnWritten(ok); }
  void OnDone() override { delete this; }

 private:
  void Read(v1::SendStreamRequest& request) override { StartRead(&request); }
  void Write(const v1::SendStreamResponse& response) override { StartWrite(&response); }
  void End(const absl::Status& status) override { Finish(ToGrpc(status)); }

  const std::shared_ptr<SendStream> stream_;
};

class DataService final : public v1::Data::CallbackService {
 public:
  DataService(EndpointRegistry& registry, StreamPump& pump) : registry_(registry), pump_(pump) {}

  grpc::ServerWriteReactor<v1::FrameBatch>* WatchFrames(
      grpc::CallbackServerContext* context, const v1::WatchFramesRequest* request) override {
    using Stream = PumpedStream<v1::FrameBatch>;
    return Stream::Start(pump_, [&]() -> Stream::Source {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      return OpenFrameStream(*endpoint, *request, context->peer(), pump_);
    }());
  }

  grpc::ServerBidiReactor<v1::SubscribeRequest, v1::SubscribeResponse>* Subscribe(
      grpc::CallbackServerContext* context) override {
    return PumpedDialogue<v1::SubscribeRequest, v1::SubscribeResponse>::Start(
        pump_, OpenSubscription(registry_, context->peer(), pump_));
  }

  grpc::ServerUnaryReactor* Send(grpc::CallbackServerContext* context,
                                 const v1::SendRequest* request,
                                 v1::SendResponse* response) override {
    return Carry(context, request, response);
  }

  grpc::ServerBidiReactor<v1::SendStreamRequest, v1::SendStreamResponse>* SendStream(
      grpc::CallbackServerContext* /*context*/) override {
    return new SendReactor(registry_, sends_);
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
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    const NamedEndpoint::TransferDone done = [=](const SendOutcome& outcome, std::string read) {
      if constexpr (std::is_same_v<Response, v1::ReadResponse>)
        response->set_payload(std::move(read));
      reactor->Finish(ToGrpc(outcome.status));
    };
    const auto start = [=, this]() -> absl::Status {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_ASSIGN_OR_RETURN(const Transfer transfer, ParseTransfer(*request));
      response->set_length_bytes(transfer.length);
      return endpoint->Start({&transfer, 1}, GenerationOf(*request), sends_, done).status();
    };
    sends_.Post([=] {
      if (const absl::Status started = start(); !started.ok()) reactor->Finish(ToGrpc(started));
    });
    return reactor;
  }

  EndpointRegistry& registry_;
  StreamPump& pump_;
  TaskPool sends_{"rdmad-send", 2};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDataService(EndpointRegistry& registry, StreamPump& pump) {
  return std::make_unique<DataService>(registry, pump);
}

}  // namespace rdmad
