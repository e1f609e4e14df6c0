/* What RUNNEL_API leaves visible, but for the standard library's templates. */
{
  global: _ZN6runnel*; _ZNK6runnel*; _ZT[ISV]N6runnel*;
  local: *;
};
