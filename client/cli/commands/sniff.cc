#include <google/protobuf/util/time_util.h>

#include <iostream>
#include <memory>

#include "base/address.h"
#include "base/socket_address.h"
#include "base/status.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/json.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"
#include "recording/pcap_writer.h"

namespace rdmad::cli {
namespace {

struct SniffFlags {
  std::string name;
  recording::PcapWriter::Options file;
  uint64_t count = UINT64_MAX;
};

absl::StatusOr<recording::Entry> EntryOfPacket(const v1::SniffResponse::Packet& packet) {
  RDMAD_ASSIGN_OR_RETURN(const SocketAddress from, SocketAddress::Parse(packet.source()));
  RDMAD_ASSIGN_OR_RETURN(const SocketAddress to, SocketAddress::Parse(packet.destination()));
  recording::Entry entry{.payload = std::as_bytes(std::span(packet.payload())),
                         // Wireshark knows RoCE by this port alone.
                         .destination = UdpAddress{to.host(), kRoceUdpPort}};
  entry.record.set_source(UdpAddress{from.host(), from.port()}.AsSource());
  entry.record.time_ns = google::protobuf::util::TimeUtil::TimestampToNanoseconds(packet.time());
  return entry;
}

absl::Status CopyPackets(ResponseStream<v1::SniffResponse>& stream, recording::PcapWriter& file,
                         uint64_t count, uint64_t& missed) {
  while (file.frame_count() < count) {
    RDMAD_ASSIGN_OR_RETURN(const v1::SniffResponse response, stream.Read());
    missed += response.missed_count();
    std::vector<recording::Entry> entries;
    for (const auto& packet : response.packets()) {
      if (file.frame_count() + entries.size() == count) break;
      RDMAD_ASSIGN_OR_RETURN(entries.emplace_back(), EntryOfPacket(packet));
    }
    RDMAD_RETURN_IF_ERROR(file.Append(entries, {}, absl::OkStatus));
  }
  return absl::OkStatus();
}

absl::Status RunSniff(const Session& session, const SniffFlags& flags) {
  const auto stream = session.client.Sniff(flags.name);
  const Interrupt interrupt([&] { stream->Cancel(); });
  RDMAD_RETURN_IF_ERROR(stream->Read().status());
  RDMAD_ASSIGN_OR_RETURN(recording::Disk disk, recording::Disk::Start());
  RDMAD_ASSIGN_OR_RETURN(const auto file, recording::PcapWriter::Open(flags.file, disk));
  std::cerr << "sniffing " << flags.name << std::endl;
  uint64_t missed = 0;
  const absl::Status copied = CopyPackets(*stream, *file, flags.count, missed);
  if (session.json) {
    std::cout << Json{{"packetCount", file->frame_count()}, {"missedCount", missed}}.dump() << "\n";
  } else {
    std::cout << "wrote " << file->frame_count() << " packets, and missed " << missed << "\n";
  }
  return absl::IsCancelled(copied) && interrupt.happened() ? absl::OkStatus() : copied;
}

}  // namespace

Command SniffCommand() {
  const auto flags = std::make_shared<SniffFlags>();
  return {
      "sniff",
      "Write the soft engine's packets to and from an endpoint as pcap",
      {NameArgument([=](auto& name) { flags->name = name; }),
       FileArgument("The pcap file", [=](auto& path) { flags->file.path = path; }),
       NumberFlag("--count", "Stop after so many packets (default: at Ctrl-C)", kPositive64,
                  [=](auto n) { flags->count = n; }),
       Switch("--overwrite", "Replace FILE if it exists", [=] { flags->file.overwrite = true; })},
      [=](const Session& session) { return RunSniff(session, *flags); }};
}

}  // namespace rdmad::cli
