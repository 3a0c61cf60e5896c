// `rdmactl demo`: a daemon, a sender in another process, and this process as the reader.
#include <csignal>
#include <filesystem>
#include <future>
#include <iostream>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/commands/frame_tally.h"
#include "client/cli/commands/profile_flags.h"
#include "client/cli/emulators/pattern.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/output/sketch.h"
#include "client/cli/support/child_process.h"
#include "client/cli/support/command.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "client/cli/view/view_server.h"
#include "profiles/formats.h"
#include "profiles/profiles.h"

namespace rdmad::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kName = "demo";
constexpr const char* kReceiverAddress = "127.0.0.2";
constexpr const char* kSenderAddress = "127.0.0.3";
constexpr uint8_t kChannel = 1;
// Slow enough for a stock socket buffer.
constexpr uint32_t kPacketRate = 2000;
constexpr size_t kFramesShown = 3;
constexpr uint64_t kViewSeconds = 600;

struct DemoFlags {
  bool has_images() const { return !preset.profile().empty(); }
  uint64_t count() const { return given_count.value_or(has_images() ? 20 : 10'000); }

  std::optional<uint64_t> given_count;
  uint64_t frame_bytes = 4096;
  v1::CreateEndpointRequest preset;
  std::optional<uint64_t> slot_count;
  bool lossy = false;
  bool view = false;
  std::optional<std::string> daemon;
};

struct Reading {
  FrameTally tally;
  // Frames that are not the one that was sent in their place.
  uint64_t misplaced = 0;
  std::string first_frames;
  std::string sketch;
};

fs::path OwnPath() {
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored);
}

// Beside this program, as installed; where Bazel builds it; or on PATH.
std::string FindDaemon() {
  const fs::path folder = OwnPath().parent_path();
  for (const fs::path& path : {folder / "rdmad", folder.parent_path() / "server/rdmad"}) {
    if (access(path.c_str(), X_OK) == 0) return path;
  }
  return "rdmad";
}

v1::CreateEndpointRequest EndpointFor(const DemoFlags& flags) {
  v1::CreateEndpointRequest request = flags.preset;
  request.set_name(kName);
  request.set_address(kReceiverAddress);
  request.set_engine(v1::Endpoint::SOFT);
  request.set_slot_bytes(std::max<uint64_t>(flags.frame_bytes, 1));
  request.mutable_options()->set_udp_port(0);
  request.set_slot_count(flags.slot_count.value_or(0));
  return request;
}

// Only the description knows how many destinations it needs.
absl::StatusOr<v1::Endpoint> CreateForImages(const Client& client, const DemoFlags& flags) {
  v1::CreateEndpointRequest request = flags.preset;
  request.set_name(kName);
  request.set_slot_count(flags.slot_count.value_or(0));
  absl::Status first;
  while (request.destinations_size() < static_cast<int>(Frame::kChannelCount)) {
    request.add_destinations(absl::StrFormat("%s:0", kReceiverAddress));
    const absl::StatusOr<profiles::Applied> applied = profiles::Apply(request);
    if (applied.ok() &&
        (!applied->request.has_image() || applied->request.transport() != v1::Endpoint::UDP)) {
      return absl::InvalidArgumentError(
          "the demo's --profile must make images of UDP; try jungfrau");
    }
    absl::StatusOr<v1::Endpoint> made =
        applied.ok() ? client.CreateEndpoint(request) : applied.status();
    if (made.ok()) return made;
    first.Update(made.status());
  }
  return first;
}

Reading ReadToEnd(Subscription& frames, const DemoFlags& flags) {
  Reading reading;
  for (auto batch = frames.NextBatch(); batch.ok(); batch = frames.NextBatch()) {
    reading.tally.missed += batch->missed;
    for (const FrameHandle& frame : batch->frames) {
      if (reading.tally.frames < kFramesShown) reading.first_frames += FormatFrame(frame);
      reading.tally.Add(frame.info(), frame.payload(), /*verify=*/true);
      if (const auto& image = frame->image) {
        reading.misplaced +=
            image->frame_number() != frame->sequence + 1 || frame->integrity != v1::Frame::VERIFIED;
        const auto array = profiles::ParseArray(image->layout().dtype(), image->layout().shape());
        if (reading.sketch.empty() && array.ok())
          reading.sketch = "\n" + Sketch(*array, frame.payload());
        continue;
      }
      reading.misplaced += frame->immediate != PatternImmediate(frame->sequence, kChannel) ||
                           frame->length != flags.frame_bytes;
    }
  }
  return reading;
}

absl::Status RunSender(const std::string& target, const v1::Endpoint& endpoint,
                       const DemoFlags& flags, std::ostream& out) {
  std::vector<std::string> words = {OwnPath(),
                                    "--server=" + target,
                                    "send",
                                    kName,
                                    absl::StrFormat("--from=%s", kSenderAddress),
                                    absl::StrFormat("--count=%d", flags.count())};
  std::string what;
  if (const v1::Layout& layout = endpoint.layout(); flags.has_images()) {
    words.push_back(
        absl::StrFormat("--rate=%d", std::max(kPacketRate / layout.packet_count(), 1U)));
    what = absl::StrFormat("images of %s, each in %d datagrams,", FormatLayout(layout),
                           layout.packet_count());
  } else {
    words.insert(words.end(), {"--engine=soft", absl::StrFormat("--channel=%d", kChannel),
                               absl::StrFormat("--size=%d", flags.frame_bytes)});
    what = absl::StrFormat("frames of %s as RoCE v2", FormatBytes(flags.frame_bytes));
  }
  RDMAD_ASSIGN_OR_RETURN(const auto sender, ChildProcess::Start(words));
  out << absl::StrFormat("sender (pid %d) sends %d %s from %s\n", sender->pid(), flags.count(),
                         what, kSenderAddress)
      << std::flush;
  return sender->Wait();
}

absl::Status PrintChanges(ResponseStream<v1::WatchEndpointsResponse>& stream, std::ostream& out) {
  out << "\n";
  while (true) {
    RDMAD_ASSIGN_OR_RETURN(const auto response, stream.Read());
    for (const v1::Endpoint& endpoint : response.endpoints()) {
      out << FormatChange(endpoint);
      if (endpoint.state() == v1::Endpoint::DELETED) return absl::OkStatus();
    }
  }
}

absl::StatusOr<Reading> Exchange(const std::string& target, const DemoFlags& flags,
                                 std::ostream& out) {
  RDMAD_ASSIGN_OR_RETURN(const auto client, Client::Create(target));
  const auto changes = client->WatchEndpoints({});
  RDMAD_RETURN_IF_ERROR(changes->Read().status());
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint,
                         flags.has_images() ? CreateForImages(*client, flags)
                                            : client->CreateEndpoint(EndpointFor(flags)));

