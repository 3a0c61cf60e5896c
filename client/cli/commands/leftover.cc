#include "client/cli/commands/leftover.h"

#include <algorithm>

#include "base/crc32.h"
#include "base/files.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/output/format.h"
#include "config/kept_endpoint.h"
#include "recording/writer.h"
#include "ring/payloads.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

constexpr size_t kLongestProblemBytes = 64 << 10;
constexpr size_t kFramesAtOnce = 512;
constexpr size_t kBytesAtOnce = 8 << 20;

state::Path RegionPathOf(const Leftover& leftover) {
  return leftover.settings && leftover.settings->last().has_region()
             ? leftover.folder.path / config::RegionFileOf(*leftover.settings)
             : state::FileOf(leftover.folder.path, leftover.id, state::kRegion);
}

recording::Entry EntryAt(const ring::Batch& batch, size_t i, std::span<const std::byte> payload) {
  const auto& [sequence, frame] = batch.rows[i];
  recording::Entry entry{
      .record = {.sequence = sequence,
                 .time_ns = frame.receive_time_ns,
                 .immediate = frame.immediate,
                 .channel = frame.channel,
                 .integrity = static_cast<uint8_t>(frame.integrity),
                 .flags = frame.has_immediate ? recording::IndexRecord::kHasImmediate : uint8_t{},
                 .tail = {.kind = static_cast<uint8_t>(frame.kind)}},
      .payload = payload};
  if (!batch.sources.empty()) entry.record.set_source(batch.sources[i]);
  if (!batch.metadata.empty()) entry.record.set_metadata(batch.metadata[i]);
  const size_t record_bytes = batch.image_records.size() / batch.rows.size();
  entry.image_record = std::span(batch.image_records).subspan(i * record_bytes, record_bytes);
  return entry;
}

}  // namespace

Leftover Leftover::Of(const state::Folder& folder, uint64_t id) {
  Leftover leftover{.folder = folder,
                    .id = id,
                    .name = std::to_string(id),
                    .pending = state::Pending::Of(folder.path, id)};
  const absl::StatusOr<v1::KeptEndpoint> settings = config::ReadKeptEndpoint(folder.path, id);
  if (settings.ok() && CheckEndpointName("name", settings->request().name()).ok()) {
    leftover.settings = *settings;
    leftover.name = settings->request().name();
  }
  for (const state::Path& file :
       {state::FileOf(folder.path, id, state::kSlots), RegionPathOf(leftover)}) {
    std::error_code missing;
    const uint64_t bytes = std::filesystem::file_size(file, missing);
    if (!missing) leftover.memory_bytes += bytes;
  }
  absl::Status fault = leftover.pending.fault;
  fault.Update(settings.status());
  const state::Path aside = state::FileOf(folder.path, id, state::kSetAside);
  leftover.problem =
      Printable(ReadSmallFile(aside, kLongestProblemBytes).value_or(std::string(fault.message())));
  return leftover;
}

absl::Status Leftover::Save(const state::Path& path, LossTally& losses) const {
  RDMAD_RETURN_IF_ERROR(pending.fault);
  const ring::View& view = pending.ring.value().view;
  std::unique_ptr<state::Mapped> region;
  if (view.shape().page_count > 0) {
    RDMAD_ASSIGN_OR_RETURN(region, state::Mapped::Open(RegionPathOf(*this), /*writable=*/false));
    if (region->bytes().size() / view.shape().page_bytes < view.shape().page_count) {
      return state::Corrupt(RegionPathOf(*this), "it is cut short");
    }
  }
  // Its marks know nothing of another endpoint's peer, nor of a device's last WRITEs.
  const bool doubts_pages = !settings || !settings->last().region().name().empty() ||
                            (settings->last().engine() == v1::Endpoint::VERBS &&
                             settings->last().transport() == v1::Endpoint::UC);
  RDMAD_ASSIGN_OR_RETURN(recording::Disk disk, recording::Disk::Start());
  recording::Writer::Options options{.path = path, .endpoint_name = name, .endpoint_id = id};
  if (settings && settings->last().has_layout())
    options.contents.layout = FormatJson(settings->last().layout());
  RDMAD_ASSIGN_OR_RETURN(const auto writer,
                         recording::Writer::Open(recording::RogueFormat(), options, disk));
  ring::Cursor cursor;
  ring::Reader reader(view, cursor,
                      {.first_sequence = pending.first,
                       .is_new = false,
                       .is_lossless = true,
                       .is_waited_for = true,
                       .channels = std::bitset<Frame::kChannelCount>().set()},
                      "");
  const ring::Payloads payloads(view, pending.ring->slots,
                                region != nullptr ? region->bytes() : std::span<std::byte>(),
                                Crc32OfWhole);
  ring::CheckedReader checked(reader, payloads);
  ring::Batch batch;
  std::string copies;
  do {
    checked.ReadCopies(batch, kFramesAtOnce, kBytesAtOnce, /*flush=*/true, copies);
    std::vector<recording::Entry> entries;
    std::span<const std::byte> rest = std::as_bytes(std::span(copies));
    for (size_t i = 0; i < batch.rows.size(); ++i) {
      Frame& frame = batch.rows[i].frame;
      if (frame.kind == FrameKind::kPage && doubts_pages) {
        frame.integrity = IntegrityAfter(PageState::kDoubted, frame.integrity);
      }
      losses.AddDamaged(frame.integrity == Integrity::kDamaged);
      entries.push_back(EntryAt(batch, i, rest.first(frame.payload_length())));
      rest = rest.subspan(frame.payload_length());
    }
    for (const Event& event : batch.events) losses.Add(event);
    RDMAD_RETURN_IF_ERROR(writer->Append(entries, batch.events, [&] {
      return reader.is_dismissed() ? absl::AbortedError("a daemon has taken it over meanwhile")
                                   : absl::OkStatus();
    }));
  } while (!batch.rows.empty());
  return writer->Sync();
}

}  // namespace rdmad::cli
