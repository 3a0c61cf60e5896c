#include "recording/hdf5/schema.h"

#include <google/protobuf/util/json_util.h>

#include "base/status.h"
#include "base/text.h"
#include "profiles/formats.h"
#include "recording/hdf5/types.h"
#include "rpc/conversions.h"

namespace rdmad::recording::hdf5 {
namespace {

// Small frames share a chunk of about this size.
constexpr uint64_t kChunkBytes = 256 << 10;
constexpr uint64_t kColumnChunkBytes = 16 << 10;
constexpr size_t kReasonBytes = 64;
constexpr size_t kEventTextBytes = Schema::kEventBytes - kReasonBytes - 38;
constexpr size_t kSenderMetadataBytes = offsetof(FrameMetadata, frame_number) + sizeof(uint32_t);
constexpr uint32_t kMostMaskedPackets = 1 << 18;
constexpr uint32_t kLongestRawHeader = 1 << 16;

class RowWriter {
 public:
  explicit RowWriter(std::span<std::byte> row) : row_(row) {}

  void PutBytes(const void* bytes, size_t count) {
    std::memcpy(&row_[used_], bytes, count);
    used_ += count;
  }
  template <typename T>
  void Put(T value) {
    PutBytes(&value, sizeof(value));
  }
  // The row must have been zeroed.
  void PutText(std::string_view text, size_t room) {
    text.copy(reinterpret_cast<char*>(&row_[std::exchange(used_, used_ + room)]), room);
  }
  void Seal() { Put(Checksum(row_.first(used_))); }

 private:
  const std::span<std::byte> row_;
  size_t used_ = 0;
};

class RowReader {
 public:
  explicit RowReader(std::span<const std::byte> row) : row_(row) {}

  bool is_sealed() const {
    return RowReader(row_.last(sizeof(uint32_t))).Get<uint32_t>() ==
           Checksum(row_.first(row_.size() - sizeof(uint32_t)));
  }
  void GetBytes(void* bytes, size_t count) {
    std::memcpy(bytes, &row_[used_], count);
    used_ += count;
  }
  template <typename T>
  T Get() {
    T value{};
    GetBytes(&value, sizeof(value));
    return value;
  }
  std::string GetText(size_t room) {
    std::string text(room, '\0');
    GetBytes(text.data(), room);
    return Printable(text.substr(0, text.find('\0')));
  }

