// Prints each frame's sequence number and whether it is a repeat, and releases it by that number.
//
// Usage: member SERVER
#include <inttypes.h>
#include <rdmad/reader.h>
#include <stdio.h>

int main(int argc, char** argv) {
  const rdmad_reader_options options = {.server = argv[argc - 1], .group = "g"};
  char error[512];
  rdmad_reader* const reader = rdmad_reader_open("cam", &options, error, sizeof(error));
  if (reader == NULL) {
    fprintf(stderr, "%s\n", error);
    return 1;
  }
  rdmad_batch batch;
  int status = RDMAD_OK;
  while ((status = rdmad_reader_read(reader, &batch, 1024, RDMAD_FOREVER)) == RDMAD_OK) {
    for (size_t i = 0; i < batch.frame_count; ++i) {
      printf("%" PRIu64 " %d\n", batch.frames[i].sequence, batch.repeated);
      fflush(stdout);
      rdmad_reader_release(reader, batch.frames[i].sequence + 1);
    }
  }
  rdmad_reader_close(reader);
  return status == RDMAD_END ? 0 : 1;
}
