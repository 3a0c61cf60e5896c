#include "recording/pcap_writer.h"

#include <pcap/pcap.h>

#include <cstdio>

#include "base/status.h"
#include "base/udp_headers.h"
#include "recording/pcap_reader.h"

namespace rdmad::recording {
namespace {

// tcpdump's, and more than any datagram.
constexpr int kSnapshotBytes = 262144;
constexpr size_t kMostBytesPerWrite = 256 << 10;
constexpr int64_t kNanosInSecond = 1'000'000'000;

ssize_t AppendToVector(void* vector, const char* data, size_t size) {
  auto& bytes = *static_cast<std::vector<std::byte>*>(vector);
  const auto more = std::as_bytes(std::span(data, size));
  bytes.insert(bytes.end(), more.begin(), more.end());
  return static_cast<ssize_t>(size);
}

}  // namespace

absl::StatusOr<std::unique_ptr<PcapWriter>> PcapWriter::Open(Options options, Disk& disk) {
  if (!options.path.has_filename()) {
    return absl::InvalidArgumentError(QuotePath(options.path) + " names no file; give one");
  }
  std::unique_ptr<PcapWriter> writer(new PcapWriter(std::move(options), disk));
  RDMAD_RETURN_IF_ERROR(writer->StartEncoder());
  RDMAD_RETURN_IF_ERROR(writer->ClearTheWay());
  RDMAD_RETURN_IF_ERROR(writer->StartPart(writer->options_.rotate_bytes ? 1 : 0));
  return writer;
}

absl::Status PcapWriter::StartEncoder() {
  format_.reset(
      pcap_open_dead_with_tstamp_precision(DLT_EN10MB, kSnapshotBytes, PCAP_TSTAMP_PRECISION_NANO));
  FILE* const stream =
      format_ != nullptr ? fopencookie(&encoded_, "w", {.write = AppendToVector}) : nullptr;
  if (stream != nullptr) {
    setvbuf(stream, nullptr, _IONBF, 0);
    dumper_.reset(pcap_dump_fopen(format_.get(), stream));
  }
  if (dumper_ == nullptr) return SystemError(ENOMEM, "cannot set up libpcap");
  file_header_ = encoded_;
  return absl::OkStatus();
}

absl::Status PcapWriter::ClearTheWay() const {
  std::vector<Path> existing;
  if (options_.rotate_bytes) {
    for (const uint32_t part : FindParts(options_.path)) {
      existing.push_back(PartPath(options_.path, part));
    }
  } else if (Exists(options_.path)) {
    existing.push_back(options_.path);
  }
  for (const Path& path : existing) {
    if (!options_.overwrite) {
      return absl::AlreadyExistsError(QuotePath(path) +
                                      " exists; replace it with --overwrite, or name another file");
    }
    RDMAD_ASSIGN_OR_RETURN(const File file, File::Open(path, File::Mode::kUpdate));
    RDMAD_RETURN_IF_ERROR(file.Lock());
    // The user has named FILE, and FILE.2024 may be something else.
    if (Exists(IndexPath(path)) || (path != options_.path && !IsPcap(path))) {
      return absl::AlreadyExistsError(
          QuotePath(path) + " exists, and is no pcap file; move it away, or name another file");
    }
  }
  for (const Path& path : existing) RDMAD_RETURN_IF_ERROR(RemoveFile(path));
  return absl::OkStatus();
}

absl::Status PcapWriter::StartPart(uint32_t number) {
  RDMAD_ASSIGN_OR_RETURN(File file,
                         File::Open(PartPath(options_.path, number), File::Mode::kCreate));
  absl::Status started = file.Lock();
  if (started.ok()) started = file.Write(0, std::span(file_header_));
  if (!started.ok()) {
    unlink(file.path().c_str());
    return started;
  }
  file_ = std::make_shared<File>(std::move(file));
  disk().syncer->Add({nullptr, 0, [made = file_] { return made->SyncFolder(); }});
  part_ = number;
  file_bytes_ = file_header_.size();
  return absl::OkStatus();
}

absl::Status PcapWriter::Append(std::span<const Entry> entries, std::span<const Event> /*events*/,
                                const Confirm& confirm) {
  RDMAD_RETURN_IF_ERROR(disk().syncer->status());
  while (!entries.empty()) {
    RDMAD_ASSIGN_OR_RETURN(const size_t count, EncodeFitting(entries));
    if (count == 0) {
      RDMAD_RETURN_IF_ERROR(StartPart(part_ + 1));
      continue;
    }
    RDMAD_RETURN_IF_ERROR(confirm());
    RDMAD_RETURN_IF_ERROR(WriteEncoded());
    frame_count_ += count;
    end_sequence_ = entries[count - 1].record.sequence + 1;
    entries = entries.subspan(count);
    disk().syncer->Add({file_.get(), end_sequence_, [file = file_] { return file->Sync(); }});
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> PcapWriter::EncodeFitting(std::span<const Entry> entries) {
  encoded_.clear();
  size_t count = 0;
  for (; count < entries.size() && encoded_.size() < kMostBytesPerWrite; ++count) {
    const size_t before = encoded_.size();
    RDMAD_RETURN_IF_ERROR(Encode(entries[count]));
    const bool first_in_part = file_bytes_ + before == file_header_.size();
    if (!first_in_part &&
        file_bytes_ + encoded_.size() > options_.rotate_bytes.value_or(UINT64_MAX)) {
      encoded_.resize(before);
      break;
    }
  }
  return count;
}

absl::Status PcapWriter::Encode(const Entry& entry) {
  const IndexRecord& record = entry.record;
  const std::optional<DatagramSource> source = record.source();
  if (!source || (!entry.destination && record.channel >= options_.destinations.size())) {
    return absl::InternalError("a frame is no datagram; check that the server is rdmad");
  }
  udp::BuildFrame(UdpAddress::Of(*source),
                  entry.destination ? *entry.destination : options_.destinations[record.channel],
                  entry.payload, packet_);
  const auto length = static_cast<bpf_u_int32>(packet_.size());
  // At this precision, the field for microseconds has nanoseconds.
  const pcap_pkthdr header{.ts = {record.time_ns / kNanosInSecond, record.time_ns % kNanosInSecond},
                           .caplen = length,
                           .len = length};
  pcap_dump(reinterpret_cast<u_char*>(dumper_.get()), &header,
            reinterpret_cast<const u_char*>(packet_.data()));
  return absl::OkStatus();
}

absl::Status PcapWriter::WriteEncoded() {
  absl::Status written = file_->Write(file_bytes_, std::span(encoded_));
  if (written.ok()) {
    file_bytes_ += encoded_.size();
  } else {
    file_->Truncate(file_bytes_).IgnoreError();
  }
  return written;
}

}  // namespace rdmad::recording
