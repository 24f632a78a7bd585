/* What runs between reset and main on a Cortex-M4F. */
#include <stddef.h>
#include <stdint.h>

#include "board.h"

#define COPROCESSOR_ACCESS (*(volatile uint32_t*)0xE000ED88u)
#define FPU_FULL_ACCESS (0xFu << 20)

extern uint32_t data_source[], data_start[], data_end[], bss_start[], bss_end[], stack_top[];

int main(void);

void reset_handler(void) {
  const uint32_t* source = data_source;
  for (uint32_t* word = data_start; word != data_end; ++word) *word = *source++;
  for (uint32_t* word = bss_start; word != bss_end; ++word) *word = 0;

  COPROCESSOR_ACCESS |= FPU_FULL_ACCESS;
  __asm__ volatile("dsb\n isb" ::: "memory");

  board_exit(main() == 0);
}

static void fault_handler(void) {
  board_print("fault\n");
  board_exit(false);
}

/* The other faults are disabled, so they arrive as a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* initial_stack;
  void (*reset)(void), (*non_maskable_interrupt)(void), (*hard_fault)(void);
} vectors = {stack_top, reset_handler, fault_handler, fault_handler};

/* The compiler may copy a struct by calling this, even in freestanding code. */
void* memcpy(void* to, const void* from, size_t size) {
  for (size_t i = 0; i < size; ++i) ((char*)to)[i] = ((const char*)from)[i];
  return to;
}
