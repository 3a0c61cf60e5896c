#include "recording/reader.h"

#include "base/status.h"
#include "recording/pcap_reader.h"

namespace rdmad::recording {
namespace {

// The index of a link like "latest.dat" is beside the file that it points to.
Path FollowToIndex(const Path& data) {
  std::error_code error;
  const Path target = std::filesystem::canonical(data, error);
  return !Exists(IndexPath(data)) && !error && Exists(IndexPath(target)) ? target : data;
}

// Rogue's format has no magic, so any other file would pass for a damaged recording.
absl::Status CheckIsNoOtherFormat(const Path& path) {
  if (!Exists(path) || Exists(IndexPath(path))) return absl::OkStatus();
  if (IsPcap(path)) {
    return absl::InvalidArgumentError(
        QuotePath(path) + " is a packet capture and no recording; read it with capinfos or tshark");
  }
  for (const char* ending : {".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip"}) {
    if (path.extension() != ending) continue;
    return absl::InvalidArgumentError(QuotePath(path) +
                                      " is named as a compressed file; unpack it first");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Reader>> Reader::Open(const Path& path, bool read_payloads,
                                                     Findings::OnEvent on_event) {
  RDMAD_RETURN_IF_ERROR(CheckIsNoOtherFormat(path));
  std::unique_ptr<Reader> reader(new Reader(path, read_payloads, std::move(on_event)));
  if (!Exists(path)) reader->parts_left_ = FindParts(path);
  // An index whose data is gone shows that the recording was longer.
  if (!reader->parts_left_.empty()) {
    const Path next = PartPath(path, *reader->parts_left_.rbegin() + 1);
    if (Exists(IndexPath(next)) && !Exists(next)) {
      reader->findings_.AddDamage(next, 0, "this part is missing");
    }
  }
  if (reader->parts_left_.empty()) reader->parts_left_ = {0};
  RDMAD_RETURN_IF_ERROR(reader->OpenNextPart());
  return reader;
}

absl::StatusOr<std::optional<RecordedFrame>> Reader::Next() {
  while (true) {
    auto frame = part_->Next();
    if (!frame.ok() || *frame || parts_left_.empty()) return frame;
    RDMAD_RETURN_IF_ERROR(OpenNextPart());
  }
}

absl::Status Reader::OpenNextPart() {
  const uint32_t expected = number_ + 1;
  number_ = parts_left_.extract(parts_left_.begin()).value();
  // Parts before the first that is here may have been moved away on purpose.
  if (part_count_++ > 0 && number_ != expected) {
    findings_.AddDamage(PartPath(path_, expected), 0, "this part is missing");
    findings_.Follow(std::nullopt);
  }
  const Path path = PartPath(path_, number_);
  RDMAD_ASSIGN_OR_RETURN(part_, PartReader::Open(FollowToIndex(path), read_payloads_, findings_));
  if (!header_) header_ = part_->header();
  if (part_->header() && part_->header()->endpoint_id != header_->endpoint_id) {
    findings_.AddDamage(path, 0, "this part is from another recording");
    findings_.Follow(std::nullopt);
  }
  return absl::OkStatus();
}

}  // namespace rdmad::recording
