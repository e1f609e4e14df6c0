{
  global: _ZN6runnel7testing*; _ZNK6runnel7testing*; _ZN6runnel7PrintTo*; _ZT[ISV]N6runnel5Error*;
  local: *;
};
