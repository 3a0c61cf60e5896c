#include <future>
#include <thread>

#include "base/status.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {
namespace {

// An endpoint with a worker of its own, and one message to send.
struct Station {
  absl::Status Start(int cpu, uint64_t bytes, FrameCallback on_frame) {
    RDMAD_ASSIGN_OR_RETURN(dataplane, Dataplane::Start({.cpus = {cpu}}));
    RDMAD_ASSIGN_OR_RETURN(endpoint, MakeEndpoint(*dataplane, 0, std::move(on_frame)));
    RDMAD_ASSIGN_OR_RETURN(buffer, endpoint->AllocateSendBuffer(bytes));
    message = buffer->MessageOf(buffer->bytes(), 0);
    return absl::OkStatus();
  }
  ~Station() {
    if (endpoint != nullptr) endpoint->Delete().IgnoreError();
  }

  void Send() const {
    endpoint->Send({&message, 1}, [](const SendOutcome&) {}).IgnoreError();
  }

  std::unique_ptr<Dataplane> dataplane;
  std::unique_ptr<Endpoint> endpoint;
  std::unique_ptr<SendBuffer> buffer;
  Message message;
};

absl::Status ConnectBoth(Endpoint& a, Endpoint& b) {
  RDMAD_RETURN_IF_ERROR(a.Connect(b.status().local));
  return b.Connect(a.status().local);
}

std::jthread SendPaced(const Settings& settings, const Station& sender) {
  return std::jthread([&] {
    for (uint64_t left = settings.count; left > 0; --left) {
      std::this_thread::sleep_for(settings.pause);
      Stamp(sender.buffer->bytes());
      sender.Send();
    }
  });
}

}  // namespace

absl::Status EchoCallbacks(const Settings& settings) {
  std::vector<int64_t> halves;
  halves.reserve(settings.count);
  std::promise<void> finished;
  Station near;
  Station far;
  const auto serve = [&] {
    Stamp(near.buffer->bytes());
    near.Send();
  };
  RDMAD_RETURN_IF_ERROR(near.Start(settings.sender_cpu, settings.bytes, [&](auto...) {
    halves.push_back(AgeOf(near.buffer->bytes()) / 2);
    halves.size() < settings.count ? serve() : finished.set_value();
  }));
  RDMAD_RETURN_IF_ERROR(
      far.Start(settings.receiver_cpu, settings.bytes, [&](auto...) { far.Send(); }));
  RDMAD_RETURN_IF_ERROR(ConnectBoth(*near.endpoint, *far.endpoint));
  serve();
  finished.get_future().wait();
  PrintLatencies(halves);
  return absl::OkStatus();
}

absl::Status PaceFrames(const Settings& settings) {
  std::vector<int64_t> ages;
  ages.reserve(settings.count);
  Station sender;
  RDMAD_RETURN_IF_ERROR(sender.Start(settings.sender_cpu, settings.bytes, {}));
  if (settings.server.empty()) {
    std::promise<void> finished;
    Station receiver;
    RDMAD_RETURN_IF_ERROR(
        receiver.Start(settings.receiver_cpu, settings.bytes, [&](auto, auto&, auto payload) {
          ages.push_back(AgeOf(payload));
          if (ages.size() == settings.count) finished.set_value();
        }));
    RDMAD_RETURN_IF_ERROR(ConnectBoth(*sender.endpoint, *receiver.endpoint));
    const std::jthread pacer = SendPaced(settings, sender);
    finished.get_future().wait();
  } else {
    RDMAD_ASSIGN_OR_RETURN(const auto client, Client::Create(settings.server));
    RDMAD_RETURN_IF_ERROR(Join(*sender.endpoint, *client, "paced").status());
    RDMAD_ASSIGN_OR_RETURN(const auto frames, client->Subscribe("paced"));
    const std::jthread pacer = SendPaced(settings, sender);
    while (ages.size() < settings.count) {
      RDMAD_ASSIGN_OR_RETURN(const FrameHandle frame, frames->Next());
      ages.push_back(AgeOf(frame.payload()));
    }
  }
  PrintLatencies(ages);
  return absl::OkStatus();
}

}  // namespace rdmad::probe
