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
    grpc::ServerUnaryReactor* reactor = context->DefaultReactor();
    response->set_length_bytes(request->payload().size());
    const SendDone done = [reactor](const absl::Status& status) {
      reactor->Finish(ToGrpc(status));
    };
    sends_.Post([=, this] {
      const auto endpoint = registry_.Find(request->name());
      if (endpoint.ok()) {
        (*endpoint)->Send(*request, sends_, done);
      } else {
        done(endpoint.status());
      }
    });
    return reactor;
  }

 private:
  EndpointRegistry& registry_;
  StreamPump& pump_;
  TaskPool sends_{"rdmad-send", 2};
};

}  // namespace

std::unique_ptr<grpc::Service> MakeDataService(EndpointRegistry& registry, StreamPump& pump) {
  return std::make_unique<DataService>(registry, pump);
}

}  // namespace rdmad