  RDMAD_ASSIGN_OR_RETURN(const auto frames, client->Subscribe(kName, {.lossy = flags.lossy}));
  auto reading = std::async(std::launch::async, [&] { return ReadToEnd(*frames, flags); });

  // Stopping the endpoint ends the reading, after the last frame.
  absl::Status status = RunSender(target, endpoint, flags, out);
  status.Update(client->StopEndpoint(kName).status());
  if (status.ok()) reading.wait();
  status.Update(frames->Close());
  RDMAD_RETURN_IF_ERROR(status);
  RDMAD_RETURN_IF_ERROR(client->DeleteEndpoint(kName).status());
  RDMAD_RETURN_IF_ERROR(PrintChanges(*changes, out));
  return reading.get();
}

// Until Ctrl-C, or the last image.
absl::Status ShowView(const Session& session, const std::string& target, const DemoFlags& flags,
                      std::ostream& out) {
  std::array<Server, 1> servers = {{{target}}};
  RDMAD_ASSIGN_OR_RETURN(servers[0].client, Client::Create(target));
  RDMAD_ASSIGN_OR_RETURN(const v1::Endpoint endpoint, CreateForImages(*servers[0].client, flags));
  const uint32_t packets = endpoint.layout().packet_count();
  const uint64_t rate = std::clamp(kPacketRate / packets, 1U, 10U);
  const uint64_t count = flags.given_count.value_or(rate * kViewSeconds);
  RDMAD_ASSIGN_OR_RETURN(
      const auto sender,
      ChildProcess::Start({OwnPath(), "--server=" + target, "send", kName, "--diffraction",
                           absl::StrFormat("--count=%d", count), absl::StrFormat("--rate=%d", rate),
                           absl::StrFormat("--loss=%.9f", 0.1 / packets)}));
  const Interrupt interrupt([pid = sender->pid()] { kill(pid, SIGTERM); });
  RDMAD_ASSIGN_OR_RETURN(const auto view, ViewServer::Start(servers, 0));
  out << absl::StrFormat(
      "sender (pid %d) sends images for %d s, and loses a packet of one in ten\n", sender->pid(),
      count / rate);
  view->Announce(session.json);
  const absl::Status sent = sender->Wait();
  return interrupt.happened() ? absl::OkStatus() : sent;
}

