#include "dataplane/base/status.h"
#include "rdmad/v1/data.grpc.pb.h"
#include "server/frame_stream.h"
#include "server/reactors.h"
#include "server/services.h"
#include "server/subscription_stream.h"

namespace rdmad {
namespace {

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
    const NamedEndpoint::TransferDone done = [=](absl::StatusOr<std::string> read) {
      if constexpr (std::is_same_v<Response, v1::ReadResponse>) {
        if (read.ok()) response->set_payload(std::move(*read));
      }
      reactor->Finish(ToGrpc(read.status()));
    };
    const auto start = [=, this]() -> absl::Status {
      RDMAD_ASSIGN_OR_RETURN(const auto endpoint, registry_.Find(request->name()));
      RDMAD_ASSIGN_OR_RETURN(const Transfer transfer, ParseTransfer(*request));
      response->set_length_bytes(transfer.length);
      endpoint->Start(transfer, sends_, done);
      return absl::OkStatus();
    };
    sends_.Post([=] {
      if (const absl::Status started = start(); !started.ok()) done(started);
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
