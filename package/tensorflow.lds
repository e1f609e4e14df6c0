/* TensorFlow's builds put their symbols in a version of this name, and programs ask for it. */
VERS_1.0 {
  global: TF_*; TFE_*;
  local: *;
};