absl::Status Run(const Session& session, DemoFlags& flags) {
  if (flags.view && !flags.has_images()) flags.preset.set_profile("jungfrau");
  std::ostream nowhere(nullptr);
  std::ostream& out = session.json ? nowhere : std::cout;
  RDMAD_ASSIGN_OR_RETURN(
      const auto daemon,
      ChildProcess::Start({flags.daemon.value_or(FindDaemon()), "--listen=127.0.0.1:0"}));
  const absl::StatusOr<std::string> target = daemon->AwaitLine("rdmad is listening on ");
  if (!target.ok()) return WithContext("cannot start the daemon (see --rdmad)", target.status());
  out << absl::StrFormat("rdmad (pid %d) serves gRPC on %s\n", daemon->pid(), Printable(*target));
  if (flags.view) return ShowView(session, *target, flags, out);

  RDMAD_ASSIGN_OR_RETURN(const Reading reading, Exchange(*target, flags, out));
  RDMAD_RETURN_IF_ERROR(daemon->Stop());

  const FrameTally& tally = reading.tally;
  out << "\n" << FormatFrameHeading() << reading.first_frames << reading.sketch;
  out << absl::StrFormat("\nread %d of %d frames: %s (soft engine, loopback)\n", tally.frames,
                         flags.count(), FormatRate(tally.frames, tally.bytes, tally.elapsed()));
  const bool verified = tally.frames == flags.count() && tally.wrong == 0 && reading.misplaced == 0;
  if (session.json) {
    Json summary;
    summary["frameCount"] = tally.frames;
    summary["missedCount"] = tally.missed;
    summary["seconds"] = Seconds(tally.elapsed());
    summary["verified"] = verified;
    std::cout << summary.dump() << "\n";
  }
  if (!verified) {
    return absl::DataLossError(
        absl::StrFormat("verification failed: of %d frames %d were read, %d had wrong bytes and %d "
                        "were damaged or out of place",
                        flags.count(), tally.frames, tally.wrong, reading.misplaced));
  }
  out << "verified: none lost, all in order, every byte right\n";
  return absl::OkStatus();
}

}  // namespace

Command DemoCommand() {
  const auto flags = std::make_shared<DemoFlags>();
  return {
      "demo",
      "Start a daemon and a sender on loopback, verify every frame, and clean up",
      {
          NumberFlag("--count", "Frames (default: 10000, or 20 images)", {1, 10'000'000},
                     [=](auto n) { flags->given_count = n; }),
          BytesFlag("--size", "Of each frame (default: 4KiB)", {},
                    [=](auto n) { flags->frame_bytes = n; }),
          NumberFlag("--slot-count", "Default: as many as fit in 4 MiB, or up to 16 MiB for 256",
                     {.least = 2}, [=](auto n) { flags->slot_count = n; }),
          ProfileFlag("Show a simulated detector's images, like jungfrau's", &flags->preset),
          SetFlag(&flags->preset),
          Switch("--view", "Show a simulated detector in the live view, for 10 minutes",
                 [=] { flags->view = true; }),
          Switch("--lossy", "Read without slowing the sender, which may miss frames",
                 [=] { flags->lossy = true; }),
          PathFlag("--rdmad", "The daemon (default: beside rdmactl, or on PATH)",
                   [=](auto& path) { flags->daemon = path; }),
      },
      [=](const Session& session) { return Run(session, *flags); }};
}

}  // namespace rdmad::cli
