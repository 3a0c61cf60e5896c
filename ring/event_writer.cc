#include "ring/event_writer.h"

#include <algorithm>
#include <bit>

namespace rdmad::ring {

void EventWriter::Add(uint64_t sequence, const News& news) {
  constexpr auto kRelease = std::memory_order_release;
  Header& header = *view_.header;
  if (std::exchange(sequence_, sequence) != sequence) {
    first_open_ = end_;
    lost_earlier_ = lost_total_;
  }
  lost_total_ += news.lost_count;

  Cause& cause = causes_[news.cause];
  const bool text_varies = news.kind == EventKind::kFailed || news.kind == EventKind::kBlocked;
  // One that is half way round is written again, so that it outlasts this entry's readers.
  if (text_varies || cause.text == 0 || last_text_ - cause.text >= Text::kCount / 2) {
    cause.text = WriteText(news);
  }

  const bool is_new = cause.entry_end <= first_open_;
  if (is_new) {
    cause.entry_end = end_ + 1;
    header.events_begun.store(end_ + 1, kRelease);
  }
  EventEntry& entry = view_.event(cause.entry_end - 1);
  if (is_new) {
    entry.sequence.store(sequence, kRelease);
    entry.lost_earlier.store(lost_earlier_, kRelease);
    entry.kind.store(news.kind, kRelease);
    entry.is_first.store(end_ == first_open_, kRelease);
  }
  entry.text.store(cause.text, kRelease);
  entry.time_ns.store(news.time_ns, kRelease);
  entry.certainty.store(is_new ? news.certainty : std::max(news.certainty, entry.certainty.load()),
                        kRelease);
  entry.lost_count.store((is_new ? 0 : entry.lost_count.load()) + news.lost_count, kRelease);
  entry.repeat_count.store((is_new ? 0 : entry.repeat_count.load()) + 1, kRelease);
  if (is_new) header.event_end.store(++end_, kRelease);

  if (news.kind == EventKind::kFailed) header.failure.store(cause.entry_end, kRelease);
  if (news.kind == EventKind::kReset) header.failure.store(0, kRelease);
  (is_new || news.kind != EventKind::kDropped ? has_news_ : has_more_) = true;
}

uint32_t EventWriter::WriteText(const News& news) {
  std::array<char, Text::kBytes> bytes{};
  size_t used = news.reason.copy(bytes.data(), bytes.size() / 4) + 1;
  for (const std::string_view part : news.text) {
    used += part.copy(&bytes[used], bytes.size() - 1 - used);
  }
  if (++last_text_ == 0) ++last_text_;
  Text& text = view_.texts[last_text_ % Text::kCount];
  text.number.store(0, std::memory_order_release);
  const auto words = std::bit_cast<std::array<uint64_t, Text::kBytes / 8>>(bytes);
  for (size_t i = 0; i < words.size(); ++i)
    text.words[i].store(words[i], std::memory_order_release);
  text.number.store(last_text_, std::memory_order_release);
  return last_text_;
}

bool EventWriter::Announce() {
  has_news_ = has_more_ = false;
  ++view_.header->news;
  return true;
}

}  // namespace rdmad::ring
