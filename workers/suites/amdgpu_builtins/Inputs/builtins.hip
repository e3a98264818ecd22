// One function per builtin. The tests beside this folder check what each becomes.
#define DEVICE extern "C" __attribute__((device))

DEVICE float scale_f32(float numerator, float denominator, bool *scaled) {
  return __builtin_amdgcn_div_scalef(numerator, denominator, true, scaled);
}
DEVICE double scale_f64(double numerator, double denominator, bool *scaled) {
  return __builtin_amdgcn_div_scale(numerator, denominator, false, scaled);
}
DEVICE float fmas_f32(float error, float reciprocal, float quotient, bool scaled) {
  return __builtin_amdgcn_div_fmasf(error, reciprocal, quotient, scaled);
}
DEVICE double fmas_f64(double error, double reciprocal, double quotient, bool scaled) {
  return __builtin_amdgcn_div_fmas(error, reciprocal, quotient, scaled);
}
DEVICE float fixup_f32(float quotient, float denominator, float numerator) {
  return __builtin_amdgcn_div_fixupf(quotient, denominator, numerator);
}
DEVICE double fixup_f64(double quotient, double denominator, double numerator) {
  return __builtin_amdgcn_div_fixup(quotient, denominator, numerator);
}
DEVICE int read_lane(int value, int lane) { return __builtin_amdgcn_readlane(value, lane); }
DEVICE int read_first_lane(int value) { return __builtin_amdgcn_readfirstlane(value); }

// The pattern keeps all five bits of the lane number (0x1f) and then flips the lowest (1 << 10).
DEVICE int swap_neighbours(int value) { return __builtin_amdgcn_ds_swizzle(value, 0x41f); }