 private:
  const std::span<const std::byte> row_;
  size_t used_ = 0;
};

absl::StatusOr<v1::Layout> ParseLayout(const std::string& json) {
  v1::Layout layout;
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if ((!json.empty() &&
       !google::protobuf::util::JsonStringToMessage(json, &layout, options).ok()) ||
      layout.packet_count() > kMostMaskedPackets || layout.header_bytes() > kLongestRawHeader) {
    return absl::DataLossError("the recording's dtype and shape are corrupt");
  }
  return layout;
}

Series::Shape EventsShape() {
  return {.path = "/entry/rdmad/events",
          .type = CompoundType({{"sequence", H5T_STD_U64LE},
                                {"time_ns", H5T_STD_I64LE},
                                {"lost_count", H5T_STD_U64LE},
                                {"repeat_count", H5T_STD_U64LE},
                                {"kind", H5T_STD_U8LE},
                                {"certainty", H5T_STD_U8LE},
                                {"reason", TextType(kReasonBytes)},
                                {"text", TextType(kEventTextBytes)},
                                {"seal", H5T_STD_U32LE}}),
          .rows_per_chunk = kColumnChunkBytes / Schema::kEventBytes,
          .description = "what has happened before the frame with that sequence number"};
}

}  // namespace

absl::StatusOr<Schema> Schema::Of(const Contents& contents) {
  CatchFailures();
  RDMAD_ASSIGN_OR_RETURN(const v1::Layout layout, ParseLayout(contents.layout));
  RDMAD_ASSIGN_OR_RETURN(const ArrayFormat array,
                         profiles::ParseArray(layout.dtype(), layout.shape()));
  Schema self;
  self.image_ = RecordLayoutOf(layout);
  const bool has_images = layout.packet_count() > 0;
  self.has_frame_numbers_ = contents.has_frame_numbers || has_images;
  self.has_sources_ = contents.has_sources;
  self.has_sender_metadata_ = contents.has_sender_metadata;
  const bool is_compressed = contents.is_compressed;
  if ((self.array_bytes_ = array.bytes()) > 0) {
    self.arrays_ = {"/entry/data/data",
                    TypeOf(array),
                    {array.shape.begin(), array.shape.end()},
                    is_compressed ? 1 : std::max<uint64_t>(kChunkBytes / array.bytes(), 1),
                    is_compressed};
  }
  if (!self.arrays_ ||
      contents.longest_frame > array.bytes() + (has_images ? self.image_.bytes() : 0)) {
    self.stream_ = {self.arrays_ ? "/entry/rdmad/rest" : "/entry/data/data",
                    CopyOf(H5T_STD_U8LE),
                    {},
                    kChunkBytes,
                    is_compressed};
    self.stream_->description = self.arrays_ ? "what frames have after their arrays, from offset on"
                                             : "frame i is data[offset[i]:offset[i] + length[i]]";
  }
  self.events_ = EventsShape();

  self.AddColumn("/entry/data/sequence", CopyOf(H5T_STD_U64LE), "the endpoint's count of frames");
  self.AddColumn("/entry/data/receive_time_ns", CopyOf(H5T_STD_I64LE), "since the Unix epoch");
  self.columns_.back().units = "ns";
  self.AddColumn("/entry/data/length", CopyOf(H5T_STD_U32LE), "in bytes");
  self.AddColumn("/entry/data/integrity", CopyOf(H5T_STD_U8LE),
                 "1 is VERIFIED, 2 DAMAGED, and 3 UNKNOWN");
  if (self.stream_) self.AddColumn("/entry/data/offset", CopyOf(H5T_STD_U64LE), "in bytes");
  if (self.has_frame_numbers_) {
    self.AddColumn("/entry/data/frame_number", CopyOf(H5T_STD_U64LE), "the sender's");
  }
  if (has_images)
    self.AddImageColumns({layout.header_fields().begin(), layout.header_fields().end()});
  if (self.has_sender_metadata_) {
    self.AddColumn("/entry/data/sender_time_ns", CopyOf(H5T_STD_I64LE), "by the sender's clock");
    self.columns_.back().units = "ns";
    self.AddColumn("/entry/rdmad/sender_metadata", CompoundType({{"seconds", H5T_STD_U64LE},
                                                                 {"written_bytes", H5T_STD_U64LE},
                                                                 {"nanoseconds", H5T_STD_U32LE},
                                                                 {"flags", H5T_STD_U32LE},
                                                                 {"psn", H5T_STD_U32LE},
                                                                 {"crc", H5T_STD_U32LE},
                                                                 {"frame_number", H5T_STD_U32LE}}));
  }
  if (self.has_sources_) {
    const hsize_t address_bytes = sizeof(DatagramSource::address);
    self.AddColumn(
        "/entry/rdmad/source",
        CompoundType({{"address", Handle(H5Tarray_create2(H5T_STD_U8LE, 1, &address_bytes))},
                      {"port", H5T_STD_U16LE}}));
  }
  self.AddColumn("/entry/rdmad/frames", CompoundType({{"immediate", H5T_STD_U32LE},
                                                      {"has_immediate", BoolType()},
                                                      {"kind", H5T_STD_U8LE},
                                                      {"channel", H5T_STD_U16LE},
                                                      {"checksum", H5T_STD_U32LE},
                                                      {"seal", H5T_STD_U32LE}}));
  RDMAD_RETURN_IF_ERROR(TakeFailure("lay out", "a recording"));
  return self;
}

void Schema::AddColumn(std::string path, Handle type, std::string description, hsize_t width) {
  Series::Shape shape{
      .path = std::move(path), .type = std::move(type), .description = std::move(description)};
  if (width > 0) shape.lengths = {width};
  const uint64_t bytes = std::max<uint64_t>(shape.row_bytes(), 1);
  shape.rows_per_chunk = std::max<uint64_t>(kColumnChunkBytes / bytes, 1);
  row_bytes_ += bytes;
  columns_.push_back(std::move(shape));
}

void Schema::AddImageColumns(const std::vector<std::string>& fields) {
  AddColumn("/entry/data/packet_mask", BoolType(), "true for each packet that came",
            image_.packet_count);
  Members members;
  for (const std::string& name : fields) members.emplace_back(name, H5T_STD_U64LE);
  if (!members.empty()) {
    AddColumn("/entry/rdmad/header", CompoundType(members), "of the packet that came first");
  }
  if (image_.header_bytes > 0) {
    AddColumn("/entry/rdmad/raw_header", CopyOf(H5T_STD_U8LE), "", image_.header_bytes);
  }
}

std::vector<const Series::Shape*> Schema::All() const {
  std::vector<const Series::Shape*> all = {&events_};
  if (arrays_) all.push_back(&*arrays_);
  if (stream_) all.push_back(&*stream_);
  for (const Series::Shape& column : columns_) all.push_back(&column);
  return all;
}

void Schema::Pack(const Entry& entry, uint64_t offset, std::span<std::byte> row) const {
  const IndexRecord& record = entry.record;
  RowWriter out(row);
  out.Put(record.sequence);
  out.Put(record.time_ns);
  out.Put<uint32_t>(entry.payload.size());
  // Its row has zeros that were never sent.
  out.Put(entry.IsShorterThan(array_bytes_) ? static_cast<uint8_t>(Integrity::kDamaged)
                                            : record.integrity);
  if (stream_) out.Put(offset);
  if (has_frame_numbers_) out.Put(entry.frame_number.value_or(0));
  if (image_.packet_count > 0) {
    const std::vector<std::byte> none(entry.image_record.size() < image_.bytes() ? image_.bytes()
                                                                                 : 0);
    const ImageRecord image(image_, none.empty() ? entry.image_record.data() : none.data());
    for (uint32_t i = 0; i < image_.packet_count; ++i) out.Put(image.has_packet(i));
    for (uint32_t i = 0; i < image_.field_count; ++i) out.Put(image.field(i));
    out.PutBytes(image.header().data(), image.header().size());
  }
  if (has_sender_metadata_) {
    const FrameMetadata metadata = record.metadata().value_or(FrameMetadata());
    out.Put(metadata.seconds * 1'000'000'000 + metadata.nanoseconds);
    out.PutBytes(&metadata, kSenderMetadataBytes);
  }
  if (has_sources_) out.Put(record.source().value_or(DatagramSource()));
  out.Put(record.immediate);
  out.Put((record.flags & IndexRecord::kHasImmediate) != 0);
  out.Put(record.tail.kind);
  out.Put(record.channel);
  out.Put(Checksum(entry.payload));
  out.Seal();
}

std::optional<Schema::Unpacked> Schema::Unpack(std::span<const std::byte> row,
                                               std::vector<std::byte>& image_record) const {
  RowReader in(row);
  if (!in.is_sealed()) return std::nullopt;
  Unpacked found{.frame = {.indexed = true}};
  IndexRecord& record = found.frame.record;
  record.sequence = in.Get<uint64_t>();
  record.time_ns = in.Get<int64_t>();
  record.length = in.Get<uint32_t>();
  record.integrity = in.Get<uint8_t>();
  if (stream_) found.offset = in.Get<uint64_t>();
  if (has_frame_numbers_) found.frame.frame_number = in.Get<uint64_t>();
  image_record.assign(image_.packet_count > 0 ? image_.bytes() : 0, std::byte{0});
  if (!image_record.empty()) {
    RowWriter(image_record).Put(found.frame.frame_number.value_or(0));
    for (uint32_t i = 0; i < image_.packet_count; ++i) {
      image_record[image_.mask_offset() + i / 8] |= (in.Get<std::byte>() & std::byte{1}) << i % 8;
    }
    in.GetBytes(&image_record[image_.kFieldsOffset], image_.field_count * sizeof(uint64_t));
    in.GetBytes(image_record.data() + image_.header_offset(), image_.header_bytes);
  }
  FrameMetadata metadata;
  if (has_sender_metadata_) {
    in.Get<int64_t>();
    in.GetBytes(&metadata, kSenderMetadataBytes);
  }
  if (has_sources_) record.set_source(in.Get<DatagramSource>());
  record.immediate = in.Get<uint32_t>();
  record.flags |= IndexRecord::kHasMarkedHeader | (in.Get<uint8_t>() & IndexRecord::kHasImmediate);
  record.tail.kind = in.Get<uint8_t>();
  record.channel = in.Get<uint16_t>();
  record.checksum = in.Get<uint32_t>();
  if (has_sender_metadata_ && record.tail.kind == static_cast<uint8_t>(FrameKind::kPage)) {
    record.set_metadata(metadata);
  }
  if (!record.is_frame() || record.length > INT32_MAX) return std::nullopt;
  if (!image_record.empty()) record.set_image(image_record);
  record.length += image_record.size();
  return found;
}

Schema::EventRow Schema::Pack(const Event& event) {
  EventRow row{};
  RowWriter out(row);
  out.Put(event.sequence);
  out.Put(event.time_ns);
  out.Put(event.lost_count);
  out.Put(event.repeat_count);
  out.Put(event.kind);
  out.Put(event.certainty);
  out.PutText(event.reason, kReasonBytes);
  out.PutText(event.text, kEventTextBytes);
  out.Seal();
  return row;
}

std::optional<Event> Schema::Unpack(const EventRow& row) {
  RowReader in(row);
  if (!in.is_sealed()) return std::nullopt;
  Event event;
  event.sequence = in.Get<uint64_t>();
  event.time_ns = in.Get<int64_t>();
  event.lost_count = in.Get<uint64_t>();
  event.repeat_count = in.Get<uint64_t>();
  event.kind = in.Get<EventKind>();
  event.certainty = in.Get<Certainty>();
  event.reason = in.GetText(kReasonBytes);
  event.text = in.GetText(kEventTextBytes);
  return event;
}

}  // namespace rdmad::recording::hdf5
