#include "server/services/heartbeat.h"

#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <pthread.h>

#include <cstring>

namespace rdmad {
namespace {

constexpr std::chrono::milliseconds kInterval{500};

void Beat(grpc::GenericStub& stub) {
  grpc::ClientContext context;
  const grpc::Slice nothing;
  const grpc::ByteBuffer request(&nothing, 1);
  grpc::ByteBuffer response;
  const auto done = std::make_shared<std::promise<void>>();
  const std::future<void> finished = done->get_future();
  stub.UnaryCall(&context, "/grpc.health.v1.Health/Check", {}, &request, &response,
                 [done](const grpc::Status&) { done->set_value(); });
  finished.wait();
}

}  // namespace

bool Heartbeat::IsNeeded() {
  const std::string version = grpc::Version();
  return strverscmp(version.c_str(), "1.71") < 0;
}

Heartbeat::Heartbeat(std::shared_ptr<grpc::Channel> in_process)
    : thread_([channel = std::move(in_process), stop = stop_.get_future()] {
        pthread_setname_np(pthread_self(), "rdmad-heartbeat");
        grpc::GenericStub stub(channel);
        while (stop.wait_for(kInterval) == std::future_status::timeout) Beat(stub);
      }) {}

Heartbeat::~Heartbeat() {
  stop_.set_value();
  thread_.join();
}

}  // namespace rdmad
