#include "client/recording/writer.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "dataplane/base/status.h"

namespace rdmad::recording {
namespace {

absl::Status Remove(const Path& data) {
  // The index first: an empty data file without one is what a crash leaves anyway.
  for (const Path& path : {IndexPath(data), data}) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) {
      return SystemError(errno, "cannot remove " + QuotePath(path), "name another file");
    }
  }
  return absl::OkStatus();
}

absl::Status InTheWay(const Path& path, std::string_view cure) {
  return absl::AlreadyExistsError(absl::StrFormat("%s exists; %s", QuotePath(path), cure));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Writer>> Writer::Open(Options options) {
  if (!options.path.has_filename()) {
    return absl::InvalidArgumentError(QuotePath(options.path) + " names no file; give one");
  }
  std::unique_ptr<Writer> writer(new Writer(std::move(options)));
  const Options& own = writer->options_;
  if (own.if_exists == IfExists::kResume) RDMAD_RETURN_IF_ERROR(writer->Resume());
  if (writer->part_ != nullptr) return writer;
  if (own.if_exists == IfExists::kOverwrite) RDMAD_RETURN_IF_ERROR(writer->RemoveExisting());

  if (const std::set<uint32_t> existing = writer->ExistingParts(); !existing.empty()) {
    return InTheWay(PartPath(own.path, *existing.begin()),
                    "go on with --resume, replace it with --overwrite, or name another file");
  }
  const uint32_t first = own.rotate_bytes ? 1 : 0;
  if (const Path index = IndexPath(PartPath(own.path, first)); Exists(index)) {
    return InTheWay(index, "its data file is gone, so remove it, or name another file");
  }
  RDMAD_RETURN_IF_ERROR(writer->StartPart(first));
  return writer;
}

std::set<uint32_t> Writer::ExistingParts() const {
  std::set<uint32_t> parts;
  if (options_.rotate_bytes) parts = FindParts(options_.path);
  // It would hide the parts of a rotated recording from readers.
  if (Exists(options_.path)) parts.insert(0);
  return parts;
}

absl::Status Writer::RemoveExisting() const {
  const std::set<uint32_t> parts = ExistingParts();
  for (const uint32_t number : parts) {
    const Path path = PartPath(options_.path, number);
    RDMAD_ASSIGN_OR_RETURN(const File data, File::Open(path, File::Mode::kUpdate));
    RDMAD_RETURN_IF_ERROR(data.Lock());
    if (number == 0) continue;
    // The user has named FILE, and FILE.2024 may be something else.
    const absl::StatusOr<File> index = File::Open(IndexPath(path), File::Mode::kRead);
    const auto header = index.ok() ? ReadIndexHeader(*index).value_or(std::nullopt) : std::nullopt;
    if (!header || header->part != number) {
      return InTheWay(path, "it is no part of a recording, so move it away, or name another file");
    }
  }
  for (const uint32_t number : parts)
    RDMAD_RETURN_IF_ERROR(Remove(PartPath(options_.path, number)));
  return Remove(PartPath(options_.path, options_.rotate_bytes ? 1 : 0));
}

absl::Status Writer::Resume() {
  std::set<uint32_t> parts = ExistingParts();
  if (options_.rotate_bytes && parts.contains(0)) {
    return InTheWay(options_.path, "it was not rotated, so resume it without --rotate");
  }
  if (!options_.rotate_bytes && parts.empty() && !FindParts(options_.path).empty()) {
    return InTheWay(PartPath(options_.path, *FindParts(options_.path).begin()),
                    "resume a rotated recording with --rotate");
  }
  for (; !parts.empty(); parts.erase(*parts.rbegin())) {
    const uint32_t number = *parts.rbegin();
    const Path path = PartPath(options_.path, number);
    RDMAD_ASSIGN_OR_RETURN(auto part, PartWriter::Reopen(path, options_.sync));
    if (part == nullptr) {
      RDMAD_RETURN_IF_ERROR(Remove(path));
      continue;
    }
    RDMAD_RETURN_IF_ERROR(CheckBelongs(*part, number));
    RDMAD_ASSIGN_OR_RETURN(cut_, part->CutTornTail(options_.longest_frame, options_.kept_from));
    part_ = std::move(part);
    break;
  }
  return absl::OkStatus();
}

absl::Status Writer::CheckBelongs(const PartWriter& part, uint32_t number) const {
  const IndexHeader& header = part.header();
  const std::string what = "cannot resume " + QuotePath(part.path());
  if (const std::string name = EndpointNameOf(header); name != options_.endpoint_name) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s: it is a recording of endpoint \"%s\", not \"%s\"; name another file",
                        what, name, options_.endpoint_name));
  }
  if (header.endpoint_id != options_.endpoint_id) {
    return absl::FailedPreconditionError(absl::StrFormat(
        "%s: it is from another daemon, or the daemon was restarted or the endpoint created again "
        "(its id was %d and is %d), so the sequence numbers do not carry on; name another file",
        what, header.endpoint_id, options_.endpoint_id));
  }
  // The next part exists only if a recorder has moved on to it since the folder was listed.
  if (header.part != number || (number > 0 && Exists(PartPath(options_.path, number + 1)))) {
    return absl::FailedPreconditionError(
        absl::StrFormat("%s: it is not the end of this recording; give the name and --rotate that "
                        "it was recorded with, once no other recorder is at work",
                        what));
  }
  return absl::OkStatus();
}

absl::Status Writer::StartPart(uint32_t number) {
  IndexHeader header{.part = number, .endpoint_id = options_.endpoint_id};
  options_.endpoint_name.copy(header.endpoint_name.data(), header.endpoint_name.size());
  if (part_ != nullptr) {
    header.earlier_frames = part_->frame_count();
    header.earlier_end_sequence = part_->end_sequence();
  }
  RDMAD_ASSIGN_OR_RETURN(
      part_, PartWriter::Create(PartPath(options_.path, number), header, options_.sync));
  return absl::OkStatus();
}

absl::Status Writer::Append(std::span<const Entry> entries,
                            const std::function<absl::Status()>& confirm) {
  while (!entries.empty() && entries.front().record.sequence < end_sequence()) {
    entries = entries.subspan(1);
  }
  size_t most = PartWriter::kMostFrames;
  while (!entries.empty()) {
    const size_t count = std::min(most, CountFitting(entries));
    if (count == 0) {
      RDMAD_RETURN_IF_ERROR(StartPart(part_->header().part + 1));
    } else if (absl::Status written = part_->Append(entries.first(count), confirm); written.ok()) {
      entries = entries.subspan(count);
    } else if (absl::IsResourceExhausted(written) && count > 1) {
      // A full disk may have room for some.
      most = count / 2;
    } else {
      return written;
    }
  }
  return absl::OkStatus();
}

size_t Writer::CountFitting(std::span<const Entry> entries) const {
  const uint64_t part_limit = options_.rotate_bytes.value_or(UINT64_MAX);
  size_t count = 0;
  uint64_t bytes = 0;
  for (; count < std::min(entries.size(), PartWriter::kMostFrames); ++count) {
    bytes += sizeof(RogueHeader) + entries[count].payload.size();
    const bool first_in_part = count == 0 && part_->data_bytes() == 0;
    if (!first_in_part && part_->data_bytes() + bytes > part_limit) break;
    if (count > 0 && bytes > PartWriter::kMostBytes) break;
  }
  return count;
}

}  // namespace rdmad::recording
