// Uses the data plane with no daemon: two endpoints in this process, memory of its own for both,
// and a callback for each frame. An RDMA device that has the address is used, else the soft engine.
//
// Usage: in_process [IP]
#include <rdmad/dataplane.h>

#include <future>
#include <iostream>
#include <vector>

absl::Status Exchange(const char* address) {
  // Declared first, since they must outlive the endpoints.
  std::vector<std::byte> slots(size_t{16} * 4096);
  std::string greeting = "hello";
  std::promise<void> arrived;
  std::promise<absl::Status> sent;

  RDMAD_ASSIGN_OR_RETURN(const auto dataplane, rdmad::Dataplane::Start({}));
  rdmad::EndpointConfig config{.udp_port = 0};
  RDMAD_ASSIGN_OR_RETURN(config.place.address, rdmad::Gid::Parse(address));
  // Runs on the worker. The slot is posted again only after it has returned.
  const auto on_frame = [&](uint64_t sequence, const rdmad::Frame& frame,
                            std::span<const std::byte> payload) {
    std::cout << "frame " << sequence << " on channel " << frame.channel << ", at offset "
              << payload.data() - slots.data() << " of our memory: "
              << std::string_view(reinterpret_cast<const char*>(payload.data()), payload.size())
              << "\n";
    arrived.set_value();
  };
  RDMAD_ASSIGN_OR_RETURN(const auto receiver,
                         dataplane->CreateEndpoint(config, {.frames = {on_frame}}, slots));
  RDMAD_ASSIGN_OR_RETURN(const auto sender, dataplane->CreateEndpoint(config));

  // A real program swaps these two addresses with its peer.
  RDMAD_RETURN_IF_ERROR(receiver->Connect(sender->status().local));
  RDMAD_RETURN_IF_ERROR(sender->Connect(receiver->status().local));

  RDMAD_ASSIGN_OR_RETURN(const auto buffer,
                         sender->RegisterSendBuffer(std::as_writable_bytes(std::span(greeting))));
  const rdmad::Message message = buffer->MessageOf(buffer->bytes(), /*immediate=*/7);
  RDMAD_RETURN_IF_ERROR(sender->Send(
      {&message, 1}, [&](const rdmad::SendOutcome& outcome) { sent.set_value(outcome.status); }));
  RDMAD_RETURN_IF_ERROR(sent.get_future().get());
  arrived.get_future().wait();
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  const absl::Status status = Exchange(argc > 1 ? argv[1] : "127.0.0.1");
  if (!status.ok()) std::cerr << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
