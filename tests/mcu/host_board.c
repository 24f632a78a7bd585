/* examples/on_device_training/board.h, for running that example on the host. */
#include <stdio.h>

#include "board.h"

uint64_t board_clock(void) { return 0; }
uint32_t board_stack_use(void) { return 0; }
void board_report(const char* label, uint64_t value) {
  printf("%s: %llu\n", label, (unsigned long long)value);
}

void board_write_policy(void* unused, const void* bytes, size_t count) {
  static FILE* file;
  (void)unused;
  if (file == NULL) file = fopen("policy.safetensors", "wb");
  fwrite(bytes, 1, count, file);
}
