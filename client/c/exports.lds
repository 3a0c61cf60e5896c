{
  global: rdmad_reader_*;
  local: *;
};
