// A reader that the writer does not wait for copies first and checks afterwards. Those reads race
// on purpose, so the race detector is told to look away.
#pragma once

#ifdef __SANITIZE_THREAD__
extern "C" void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" void AnnotateIgnoreReadsEnd(const char* file, int line);
#endif

namespace rdmad::ring {

template <typename Read>
void ReadRacily(bool is_racy, Read read) {
#ifdef __SANITIZE_THREAD__
  if (is_racy) AnnotateIgnoreReadsBegin(__FILE__, __LINE__);
  read();
  if (is_racy) AnnotateIgnoreReadsEnd(__FILE__, __LINE__);
#else
  static_cast<void>(is_racy);
  read();
#endif
}

}  // namespace rdmad::ring
