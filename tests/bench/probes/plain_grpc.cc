#include <grpcpp/grpcpp.h>

#include <iostream>
#include <thread>

#include "rdmad/v1/data.grpc.pb.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {
namespace {

class PlainService final : public v1::Data::Service {
 public:
  explicit PlainService(const Settings& settings) : settings_(settings) {}

  grpc::Status WatchFrames(grpc::ServerContext* /*context*/,
                           const v1::WatchFramesRequest* /*request*/,
                           grpc::ServerWriter<v1::FrameBatch>* writer) override {
    v1::FrameBatch message;
    v1::Frame& frame = *message.add_frames();
    frame.set_length_bytes(4096);
    frame.mutable_payload()->assign(settings_.bytes, 'x');
    for (uint64_t number = 0; number < settings_.count; ++number) {
      frame.set_sequence(number);
      frame.set_immediate(number << 8);
      frame.set_offset_bytes(number % 1024 * 4096);
      if (settings_.pause.count() > 0) {
        std::this_thread::sleep_for(settings_.pause);
        Stamp(std::as_writable_bytes(std::span(*frame.mutable_payload())));
      }
      if (!writer->Write(message)) break;
    }
    return grpc::Status::OK;
  }

 private:
  const Settings& settings_;
};

}  // namespace

absl::Status ServePlainStream(const Settings& settings) {
  PlainService service(settings);
  int port = 0;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort("127.0.0.1:0", grpc::InsecureServerCredentials(), &port)
                          .RegisterService(&service)
                          .BuildAndStart();
  std::cout << "serving on 127.0.0.1:" << port << std::endl;
  server->Wait();
  return absl::OkStatus();
}

absl::Status ReadPlainStream(const Settings& settings) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  v1::Data::Stub stub(
      grpc::CreateCustomChannel(settings.server, grpc::InsecureChannelCredentials(), arguments));
  grpc::ClientContext context;
  const auto stream = stub.WatchFrames(&context, {});
  const uint64_t warm_up = settings.count / 10;
  std::vector<int64_t> ages;
  Clock::time_point start;
  uint64_t count = 0;
  for (v1::FrameBatch message; stream->Read(&message);) {
    if (++count == warm_up) start = Clock::now();
    if (settings.pause.count() == 0) continue;
    ages.push_back(AgeOf(std::as_bytes(std::span(message.frames(0).payload()))));
  }
  if (!stream->Finish().ok() || count != settings.count) {
    return absl::DataLossError("the plain stream broke");
  }
  ages.empty() ? PrintRate(count - warm_up, start) : PrintLatencies(std::move(ages));
  return absl::OkStatus();
}

}  // namespace rdmad::probe
