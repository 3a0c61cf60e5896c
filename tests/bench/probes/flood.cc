#include <future>

#include "base/status.h"
#include "dataplane/message.h"
#include "tests/bench/probes/probes.h"

namespace rdmad::probe {
namespace {

constexpr size_t kBatchesInFlight = 4;

// One connection, and its reader.
struct Flow {
  // After the first calls, on the worker.
  void SendMore() {
    if (batches_left-- <= 0) return;
    endpoint->Send(messages, [this](const SendOutcome&) { SendMore(); }).IgnoreError();
  }

  absl::Status Read(uint64_t count) const {
    while (count > 0) {
      RDMAD_ASSIGN_OR_RETURN(const Subscription::Batch batch, reader->NextBatch());
      count -= batch.frames.size();
    }
    return absl::OkStatus();
  }

  std::unique_ptr<Endpoint> endpoint;
  std::unique_ptr<SendBuffer> buffer;
  std::unique_ptr<Subscription> reader;
  std::vector<Message> messages;
  std::atomic<int64_t> batches_left = 0;
};

absl::Status Pour(std::span<Flow> flows, uint64_t batches_each) {
  std::vector<std::future<absl::Status>> reads;
  for (Flow& flow : flows) {
    reads.push_back(std::async(std::launch::async, &Flow::Read, &flow, batches_each * kBatchSize));
  }
  for (Flow& flow : flows) {
    flow.batches_left = static_cast<int64_t>(batches_each);
    for (size_t i = 0; i < kBatchesInFlight; ++i) flow.SendMore();
  }
  absl::Status outcome;
  for (auto& read : reads) outcome.Update(read.get());
  return outcome;
}

}  // namespace

absl::Status Flood(const Settings& settings) {
  RDMAD_ASSIGN_OR_RETURN(const auto client, Client::Create(settings.server));
  RDMAD_ASSIGN_OR_RETURN(const auto dataplane, Dataplane::Start({.cpus = {settings.sender_cpu}}));
  std::vector<std::byte> payload(settings.bytes);
  std::vector<Flow> flows(settings.busy + settings.idle);
  // Each side's endpoints share a socket, as those on port 4791 do.
  uint32_t own_port = 0;
  uint32_t far_port = 0;
  for (Flow& flow : flows) {
    const std::string name = "flow" + std::to_string(&flow - flows.data());
    RDMAD_ASSIGN_OR_RETURN(flow.endpoint, MakeEndpoint(*dataplane, own_port));
    RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint far, Join(*flow.endpoint, *client, name, far_port));
    own_port = far.remote().udp_port();
    far_port = far.local().udp_port();
    RDMAD_ASSIGN_OR_RETURN(flow.buffer, flow.endpoint->RegisterSendBuffer(payload));
    flow.messages.assign(kBatchSize, flow.buffer->MessageOf(payload, 0));
    // As `rdmactl watch` has it.
    RDMAD_ASSIGN_OR_RETURN(flow.reader,
                           client->Subscribe(name, {.gather_time = std::chrono::milliseconds(50)}));
  }
  const std::span busy = std::span(flows).first(settings.busy);
  const uint64_t batches_each = settings.count / settings.busy / kBatchSize;
  const Clock::time_point start = Clock::now();
  absl::Status poured = Pour(busy, batches_each);
  if (poured.ok()) PrintRate(batches_each * kBatchSize * settings.busy, start);
  for (Flow& flow : busy) flow.endpoint->Delete().IgnoreError();
  return poured;
}

}  // namespace rdmad::probe
